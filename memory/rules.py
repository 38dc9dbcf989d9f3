"""The patterns that make a pin a rule which the plugin enforces, and this machine's approval of them.

Patterns are in the pin's file, so they are versioned and synced. The approval is not: a pattern that came
from anywhere else refuses nothing until the user has seen it here.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from hermes_web.errors import Invalid
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.plugin import rules as enforced
from hermes_web.plugin.rules import Pattern
from hermes_web.stored.json_files import StateFile
from hermes_web.text import secrets
from hermes_web.workspace import Workspace
from memory import pins
from memory.pins import Pin

MAX_PATTERNS, MAX_CHARS = 40, 300
LIMIT = msg("This stops mistakes, not a hostile agent: a script or another command can get past it.")


class Refusals(NamedTuple):
    total: int
    last: datetime | None


def parse_patterns(commands: Iterable[str], paths: Iterable[str]) -> tuple[Pattern, ...]:
    """Return the patterns as typed, without empty and repeated ones. Raises `Invalid`."""
    typed = (("command", commands), ("path", paths))
    lines = (Pattern(kind, " ".join(text.split())) for kind, texts in typed for text in texts)
    patterns = tuple(dict.fromkeys(pattern for pattern in lines if pattern.text))
    if len(patterns) > MAX_PATTERNS or any(
        len(text) > MAX_CHARS or not text.isprintable() for _, text in patterns
    ):
        raise Invalid(msg("A rule takes up to 40 patterns, each one line of up to 300 characters."))
    for kind, text in patterns:
        if secrets.MASK in secrets.mask(text):  # The page would show it masked, and save it that way.
            raise Invalid(msg("A pattern cannot hold a secret. Write * in its place."))
        if not text.strip("*?/. "):
            raise Invalid(
                msg("“%(pattern)s” would refuse everything. Name a command or a path.", pattern=text)
            )
        if kind == "command" and [files for _, files in enforced.split_commands(text)] != [[]]:
            raise Invalid(
                msg("“%(pattern)s” is not one command. Leave out pipes, “&&” and redirections.", pattern=text)
            )
    return patterns


def set_patterns(workspace: Workspace, pin: Pin, patterns: Sequence[Pattern]) -> Plan:
    """Plan to give the pin exactly these patterns. They are enforced once they are approved too."""
    return pins.save_pin(workspace, replace(pin, patterns=tuple(patterns)))


def approve(workspace: Workspace, pin: Pin, patterns: Iterable[Pattern]) -> None:
    """Let the plugin enforce these patterns of the pin. Earlier ones stay approved, for an undo."""
    with _file(workspace).lock():
        known = _read_approved(workspace)
        digests = {*known.get(pin.file_id, ()), *(pattern.digest(pin.file_id) for pattern in patterns)}
        if digests:
            _file(workspace).write({"digests": known | {pin.file_id: sorted(digests)}})
            publish(workspace)


def publish(workspace: Workspace) -> None:
    """Copy the approvals to the plugin's folder, if it is installed."""
    copy = StateFile(workspace.home.path / enforced.APPROVED, enforced.FORMAT)
    if copy.path.parent.is_dir() and (approved := _read_approved(workspace)):
        copy.write({"digests": approved})


def unapproved(workspace: Workspace, pin: Pin) -> list[Pattern]:
    """Return the pin's patterns that wait for the user."""
    approved = _read_approved(workspace).get(pin.file_id, ()) if pin.patterns else ()
    return [pattern for pattern in pin.patterns if pattern.digest(pin.file_id) not in approved]


def count_refusals(workspace: Workspace, pin: Pin) -> Refusals:
    """Return how many calls the rule has refused since the plugin was installed."""
    with suppress(OSError):
        counter = (workspace.home.path / enforced.COUNTS / pin.file_id).stat()
        return Refusals(counter.st_size, datetime.fromtimestamp(counter.st_mtime).astimezone())
    return Refusals(0, None)


def _read_approved(workspace: Workspace) -> dict[str, list[str]]:
    return _file(workspace).read_or(lambda fields: {k: list(v) for k, v in fields["digests"].items()}, {})


def _file(workspace: Workspace) -> StateFile:
    return StateFile(workspace.folder / "approved-rules.json", enforced.FORMAT)
