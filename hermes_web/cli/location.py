"""Which home a command is about, and the commands that we suggest for that same home."""

from pathlib import Path
from typing import NamedTuple

from hermes_web import message


class Location(NamedTuple):
    """What was given before the command. The rest comes from the environment."""

    home: Path | None
    profile: str | None
    data_dir: Path | None

    @property
    def program(self) -> str:
        words = ["hermes-web"]
        for flag, value in zip(("--home", "--profile", "--data-dir"), self, strict=True):
            if value:
                words += [flag, str(value)]
        return message.command_line(words)


def program() -> str:
    """How to start a suggested command."""
    return message.program()
