"""Printing answers, warnings, errors and progress.

The agent wrote much of what is printed, so secrets are masked and control characters are escaped.
"""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn, Protocol

import click

from hermes_web.cli.language import labelled, tr, translate
from hermes_web.errors import CannotMask, Refusal
from hermes_web.history.plan import UnresolvedConflicts
from hermes_web.jobs import PeriodicWorker
from hermes_web.message import Message
from hermes_web.redaction import mask_json
from hermes_web.text import secrets
from hermes_web.workspace import Finding

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_CLEAR = "\r\033[K"
Line = Message | str


class Styled(str):
    """A line whose escape codes are our own. Every other line is cleaned before it is printed."""


class ShowProgress(Protocol):
    """A `Progress` that takes plain text too."""

    def __call__(self, stage: Line, done: float | None = None, /) -> None: ...


def plain(text: object) -> str:
    """Return the text, translated if it is a message, with control and direction characters as escapes."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], translate(text))


def styled(text: object, **style: Any) -> Styled:
    """Return the text cleaned and styled as by `click.style`. A pipe or NO_COLOR drops the style."""
    return Styled(plain(text) if os.environ.get("NO_COLOR") else click.style(plain(text), **style))


def masked(text: str, *, reveal: bool = False) -> str:
    """Return the text with its secrets masked, unless `reveal` is set."""
    return text if reveal else secrets.mask(text)


def finding_line(finding: Finding) -> str:
    return finding.as_line(translate)


def count_line(shown: int, total: int) -> str:
    return tr("%(shown)s of %(total)s shown.", shown=f"{shown:,}", total=f"{total:,}")


def tally(counts: Iterable[tuple[object, int]]) -> str:
    """Return names with their counts, as in `terminal (3), memory (1)`."""
    return ", ".join(f"{translate(name)} ({count:,})" for name, count in counts)


def and_more(count: int) -> str:
    return tr("and %(count)s more", count=f"{count:,}")


def print_lines(lines: Iterable[Line], *, err: bool = False, raw: bool = False) -> None:
    """Print lines with secrets masked, unless under --reveal or if the docs call this output `raw`."""
    for line in lines:
        shown = masked(translate(line), reveal=raw or _is_revealing())
        click.echo(shown if isinstance(line, Styled) else plain(shown), err=err)


def print_json(data: Mapping[str, object], *, raw: bool = False) -> None:
    """Print one JSON object, masked as in `print_lines`."""
    shown = data if raw or _is_revealing() else mask_json(dict(data), secrets.mask)
    click.echo(json.dumps(shown, ensure_ascii=False, indent=2))


def warn(text: object) -> None:
    print_lines([styled(tr("Warning: %(text)s", text=text), fg="yellow")], err=True)


def refuse(refusal: Refusal, *, as_json: bool) -> NoReturn:
    """Print a refusal, and exit with status 1."""
    try:
        _print_refusal(refusal, as_json=as_json)
    except CannotMask as locked:
        _print_refusal(locked, as_json=as_json, raw=True)
    sys.exit(1)


def _print_refusal(refusal: Refusal, *, as_json: bool, raw: bool = False) -> None:
    if as_json:
        print_json(refusal.as_json(), raw=raw)
    else:
        error = styled(tr("Error: %(text)s", text=refusal), fg="red")
        print_lines([error, *_details(refusal)], err=True, raw=raw)


@contextmanager
def status_line(stage: Line = "") -> Iterator[ShowProgress]:
    """Yield a function that shows what long work is doing, on standard error.

    Quick work prints nothing. A terminal's line is overwritten; a pipe gets a new one now and then.
    """
    line = _StatusLine(stage)
    line.start()
    try:
        yield line.show
    finally:
        line.stop()


def _is_revealing() -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.params.get("reveal"))


def _details(refusal: Refusal) -> Iterable[str]:
    """Yield the ambiguous matches or the conflicts that a refusal carries."""
    if isinstance(matches := refusal.details.get("matches"), list):
        for match in matches:
            yield "  " + "  ".join(" ".join(masked(str(value)).split())[:100] for value in match.values())
    if isinstance(refusal, UnresolvedConflicts):
        for conflict in refusal.conflicts:
            yield tr("%(path)s, conflict %(key)s:", path=conflict.path, key=conflict.key)
            current, wanted = (
                tr("(removed)") if text is None else text for text in (conflict.theirs, conflict.ours)
            )
            yield "  " + tr("current: %(text)s", text=current)
            yield "  " + tr("wanted: %(text)s", text=wanted)


class _StatusLine(PeriodicWorker):
    """Draws the line from a thread, so a stage appears even if the work says nothing more until it ends."""

    def __init__(self, stage: Line) -> None:
        super().__init__()
        self._is_terminal = sys.stderr.isatty()
        self.delay = 0.25 if self._is_terminal else 5.0
        self._wanted: tuple[Line, float | None] = (stage, None)
        self._drawn = ""

    def show(self, stage: Line, done: float | None = None, /) -> None:
        self._wanted = (stage, done)

    def step(self) -> float:
        stage, done = self._wanted
        line = plain(stage if done is None else labelled(stage, f"{done:.0%}"))
        if line != self._drawn:
            self._drawn = line
            click.echo(f"{_CLEAR}{line}" if self._is_terminal else line, nl=not self._is_terminal, err=True)
        return self.delay

    def stop(self) -> None:
        super().stop()
        if self._is_terminal and self._drawn:
            click.echo(_CLEAR, nl=False, err=True)
