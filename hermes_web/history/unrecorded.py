"""Remembering which files of a skill history did not hold, to name them when the skill is brought back."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from hermes_web.fs import replace_file

FILE_NAME = "unrecorded.json"


class Unrecorded:
    """A list of paths in the data folder. The ledger's lock guards it."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / FILE_NAME

    def paths(self) -> list[str]:
        with suppress(OSError, ValueError, TypeError):
            return [path for path in json.loads(self._file.read_bytes()) if isinstance(path, str)]
        return []

    def update(self, left_out: Iterable[str], present: Collection[str]) -> None:
        """Store what is left out now, and keep the earlier paths of skills that are not `present`."""
        known = self.paths()
        of_gone_skills = (
            path
            for path in known
            if not any(f"{folder}/SKILL.md" in present for folder in PurePosixPath(path).parents)
        )
        paths = sorted({*of_gone_skills, *(path for path in left_out if path.count("/") > 1)})
        if paths != known:
            with suppress(OSError):  # Recording goes on without it.
                replace_file(self._file, json.dumps(paths).encode())
