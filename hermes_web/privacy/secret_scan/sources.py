"""The texts that a scan reads, each with where it stands."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from hermes_web.errors import Unreadable
from hermes_web.history.allowlist import OWN_FOLDER, PROJECTED, is_within
from hermes_web.jobs import Progress
from hermes_web.message import msg
from hermes_web.privacy.forget.tracked import text_files
from hermes_web.text.encoding import decode_text, unix_newlines
from hermes_web.text.scrub import is_binary
from hermes_web.workspace import Workspace
from sessions import frozen, messages, state_db, transcript_files
from sessions.content import as_text, parse_json
from sessions.state_db import NoDatabase
from skills import records

Area = Literal["memory", "skills", "notes", "history", "conversations", "transcripts"]
_STEP = 500


@dataclass(frozen=True)
class Where:
    area: Area
    name: str
    """A path, or a conversation's id."""
    change_id: str | None = None
    message_id: int | None = None


@dataclass(frozen=True)
class Passage:
    where: Where
    text: str
    is_personal: bool = True
    """Whether a phone number or an address here is likely to be somebody's own."""
    title: str = ""


def files(workspace: Workspace, progress: Progress) -> Iterator[Passage]:
    progress(msg("Scanning memory and skills"))
    is_own = _ownership(workspace)
    for path, data in text_files(workspace):
        area: Area = "skills" if is_within(path, "skills") else "notes" if _is_record(path) else "memory"
        yield Passage(Where(area, path), _readable(path, data), is_own(path))


def history(workspace: Workspace, progress: Progress) -> Iterator[Passage]:
    """Each wording of an entry and each version of another file once, under the change that brought it."""
    progress(msg("Scanning history"))
    query, is_own = workspace.ledger.sidecar.query, _ownership(workspace)
    for text, path, change_id, _ in query(
        "SELECT new_text, new_path, id, min(seq) FROM events JOIN changes USING (seq)"
        " WHERE new_text IS NOT NULL GROUP BY new_text, new_path ORDER BY 4"
    ):
        yield Passage(Where("history", path, change_id), text)
    for blob, path, change_id, _ in query(
        "SELECT new, path, id, min(seq) FROM files JOIN changes USING (seq)"
        " WHERE new IS NOT NULL AND lineages IS NULL GROUP BY new, path ORDER BY 4"
    ):
        if path not in PROJECTED and not is_binary(data := workspace.ledger.repo.read(blob)):
            yield Passage(Where("history", path, change_id), _readable(path, data), is_own(path))


def conversations(workspace: Workspace, progress: Progress) -> Iterator[Passage]:
    with suppress(NoDatabase), state_db.connect(workspace.home) as db:
        title = db.select("sessions", {"title": "''"})
        titles = dict(db.rows(f"SELECT id, {title} FROM sessions"))
        ids = [row[0] for row in db.rows("SELECT id FROM messages ORDER BY id")]
        for done, message in enumerate(messages.read(db, ids, reasoning=True)):
            if done % _STEP == 0:
                progress(msg("Scanning conversations: %(percent)s%%", percent=100 * done // len(ids)))
            where = Where("conversations", message.session_id, message_id=message.id)
            text = unix_newlines(f"{message.text}\n{message.reasoning}")
            yield Passage(where, text, message.role != "tool", titles.get(message.session_id, ""))
        for session, words in titles.items():
            entries = (entry for block in (frozen.read_blocks(db, session) or {}).values() for entry in block)
            yield Passage(Where("conversations", session), "\n\n".join([words, *entries]), title=words)


def transcripts(workspace: Workspace, progress: Progress) -> Iterator[Passage]:
    """Every file is tried before one that cannot be read is reported."""
    progress(msg("Scanning transcript files"))
    unread = []
    for file in transcript_files.find(workspace.home):
        path = f"{transcript_files.FOLDER}/{file.name}"
        try:
            yield Passage(Where("transcripts", path), transcript_files.read(file), is_personal=False)
        except OSError:
            unread.append(path)
    if unread:
        raise Unreadable(msg("These files could not be scanned: %(paths)s.", paths=", ".join(unread)))


SOURCES = (files, history, conversations, transcripts)


def _ownership(workspace: Workspace) -> Callable[[str], bool]:
    """Skills that came with Hermes or from a hub are full of example addresses, and of none of the user's."""
    shipped = {*records.bundled(workspace.home), *records.from_hub(workspace.home)}
    return lambda path: not (is_within(path, "skills") and shipped.intersection(path.split("/")[1:-1]))


def _is_record(path: str) -> bool:
    return is_within(path, OWN_FOLDER)


def _readable(path: str, data: bytes) -> str:
    return as_text(parse_json(decode_text(data))) if _is_record(path) else decode_text(data)
