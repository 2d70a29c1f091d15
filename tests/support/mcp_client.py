"""Starts `run-explorer mcp`, and calls its tools over stdio."""

import json
import os
import sys
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

MAX_RESULT_BYTES = 100_000


class BlockingClient:
    """The SDK's client, which validates results against output schemas, for synchronous tests."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def list_tools(self):
        return self._portal.call(self._client.list_tools).tools

    def start_call(self, name, **arguments):
        return self._portal.start_task_soon(self._client.call_tool, name, arguments)

    def call_tool(self, name, **arguments):
        result = self._fetch_result(name, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text).keys() == result.structured_content.keys()
        return result.structured_content

    def get_error(self, name, **arguments):
        result = self._fetch_result(name, arguments)
        assert result.is_error
        return result.content[0].text

    def _fetch_result(self, name, arguments):
        result = self.start_call(name, **arguments).result()
        assert len(json.dumps(result.model_dump(mode="json"))) < MAX_RESULT_BYTES
        return result


@contextmanager
def open_client(source=None):
    """Yields a `BlockingClient` of a server for `source`, or for the demo."""
    arguments = ["-m", "explorer", "mcp", *(["--db", source] if source else [])]
    server = StdioServerParameters(command=sys.executable, args=arguments, env={**os.environ})
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield BlockingClient(portal, client)
