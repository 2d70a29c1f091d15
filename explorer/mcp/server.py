"""Serves the tools on stdio. Each call runs as a cancellable job on a thread."""

import asyncio
import logging
import threading
import time
import traceback
from collections.abc import Callable
from itertools import count
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from explorer import __version__
from explorer.common.errors import ExplorerError, JobCancelledError
from explorer.common.jobs import JobContext, Progress
from explorer.common.termination import exit_on_signals
from explorer.common.text import format_single_line
from explorer.domain.source import PasswordRequiredError, Source
from explorer.mcp.results import ResultStore, build_error_result
from explorer.mcp.schemas import Document, Tool
from explorer.mcp.tools import INSTRUCTIONS, TOOLS
from explorer.mcp.tools.continuation import read_more
from explorer.presentation.masking import Masker
from explorer.services.connections import resolve_source_or_demo
from explorer.services.session import Session, open_session

_PROGRESS_INTERVAL_SECONDS = 0.5
_PASSWORD_REMEDY = (
    "The MCP server never prompts. The user must save the connection with its password in the "
    "window, or give --db a URL or an .env file that has it."
)
_logger = logging.getLogger(__name__)


def run_server(source_text: str | None, schema: str | None) -> None:
    """Serves the source, or the demo if `source_text` is None, until standard input closes."""
    exit_on_signals("SIGINT")  # `KeyboardInterrupt` would wait for the thread that reads stdin
    runner = _ToolRunner(resolve_source_or_demo(source_text, schema))
    try:
        asyncio.run(_serve_stdio(runner))
    except* BrokenPipeError:
        _logger.info("The client closed standard output")
    finally:
        runner.close()


class _ToolRunner:
    """Connects at the first call, so that an unreachable database fails calls, not the process."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._session: Session | None = None
        self._session_lock = threading.Lock()
        self._results = ResultStore()

    def run_tool(self, tool: Tool, raw_arguments: Document) -> types.CallToolResult:
        masker = Masker()
        try:
            arguments = tool.parse_arguments(raw_arguments)
            if tool.function is read_more:
                return read_more(self._results, arguments)
            session = self._get_session().with_masking(masker)
            document = tool.function(session, arguments)
            if notices := (["This is demo data."] if session.is_demo else session.notices):
                document["notes"] = [*document.get("notes", ()), *notices]
            return self._results.build_result(document, masker)
        except PasswordRequiredError as error:
            return build_error_result(f"{error} {_PASSWORD_REMEDY}", masker)
        except ExplorerError as error:
            return build_error_result(str(error), masker)
        except JobCancelledError:
            return build_error_result("The call was cancelled.", masker)
        except Exception as error:
            _logger.error("Tool %s raised %s", tool.name, type(error).__name__)
            description = "".join(traceback.format_exception_only(error)).strip()
            return build_error_result(f"{tool.name} failed unexpectedly. {description}", masker)

    def close(self) -> None:
        if self._session:
            self._session.close()

    def _get_session(self) -> Session:
        with self._session_lock:
            if self._session is None:
                self._session = open_session(self._source)
                for notice in self._session.notices:
                    _logger.warning("%s", notice)
            return self._session


async def _serve_stdio(runner: _ToolRunner) -> None:
    tools_by_name = {tool.name: tool for tool in TOOLS}

    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.build_definition() for tool in TOOLS])

    async def call_tool(
        context: ServerRequestContext[Any], request: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool = tools_by_name.get(request.name)
        if tool is None:
            name, names = format_single_line(request.name, 80), ", ".join(tools_by_name)
            raise MCPError(types.INVALID_PARAMS, f"No tool is named “{name}”. Use one of {names}.")
        job = JobContext(_create_progress_reporter(context))
        try:
            return await asyncio.to_thread(
                job.run, lambda: runner.run_tool(tool, request.arguments or {})
            )
        except asyncio.CancelledError:
            job.cancel()
            raise

    server = Server(
        "run-explorer",
        version=__version__,
        title="Run Explorer",
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    # The transport points file descriptor 1 at standard error, also for child processes.
    async with stdio_server() as (read_stream, write_stream):
        await server.run(read_stream, write_stream, server.create_initialization_options())


def _create_progress_reporter(context: ServerRequestContext[Any]) -> Callable[[Progress], None]:
    """Returns a callback for the job's thread. It sends a counter, as progress must increase."""
    loop, counter = asyncio.get_running_loop(), count(1)
    last_time = time.monotonic()

    def report_progress(progress: Progress) -> None:
        nonlocal last_time
        if time.monotonic() - last_time >= _PROGRESS_INTERVAL_SECONDS:
            last_time = time.monotonic()
            notification = context.session.report_progress(next(counter), message=progress.text)
            asyncio.run_coroutine_threadsafe(notification, loop)

    return report_progress
