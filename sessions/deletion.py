"""Planning a deletion: what deleting some conversations would take away. Nothing is written here."""

import hashlib
import re
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from hermes_web.errors import Invalid
from hermes_web.hermes import home
from hermes_web.hermes.home import Home
from hermes_web.message import Message, msg, msg_n
from hermes_web.workspace import Workspace
from sessions import queries, space, state_db
from sessions.chains import Chains, read_chains
from sessions.messages import parse_json
from sessions.queries import Conversation, Selection
from sessions.state_db import IN_LIST, StateDb, as_list

MAX_DAYS = 10_000
NAMED = 100
"""A preview gives the titles of this many conversations."""

# Hermes's own deletion misses the `session_` files that 0.13 writes.
_TRANSCRIPT = re.compile(r"(?:session_)?(?P<session>.+)\.jsonl?")
_REQUEST_DUMP = re.compile(r"request_dump_(?P<rest>.+)\.json")

Spared = Literal["pinned", "archived", "active", "undated"]

_AGE_LIMITS = (7, 30, 90, 365)
_AGE_LABELS = (
    msg("Under 7 days"),
    msg("7 to 29 days"),
    msg("30 to 89 days"),
    msg("90 days to a year"),
    msg("Over a year"),
)


@dataclass(frozen=True)
class Deletion:
    """A plan to delete conversations, as its preview shows it."""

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
    spared: Mapping[str, Spared] = field(default_factory=dict)
    """The conversations that pruning leaves although they may be old enough, by id."""

    @property
    def sessions(self) -> list[str]:
        return _session_ids(self.conversations)

    def consequences(self) -> list[Message]:
        """Return the sentences of the preview."""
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
        freed = msg("About %(size)s will be freed.", size=space.format_bytes(self.freed))
        pinned = msg_n(
            "%(count)s of these is pinned in Hermes.",
            "%(count)s of these are pinned in Hermes.",
            sum(conversation.pinned for conversation in self.conversations),
        )
        return [*(message for message in [*counted, pinned] if message.count), *self.exceptions(), freed]

    def exceptions(self) -> list[Message]:
        """Return what pruning spares and why. It is worth saying even when nothing is deleted."""
        counts = Counter(self.spared.values())
        messages = [
            msg_n(
                "%(count)s conversation is kept because it is pinned in Hermes.",
                "%(count)s conversations are kept because they are pinned in Hermes.",
                counts["pinned"],
            ),
            msg_n(
                "%(count)s conversation is kept because it is archived in Hermes.",
                "%(count)s conversations are kept because they are archived in Hermes.",
                counts["archived"],
            ),
            msg_n(
                "%(count)s conversation is kept because it is still in use.",
                "%(count)s conversations are kept because they are still in use.",
                counts["active"],
            ),
            msg_n(
                "%(count)s conversation is kept because its age is not known.",
                "%(count)s conversations are kept because their age is not known.",
                counts["undated"],
            ),
        ]
        return [message for message in messages if message.count]


def plan_delete(workspace: Workspace, names: Iterable[str]) -> Deletion:
    """Plan to delete the conversations with these ids, or starts of ids, and their subagents."""
    with state_db.connect(workspace.home) as db:
        chains = read_chains(db)
        return _plan(db, chains, [queries.find(db, chains, name) for name in names])


def plan_prune(
    workspace: Workspace,
    days: int,
    source: str = "",
    *,
    within: Selection | None = None,
    archived: bool = False,
) -> Deletion:
    """Plan to delete those whose last message is more than `days` old, unless they are pinned or in use.

    Hermes marks no end on many finished conversations, so the lack of one does not make it "in use".
    As in Hermes, archived ones stay too, unless `archived` or the selection asks for them.
    """
    if not 0 <= days <= MAX_DAYS:
        raise Invalid(msg("Give an age from 0 to %(most)s days.", most=f"{MAX_DAYS:,}"))
    cutoff = (datetime.now(UTC) - timedelta(days)).timestamp()
    with state_db.connect(workspace.home) as db:
        every = queries.read_all(db)
        selected = filter(Selection(source=source).admits, filter((within or Selection()).admits, every))
        old = [item for item in selected if item.active_at < cutoff]
        reasons = _reasons_to_spare(db, every, cutoff, archived or bool(within and within.kind == "archived"))
        plan = _plan(db, read_chains(db), [item for item in old if item.id not in reasons])
        return replace(plan, spared={item.id: reasons[item.id] for item in old if item.id in reasons})


def token_of(db: StateDb, sessions: Sequence[str]) -> tuple[str, int]:
    """Return a digest of the sessions and their children as they are now, and their number of messages."""
    listed = as_list(sorted(sessions))
    count, last = db.rows(f"SELECT count(*), max(id) FROM messages WHERE session_id {IN_LIST}", listed)[0]
    children = db.rows(f"SELECT id FROM sessions WHERE parent_session_id {IN_LIST} ORDER BY id", listed)
    return hashlib.sha256(f"{listed} {count} {last} {children}".encode()).hexdigest()[:16], count


def count_by_source(conversations: Sequence[Conversation]) -> list[tuple[str, int]]:
    """Count the conversations by source, the most common first."""
    return Counter(conversation.source for conversation in conversations).most_common()


def count_by_age(conversations: Sequence[Conversation]) -> list[tuple[Message, int]]:
    """Count the conversations by the time since their last message, the youngest first."""
    now = time.time()
    counts = Counter(bisect_right(_AGE_LIMITS, (now - each.active_at) / 86_400) for each in conversations)
    return [(_AGE_LABELS[band], counts[band]) for band in sorted(counts)]


def _plan(db: StateDb, chains: Chains, chosen: Sequence[Conversation]) -> Deletion:
    deleted = {conversation.id: conversation for conversation in chosen}
    count = len(deleted)
    parents = _subagent_parents(db)
    sessions = set(_session_ids(deleted.values()))
    while found := [key for key, parent in parents if parent in sessions and key not in sessions]:
        deleted |= {conversation.id: conversation for conversation in queries.read_some(db, chains, found)}
        sessions |= {*found, *_session_ids(deleted.values())}
    conversations = list(deleted.values())
    conversations[:NAMED] = [
        queries.with_title_and_count(db, conversation) for conversation in conversations[:NAMED]
    ]
    files = _transcript_files(db.home, sessions, {row[0] for row in db.rows("SELECT id FROM sessions")})
    token, messages = token_of(db, list(sessions))
    return Deletion(
        conversations,
        len(deleted) - count,
        sum(link.parent in sessions and child not in sessions for child, link in chains.links.items()),
        messages,
        list(files),
        space.taken_by(db, list(sessions)) + sum(files.values()) if sessions else 0,
        token,
    )


def _subagent_parents(db: StateDb) -> list[tuple[str, str]]:
    """Return each subagent with each session that takes it along.

    As in Hermes 0.19, only those marked as subagents go: with the session that the mark names, and with
    their parent, which differs if the mark was inherited.
    """
    sql = (
        "SELECT id, parent_session_id, model_config FROM sessions WHERE instr(model_config, '_delegate_from')"
    )
    return [
        (session, str(parent))
        for session, stored_parent, text in db.rows(sql)
        if isinstance(config := parse_json(text), dict) and config.get("_delegate_from")
        for parent in {str(config["_delegate_from"]), stored_parent} - {None}
    ]


def _reasons_to_spare(
    db: StateDb, every: Sequence[Conversation], cutoff: float, takes_archived: bool
) -> dict[str, Spared]:
    """Return why each conversation must stay. A subagent would go with its parent, so it keeps that too."""
    open_chats, reasons = _open_chats(db), dict[str, Spared]()
    for conversation in every:
        if conversation.pinned:
            reasons[conversation.id] = "pinned"
        elif conversation.archived and not takes_archived:
            reasons[conversation.id] = "archived"
        elif conversation.active_at >= cutoff or not open_chats.isdisjoint(conversation.sessions):
            reasons[conversation.id] = "active"
        elif not conversation.active_at:
            reasons[conversation.id] = "undated"
    owners = {session: conversation.id for conversation in every for session in conversation.sessions}
    links = [(owners.get(child, ""), owners.get(parent)) for child, parent in _subagent_parents(db)]
    while kept := {p: reasons[child] for child, p in links if p and child in reasons and p not in reasons}:
        reasons |= kept
    return reasons


def _open_chats(db: StateDb) -> set[str]:
    """Return the sessions that the gateway will carry on when their chat's next message arrives."""
    try:
        chats = parse_json(
            home.read_small_file(db.home.path / "sessions" / "sessions.json").decode("utf-8-sig")
        )
    except (OSError, ValueError):
        return set()
    records = chats.values() if isinstance(chats, dict) else []
    listed = as_list(str(chat.get("session_id")) for chat in records if isinstance(chat, dict))
    return {
        row[0] for row in db.rows(f"SELECT id FROM sessions WHERE ended_at IS NULL AND id {IN_LIST}", listed)
    }


def _session_ids(conversations: Iterable[Conversation]) -> list[str]:
    return [session for conversation in conversations for session in conversation.sessions]


def _transcript_files(home: Home, deleted: Collection[str], every: Collection[str]) -> dict[Path, int]:
    """Return the files of the deleted sessions, with their sizes.

    They are found by listing the folder, since an id cannot be trusted as a path.
    """
    files = {}
    for file in sorted((home.path / "sessions").glob("*.json*")):
        if (
            file.name != "sessions.json"
            and session_of_file(file.name, every) in deleted
            and not file.is_dir()
        ):
            with suppress(OSError):
                files[file] = file.lstat().st_size
    return files


def session_of_file(name: str, sessions: Collection[str]) -> str | None:
    """Return which of the sessions a file in `sessions/` belongs to, if any."""
    if dump := _REQUEST_DUMP.fullmatch(name):
        # One id can be the start of another, so the longest that fits is the owner.
        pieces = dump["rest"].split("_")
        candidates = ["_".join(pieces[:length]) for length in range(len(pieces) - 1, 0, -1)]
    elif transcript := _TRANSCRIPT.fullmatch(name):
        candidates = [name.rpartition(".")[0], transcript["session"]]
    else:
        return None
    return next((session for session in candidates if session in sessions), None)
