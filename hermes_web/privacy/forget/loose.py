"""Hermes's files that history does not record: spare copies, pending writes and transcripts."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_web import fs
from hermes_web.errors import Busy
from hermes_web.history import allowlist
from hermes_web.message import Message, msg
from hermes_web.privacy.forget.excerpts import copy_in
from hermes_web.privacy.forget.place import Copy, Job
from hermes_web.text.scrub import Scrubber, is_binary
from hermes_web.workspace import Workspace

MAX_BYTES = 128 * 1024 * 1024
_ATTEMPTS = 5
_SUMMARY_CHARS = 120


@dataclass
class LooseFiles:
    key: str
    label: Message
    patterns: Sequence[str]
    scrub: Callable[[Scrubber, bytes], bytes]
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for path, data in self.contents(workspace):
            if copy := copy_in(scrubber, path, data):
                yield copy

    def clean(self, workspace: Workspace, job: Job) -> None:
        for path, data in self.contents(workspace):
            file = workspace.home.path / path
            if job.scrubber.count(data) and not any(self._swap(file, job.scrubber) for _ in range(_ATTEMPTS)):
                raise Busy(msg("Hermes keeps writing to %(path)s. Stop Hermes, then finish.", path=path))

    def contents(self, workspace: Workspace) -> Iterator[tuple[str, bytes]]:
        """What is passed over here, such as a link or a binary file, is reported as left."""
        home = workspace.home.path
        for file in sorted({file for pattern in self.patterns for file in home.glob(pattern)}):
            path = file.relative_to(home).as_posix()
            with suppress(FileNotFoundError, PermissionError):
                is_file = file.is_file() and not file.is_symlink() and file.stat().st_size <= MAX_BYTES
                if is_file and not allowlist.area_of(path) and not is_binary(data := file.read_bytes(), path):
                    yield path, data

    def _swap(self, file: Path, scrubber: Scrubber) -> bool:
        """Hermes takes no lock on these, so the file is compared again just before it is replaced."""
        temporary = fs.temporary_beside(file)
        try:
            status, before = file.stat(), file.read_bytes()
            fs.write_temporary(temporary, self.scrub(scrubber, before), like=file)
            os.utime(temporary, ns=(status.st_atime_ns, status.st_mtime_ns))
            if file.read_bytes() != before:
                return False
            temporary.replace(file)
        except FileNotFoundError:
            pass
        finally:
            temporary.unlink(missing_ok=True)
        return True


def _scrub_pending(scrubber: Scrubber, data: bytes) -> bytes:
    """Hermes 0.19 cuts the summary off after 120 characters, perhaps in the middle of the text."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        record = json.loads(data)
        if len(record["summary"]) >= _SUMMARY_CHARS:
            record["summary"] = record["summary"].partition(": ")[0]
            data = json.dumps(record, ensure_ascii=False, indent=2).encode()
    return scrubber.record(data)


COPIES = LooseFiles(
    "copies",
    msg("Hermes's .bak files and other spare copies"),
    (
        "memories/*",
        "*.md.bak*",
        "*.md~",
        ".hermes-web-*.tmp",
        ".skills_prompt_snapshot.json",
        "skills/**/.*.tmp*",
        "skills/**/*~",
    ),
    Scrubber.data,
)
PENDING = LooseFiles("pending", msg("Writes that wait for approval"), ("pending/*/*",), _scrub_pending)
TRANSCRIPTS = LooseFiles("transcripts", msg("Transcript files"), ("sessions/**/*",), Scrubber.record)
ALL = (COPIES, PENDING, TRANSCRIPTS)
