"""The process entry point. Process-wide settings belong here, so that callers keep their own."""

import atexit
import gc
import io
import sys
from argparse import Namespace

from explorer import cli
from explorer.common.jobs import tune_interpreter
from explorer.common.termination import exit_on_signals


def main() -> int:
    """Runs the command in `sys.argv`, or the window if there is none. Returns the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    exit_on_signals("SIGTERM", "SIGHUP")
    tune_interpreter()
    atexit.register(gc.freeze)  # the collections at exit would take 10% of a command's time
    return cli.main(default_handler=_run_window, mcp_handler=_run_mcp_server)


def _run_mcp_server(arguments: Namespace) -> None:
    from explorer.mcp.server import run_server  # the SDK is slow to import

    run_server(arguments.db, arguments.schema)


def _run_window(arguments: Namespace) -> int:
    from explorer.common.display import check_display

    check_display()
    from explorer.ui.app import run_application  # text commands must not load Qt

    return run_application(arguments.db, arguments.schema, arguments.open_id)
