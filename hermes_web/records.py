"""Our records in the home, such as pins and notes: a folder of JSON files, written through plans.

Each record is a file of its own, so that two machines that sync never write to the same one.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from hermes_web.errors import Unreadable
from hermes_web.history.plan import Edit
from hermes_web.stored import json_files
from hermes_web.stored.json_files import Fields
from hermes_web.workspace import Workspace

T = TypeVar("T")


@dataclass(frozen=True)
class RecordFolder:
    folder: str
    """Relative to the home."""
    version: int

    def path(self, record_id: str) -> str:
        return f"{self.folder}/{record_id}.json"

    def ids(self, workspace: Workspace) -> list[str]:
        """Return the names of the files, sorted, without reading them."""
        return sorted(file.stem for file in (workspace.home.path / self.folder).glob("*.json"))

    def read_all(self, workspace: Workspace, parse: Callable[[str, bytes | None], T | None]) -> list[T]:
        """Return `parse(path, data)` of each file. One that cannot be read or parsed is left as it is."""
        found = []
        for path in map(self.path, self.ids(workspace)):
            with suppress(Unreadable, *json_files.MALFORMED):
                found.append(parse(path, workspace.ledger.read(path)))
        return [record for record in found if record is not None]

    def encode(self, fields: Mapping[str, object]) -> bytes:
        return json_files.encode_readable(self.version, fields)

    def decode(self, data: bytes | None) -> Fields:
        """Return the fields. Raises `ValueError` if the data is missing, damaged or of another version."""
        return json_files.decode(self.version, data)

    def add(self, record_id: str, fields: Mapping[str, object]) -> Edit:
        """Return the edit that creates a record."""
        return Edit(self.path(record_id), None, self.encode(fields))

    def put(self, workspace: Workspace, record_id: str, fields: Mapping[str, object]) -> Edit:
        """Return the edit that creates a record or replaces it."""
        path = self.path(record_id)
        return Edit(path, workspace.ledger.read(path), self.encode(fields))

    def remove(self, workspace: Workspace, record_id: str) -> Edit | None:
        """Return the edit that deletes a record, or None if there is no such record."""
        path = self.path(record_id)
        data = workspace.ledger.read(path)
        return None if data is None else Edit(path, data, None)
