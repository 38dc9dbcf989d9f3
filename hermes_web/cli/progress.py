"""A line on standard error that says what long work is doing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from hermes_web.cli import output
from hermes_web.message import Message


@contextmanager
def status_line() -> Iterator[Callable[[Message], None]]:
    """Quick work prints nothing. A terminal's line is overwritten; a pipe gets one now and then."""
    terminal, shown_at, shown = sys.stderr.isatty(), time.monotonic(), False

    def show(message: Message) -> None:
        nonlocal shown_at, shown
        if time.monotonic() - shown_at > (0.1 if terminal else 5):
            line = output.plain(message)
            click.echo(f"\r\033[K{line}" if terminal else line, nl=not terminal, err=True)
            shown_at, shown = time.monotonic(), True

    try:
        yield show
    finally:
        if terminal and shown:
            click.echo("\r\033[K", nl=False, err=True)
