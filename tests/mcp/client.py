"""The official MCP client, driven from ordinary test code."""

import json
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from tests.support.fronts import COMMAND


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client, self.called = portal, client, set()

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def raw(self, tool, /, **arguments):
        self.called.add(tool)
        return self.portal.call(self.client.call_tool, tool, arguments)

    def __call__(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        assert not result.is_error, result.content
        return json.loads(result.content[0].text)

    def refused(self, tool, /, **arguments):
        result = self.raw(tool, **arguments)
        assert result.is_error, result.content
        return json.loads(result.content[0].text)["error"]


@contextmanager
def connect(server, name="Orchard Editor", **options):
    client = Client(server, client_info=Implementation(name=name, version="1"), **options)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as opened:
        yield Agent(portal, opened)


def arguments_for(home, *flags):
    return ["--home", str(home), "--data-dir", str(home.parent / "data"), "mcp", *flags]


def process(home, *flags):
    """The real command, on standard input and output."""
    return StdioServerParameters(command=str(COMMAND), args=arguments_for(home, *flags))
