"""How long work says where it is."""

from collections.abc import Callable

from hermes_web.message import Message

Progress = Callable[[Message, float | None], None]
"""Takes the stage and the part of it that is done, if that is known. It may raise to stop the work."""


def silent(stage: Message, done: float | None) -> None:
    """For a caller that shows nothing."""
