"""Masks secrets in everything that leaves the program. `docs/masking.md` lists the rules.

- A text command needs no code: standard output and standard error are masked by `session.masker`,
  to which `services.trees.load_tree` adds the run's redacted parameters.
- Any other output (a file, the clipboard, an MCP result) takes `masked = session.with_masking()`,
  calls services with it, and writes `masked.masker.mask_text(text)` or `.mask_value(value)`.
  Use one such session per output, because placeholders are numbered per `Masker`. If the tree is
  already loaded, `services.masking.create_output_session` also collects its redacted parameters.
- Code that truncates stored text, or separates a value from its key, must first call
  `session.masker.mask_text` or `.mask_value`. Both are idempotent, and in the window's own
  session they return their argument.
- `mask_patterns` masks one string without a session, for caches and log files.
"""

from explorer.common.text import format_count
from explorer.presentation.masking.masker import Masker, UnnumberedMasker, mask_patterns

__all__ = [
    "Masker",
    "UnnumberedMasker",
    "append_masked_count",
    "format_masked_count",
    "mask_patterns",
]


def format_masked_count(count: int) -> str:
    return f"{format_count(count, 'value')} {'was' if count == 1 else 'were'} masked."


def append_masked_count(message: str, count: int) -> str:
    """Returns `message`, which reports an output, with its number of masked values, if any."""
    return f"{message}. {format_masked_count(count)}" if count else message
