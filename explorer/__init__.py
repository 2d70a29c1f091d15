"""Run Explorer: a viewer for MemberJunction agent and workflow runs."""

import logging

__version__ = "0.2.0"

# Without any handler, logging prints warnings to standard error, with their exception messages.
logging.getLogger(__name__).addHandler(logging.NullHandler())
