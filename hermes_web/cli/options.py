"""Options that several commands share, so that one idea has one name and one behaviour."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hermes_web.cli.language import tr
from hermes_web.text.inputs import whole_number

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_MAX_KEY_BYTES = 10_000

store_option = click.option(
    "--store", default="memory", show_default=True, metavar="STORE", help="memory, user or a shelf."
)
match_store_option = click.option(
    "--store", metavar="STORE", help="memory, user or a shelf. Default: memory, else the file that has it."
)
when_full_option = click.option(
    "--when-full",
    type=click.Choice(["shelf", "raise"]),
    help="If memory would pass its limit: keep the text on the overflow shelf, or raise the limit.",
)
reveal_option = click.option("--reveal", is_flag=True, help="Show secrets instead of masking them.")


class WholeNumber(click.IntRange):
    """An integer that may be typed with thousands separators or in full-width digits."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = whole_number(str(value))
        try:
            return super().convert(value if number < 0 else number, param, ctx)
        except click.BadParameter:
            self.fail(self._advice(), param, ctx)

    def _advice(self) -> str:
        least = f"{self.min or 0:,}"
        if self.max is None:
            return tr("Give a whole number, %(least)s or more.", least=least)
        return tr("Give a whole number from %(least)s to %(most)s.", least=least, most=f"{self.max:,}")


class InputFile(click.File):
    """A file to read as bytes, or - for standard input. click's own refusal cannot be translated."""

    def __init__(self) -> None:
        super().__init__("rb")

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return super().convert(value, param, ctx)
        except click.BadParameter:
            file = click.format_filename(value)
            self.fail(tr("There is no file to read at %(file)s. Check the path.", file=file), param, ctx)


def limit_option(default: int, of: str) -> Decorator:
    """Return a --limit option. `of` names what it counts, for the help."""
    return click.option(
        "--limit",
        metavar="N",
        type=WholeNumber(1, 10**9),
        default=default,
        show_default=True,
        help=f"How many {of}.",
    )


def output_option(default: str | None = None) -> Decorator:
    """Return an --output option. The command gets `file`, which is None for standard output."""
    return click.option(
        "-o",
        "--output",
        "file",
        type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
        default=default or "-",
        show_default=True,
        callback=lambda _context, _parameter, file: None if str(file) == "-" else file,
        help="Where to write it; - prints it.",
    )


def read_key() -> str:
    """Read an API key from a hidden prompt or standard input.

    It is never an argument, which the shell's history and other users would see.
    """
    if sys.stdin.isatty():
        key = click.prompt(tr("API key"), default="", show_default=False, hide_input=True, err=True)
        return str(key).strip()
    return sys.stdin.buffer.read(_MAX_KEY_BYTES).decode("utf-8-sig", errors="replace").strip()
