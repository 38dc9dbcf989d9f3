"""How long work says where it is."""

from typing import Protocol

from hermes_web.message import Message


class Progress(Protocol):
    def __call__(self, stage: Message, done: float | None = None, /) -> None:
        """`done` is the share of the stage that is done, if that is known. It may raise to stop the work."""


def silent(stage: Message, done: float | None = None, /) -> None:
    """For a caller that shows nothing."""
