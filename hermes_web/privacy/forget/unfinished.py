"""The record of a run that has begun and not ended. It holds tombstones, never the text."""

import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hermes_web.errors import Unreadable
from hermes_web.fs import replace_file
from hermes_web.history.tombstones import Tombstones
from hermes_web.message import msg
from hermes_web.stored import json_files
from hermes_web.workspace import Finding, Workspace

FORMAT = 1
_PATTERN = "forgetting-*.json"


@dataclass(frozen=True)
class Run:
    file: Path
    stones: Tombstones
    skip: Sequence[str]

    def end(self) -> None:
        self.file.unlink(missing_ok=True)


def begin(workspace: Workspace, stones: Tombstones, skip: Sequence[str]) -> Run:
    file = workspace.folder / _PATTERN.replace("*", secrets.token_hex(4))
    record = {"skip": list(skip), "tombstones": json.loads(stones.encode())}
    replace_file(file, json_files.encode(FORMAT, record))
    return Run(file, stones, skip)


def exists(workspace: Workspace) -> bool:
    return next(workspace.folder.glob(_PATTERN), None) is not None


def check(workspace: Workspace) -> Iterator[Finding]:
    """For the doctor."""
    if exists(workspace):
        message = msg("A forget is not finished. Stop Hermes, then run “hermes-web forget --finish”.")
        yield Finding("warning", "forget_unfinished", message)


def read_all(workspace: Workspace) -> list[Run]:
    return [_read(file) for file in sorted(workspace.folder.glob(_PATTERN))]


def _read(file: Path) -> Run:
    try:
        record = json_files.decode(FORMAT, file.read_bytes())
        stones = Tombstones.decode(json.dumps(record["tombstones"]).encode())
        return Run(file, stones, [str(key) for key in record["skip"]])
    except (*json_files.MALFORMED, Unreadable) as error:
        raise Unreadable(
            msg(
                "%(path)s describes an unfinished forget that this version cannot read. "
                "Upgrade hermes-web, or delete that file and forget the text again.",
                path=str(file),
            )
        ) from error
