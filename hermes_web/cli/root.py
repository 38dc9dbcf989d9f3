"""The entry point, and the options that come before every command."""

import codecs
import gc
import io
import sys
from pathlib import Path
from typing import Any, NamedTuple

import click

from hermes_web.cli.commands import LazyGroup, load_command
from hermes_web.cli.language import translate_click
from hermes_web.message import command_line, suggesting

_FOLDER = click.Path(file_okay=False, path_type=Path)
_PLAIN_MARKS = str.maketrans(
    {"✓": "+", "✗": "x", "•": "*", "·": "-", "→": "->", "…": "...", "“": '"', "”": '"'}
)


class Location(NamedTuple):
    """The home, profile and data folder given before the command. None leaves it to the environment."""

    home: Path | None
    profile: str | None
    data_dir: Path | None

    @property
    def program(self) -> str:
        """Return how a suggested command must start to act on the same home."""
        words = ["hermes-web"]
        for flag, value in zip(("--home", "--profile", "--data-dir"), self, strict=True):
            if value:
                words += [flag, str(value)]
        return command_line(words)


class _Root(LazyGroup):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Set the language and the location early: the message for an unknown command needs both."""
        translate_click()
        rest = super().parse_args(ctx, args)
        ctx.obj = Location(*(ctx.params.get(name) for name in Location._fields))
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        with suggesting(ctx.obj.program):
            return super().invoke(ctx)


@click.group(
    cls=_Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option("--home", type=_FOLDER, help="The Hermes home. Default: HERMES_HOME, else ~/.hermes.")
@click.option("--profile", metavar="NAME", help="A Hermes profile. Default: the active one.")
@click.option(
    "--data-dir", type=_FOLDER, help="Where history is kept. Default: HERMES_WEB_DATA, else your data folder."
)
@click.version_option(package_name="hermes-web")
@click.pass_context
def root(context: click.Context, /, **_location: object) -> None:
    """See, search and undo what Hermes Agent remembers. With no command, open the dashboard."""
    if not gc.isenabled():
        gc.freeze()  # Modules live for good, so no collection need search them, not even the one at exit.
        gc.enable()
    if context.invoked_subcommand is None:
        context.invoke(load_command("serve"))


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    """Replace what a terminal cannot show: a mark of ours by a plain one, anything else by its escape."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    text = error.object[error.start : error.end].translate(_PLAIN_MARKS)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def main() -> None:
    """Set up the output streams, and run the command in `sys.argv`."""
    codecs.register_error("stand_in", _stand_in)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe gets UTF-8 on every system.
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="stand_in")
    # At the default of 700, a tenth of the start-up goes on searching fresh modules for garbage.
    gc.set_threshold(20_000)
    gc.disable()  # Until `root` runs, with the command's modules loaded.
    root(prog_name="hermes-web")
