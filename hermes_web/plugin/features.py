"""The plugin's features, as plain lists. A failure of one goes to the status, never to Hermes."""

from collections.abc import Callable
from typing import Any

from . import bulletin, model_command, overflow, pins, recall, rules
from .events import Call, FinishedCall, Turn

CONTEXT_GIVERS: list[Callable[[Turn], str | None]] = [
    bulletin.give,
    recall.give,
]
"""Each returns text to add to the user's message, or None."""

GUARDS: list[Callable[[Call], str | None]] = [
    recall.guard,
    rules.guard,
]
"""Each sees every call before it runs, and returns the reason to refuse it, or None."""

HANDLERS: list[Callable[[FinishedCall], None]] = [
    pins.put_back,
    overflow.keep,
]
"""Each sees every call after it ran, in this order, whether or not it changed anything."""

REGISTRATIONS: list[Callable[[Any], None]] = [
    recall.register,
    model_command.register,
]
"""Each is given Hermes's plugin context once, to register tools and commands."""
