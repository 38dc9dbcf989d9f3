"""Working out what deleting some conversations would take away. Nothing is written here."""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hermes_web.errors import Invalid
from hermes_web.hermes.home import Home
from hermes_web.message import Message, msg, msg_n
from hermes_web.workspace import Workspace
from sessions import queries, space, state_db
from sessions.content import parse_json
from sessions.lineage import Lineage, read_lineage
from sessions.queries import Conversation, Selection
from sessions.state_db import IN_LIST, StateDb, as_list

MAX_DAYS = 10_000
NAMED = 100
"""A preview gives the titles of this many conversations."""

# Hermes's own deletion misses the `session_` files that 0.13 writes.
_TRANSCRIPT = re.compile(r"(?:session_)?(?P<session>.+)\.jsonl?")
_DUMP = re.compile(r"request_dump_(?P<rest>.+)\.json")


@dataclass(frozen=True)
class Deletion:
    conversations: Sequence[Conversation]
    """Those chosen, then the subagents that worked for them."""
    subagents: int
    kept: int
    """Branches and other children, which stay and lose their parent."""
    messages: int
    files: Sequence[Path]
    freed: int
    """About this many bytes."""
    token: str
    """Differs if anything was added to these conversations, or if others now qualify."""

    @property
    def sessions(self) -> list[str]:
        return _sessions(self.conversations)

    def consequences(self) -> list[Message]:
        counted = [
            msg_n("%(count)s message will be deleted.", "%(count)s messages will be deleted.", self.messages),
            msg_n(
                "%(count)s conversation of a subagent goes too.",
                "%(count)s conversations of subagents go too.",
                self.subagents,
            ),
            msg_n(
                "%(count)s transcript file will be removed.",
                "%(count)s transcript files will be removed.",
                len(self.files),
            ),
            msg_n(
                "%(count)s conversation that came from these is kept.",
                "%(count)s conversations that came from these are kept.",
                self.kept,
            ),
        ]
        freed = msg("About %(size)s will be freed.", size=space.in_words(self.freed))
        return [*(message for message in counted if message.count), freed]


def plan_delete(workspace: Workspace, names: Iterable[str]) -> Deletion:
    with state_db.connect(workspace.home) as db:
        lineage = read_lineage(db)
        return _plan(db, lineage, [queries.find(db, lineage, name) for name in names])


def plan_prune(workspace: Workspace, days: int, source: str = "") -> Deletion:
    """The conversations whose last message is more than `days` old, whether or not Hermes marked an end."""
    if not 0 <= days <= MAX_DAYS:
        raise Invalid(msg("Give an age from 0 to %(most)s days.", most=f"{MAX_DAYS:,}"))
    selection = Selection(source=source, before=datetime.now(UTC) - timedelta(days))
    with state_db.connect(workspace.home) as db:
        return _plan(db, read_lineage(db), list(filter(selection.admits, queries.read_all(db))))


def token_of(db: StateDb, sessions: Sequence[str]) -> tuple[str, int]:
    """A digest of the sessions and their children as they are now, and the number of their messages."""
    listed = as_list(sorted(sessions))
    count, last = db.rows(f"SELECT count(*), max(id) FROM messages WHERE session_id {IN_LIST}", listed)[0]
    children = db.rows(f"SELECT id FROM sessions WHERE parent_session_id {IN_LIST} ORDER BY id", listed)
    return hashlib.sha256(f"{listed} {count} {last} {children}".encode()).hexdigest()[:16], count


def _plan(db: StateDb, lineage: Lineage, chosen: Sequence[Conversation]) -> Deletion:
    doomed = {conversation.id: conversation for conversation in chosen}
    count = len(doomed)
    # As in Hermes 0.19, only the subagents that it marked as such go with their parent.
    rows = db.rows("SELECT id, model_config FROM sessions WHERE instr(model_config, '_delegate_from')")
    configs = ((session, parse_json(config)) for session, config in rows)
    delegates = {
        key: str(config.get("_delegate_from")) for key, config in configs if isinstance(config, dict)
    }
    sessions = set(_sessions(doomed.values()))
    while found := [key for key, parent in delegates.items() if parent in sessions and key not in sessions]:
        doomed |= {conversation.id: conversation for conversation in queries.read_some(db, lineage, found)}
        sessions |= {*found, *_sessions(doomed.values())}
    conversations = list(doomed.values())
    conversations[:NAMED] = [queries.filled_in(db, conversation) for conversation in conversations[:NAMED]]
    files = _files(db.home, sessions, {row[0] for row in db.rows("SELECT id FROM sessions")})
    token, messages = token_of(db, list(sessions))
    return Deletion(
        conversations,
        len(doomed) - count,
        sum(link.parent in sessions and child not in sessions for child, link in lineage.links.items()),
        messages,
        list(files),
        space.taken_by(db, list(sessions)) + sum(files.values()) if sessions else 0,
        token,
    )


def _sessions(conversations: Iterable[Conversation]) -> list[str]:
    return [session for conversation in conversations for session in conversation.sessions]


def _files(home: Home, doomed: Collection[str], every: Collection[str]) -> dict[Path, int]:
    """With their sizes. Found by listing the folder, since an id is not to be trusted as a path."""
    files = {}
    for file in sorted((home.path / "sessions").glob("*.json*")):
        if file.name != "sessions.json" and _owner(file.name, every) in doomed and not file.is_dir():
            with suppress(OSError):
                files[file] = file.lstat().st_size
    return files


def _owner(name: str, sessions: Collection[str]) -> str | None:
    if dump := _DUMP.fullmatch(name):
        # One id can be the start of another, so the longest that fits is the owner.
        pieces = dump["rest"].split("_")
        candidates = ["_".join(pieces[:length]) for length in range(len(pieces) - 1, 0, -1)]
    elif transcript := _TRANSCRIPT.fullmatch(name):
        candidates = [name.rpartition(".")[0], transcript["session"]]
    else:
        return None
    return next((session for session in candidates if session in sessions), None)
