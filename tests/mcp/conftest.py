from contextlib import ExitStack

import pytest

from tests.support.mcp_client import open_client


@pytest.fixture
def start_client():
    """`start_client(source)` starts `run-explorer mcp`, and returns a `BlockingClient`."""
    with ExitStack() as exit_stack:
        yield lambda source=None: exit_stack.enter_context(open_client(source))
