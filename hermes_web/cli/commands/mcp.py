"""The `mcp` command. It imports the server late, so that --help works without the extra."""

from importlib.util import find_spec

import click

from hermes_web.app import wiring
from hermes_web.cli import output
from hermes_web.cli.root import Location
from hermes_web.errors import Refusal, Unavailable
from hermes_web.message import msg

_NO_EXTRA = msg(
    "The MCP server needs the “mcp” extra. Install hermes-web again with it "
    "(in its source folder: uv tool install --force '.[mcp]')."
)


@click.command("mcp")
@click.option("--read-only", is_flag=True, help="Offer no tool that writes.")
@click.option(
    "--client", metavar="NAME", default="", help="Credit writes to this name, not the client's own."
)
@click.pass_obj
def mcp_command(location: Location, read_only: bool, client: str) -> None:
    """Offer memory, search and skills to an agent, as an MCP server.

    The agent's program starts this command, and talks to it on standard input and output.

    \b
    Example: hermes-web mcp --read-only
    """
    try:
        if not find_spec("mcp"):
            raise Unavailable(_NO_EXTRA)
        options = wiring.read_options(*location)
        workspace = wiring.open_workspace(options.home, options.data_root)
    except Refusal as refusal:
        output.refuse(refusal, as_json=False)
    from hermes_web.mcp import server

    server.serve(workspace, read_only=read_only, client=client)
