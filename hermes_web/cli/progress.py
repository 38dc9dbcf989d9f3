"""A line on standard error that says what long work is doing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import click

from hermes_web.cli import output
from hermes_web.jobs import PeriodicWorker
from hermes_web.message import Message

_CLEAR = "\r\033[K"


class Show(Protocol):
    """A `Progress` that takes plain text too."""

    def __call__(self, stage: Message | str, done: float | None = None, /) -> None: ...


@contextmanager
def status_line(stage: str = "") -> Iterator[Show]:
    """Quick work prints nothing. A terminal's line is overwritten; a pipe gets one now and then."""
    line = _StatusLine(stage)
    line.start()
    try:
        yield line.show
    finally:
        line.stop()


class _StatusLine(PeriodicWorker):
    """It is drawn from a thread, so a stage appears even if the work says nothing more until it ends."""

    def __init__(self, stage: str) -> None:
        super().__init__()
        self._is_terminal = sys.stderr.isatty()
        self.delay = 0.25 if self._is_terminal else 5.0
        self._wanted: tuple[Message | str, float | None] = (stage, None)
        self._drawn = ""

    def show(self, stage: Message | str, done: float | None = None, /) -> None:
        self._wanted = (stage, done)

    def step(self) -> float:
        stage, done = self._wanted
        line = output.plain(stage if done is None else f"{stage}: {done:.0%}")
        if line != self._drawn:
            self._drawn = line
            click.echo(f"{_CLEAR}{line}" if self._is_terminal else line, nl=not self._is_terminal, err=True)
        return self.delay

    def stop(self) -> None:
        super().stop()
        if self._is_terminal and self._drawn:
            click.echo(_CLEAR, nl=False, err=True)
