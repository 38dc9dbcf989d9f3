"""Since when a history has covered each local part of a home, such as `scripts`.

A history may be older than our knowledge of a part. Before its first record the part is unknown, not empty,
so going back there must not delete it.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hermes_web.fs import replace_file
from hermes_web.history import allowlist
from hermes_web.history.log import Change, Filter, Log


class FirstRecords:
    """A part is covered from the first change to it, or from when we first looked and found it empty.

    The second is noted inside the repository's folder, so that it goes when the history is replaced. Losing
    the note only makes a restore delete less.
    """

    def __init__(self, history: Path, log: Log) -> None:
        self._file, self._log = history / "first-records.json", log

    def missing(self, parts: Iterable[str]) -> list[str]:
        """Return those of the parts that were never looked at."""
        noted = self._read()
        return [part for part in parts if part not in noted]

    def note(self, parts: Iterable[str], seq: int) -> None:
        """Note that the parts are covered from the change at `seq` on."""
        replace_file(self._file, json.dumps({**dict.fromkeys(parts, seq), **self._read()}).encode())

    def covers(self, change: Change, path: str) -> bool:
        """Return whether the state after `change` says anything about this path, if only that it is gone."""
        if not (part := allowlist.local_part(path)) or self._read().get(part, change.seq + 1) <= change.seq:
            return True
        is_touched = any(allowlist.is_within(changed, part) for changed in change.paths)
        return is_touched or bool(self._log.ids(Filter(paths=[part], before=change), 1))

    def _read(self) -> dict[str, int]:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            return {part: int(seq) for part, seq in json.loads(self._file.read_bytes()).items()}
        return {}
