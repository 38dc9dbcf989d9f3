"""How Hermes's sessions are linked. A conversation is a chain: a session with all its continuations."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from sessions.messages import parse_json
from sessions.state_db import StateDb, valid_time_sql

Relation = Literal["continuation", "branch", "subagent"]
Kind = Literal["own", "cron", "subagent", "file"]
"""`file`: it exists only as a file in `sessions/`."""

# A gateway may store the continuation just before it marks the parent as ended.
_CLOCK_SLACK = 30
_RESETS = ("session_reset", "session_switch", "idle", "daily", "suspended", "resume_pending_expired")
"""Why a gateway ends a chat's session and starts another. Checked against 0.20.3."""


@dataclass(frozen=True)
class Link:
    """A session's parent, and how the two are related."""

    parent: str
    relation: Relation


class Chains:
    """The links between sessions, by child, and the chains that they form."""

    def __init__(self, links: Mapping[str, Link]) -> None:
        self.links = links
        self._children: dict[str, list[str]] = defaultdict(list)
        for child, link in links.items():
            self._children[link.parent].append(child)
        self._chains: dict[str, list[str]] = {}
        following = {link.parent: child for child, link in links.items() if link.relation == "continuation"}
        # Sessions that continue each other in a circle have no first one, and so stay apart.
        for first in following.keys() - following.values():
            chain = [first]
            while chain[-1] in following:
                chain.append(following[chain[-1]])
            self._chains.update(dict.fromkeys(chain, chain))

    def chain(self, session: str) -> list[str]:
        """Return the sessions of this one's conversation, oldest first.

        The first one's id is the conversation's.
        """
        return self._chains.get(session) or [session]

    def origin(self, session: str) -> Link | None:
        """Return the link to what this session's conversation branched from or worked for, if any."""
        link = self.links.get(self.chain(session)[0])
        return link if link and link.relation != "continuation" else None

    def offshoots(self, session: str) -> list[str]:
        """Return the branches and subagents of this session's conversation."""
        children = (child for part in self.chain(session) for child in self._children.get(part, []))
        return [child for child in children if self.links[child].relation != "continuation"]

    def kind(self, session: str, source: str) -> Kind:
        """Return whether the session is the user's own, a cron job's or a subagent's."""
        origin = self.origin(session)
        if source == "cron":
            return "cron"
        delegated = source in ("subagent", "tool") or (origin and origin.relation == "subagent")
        return "subagent" if delegated else "own"


def read_chains(db: StateDb) -> Chains:
    """Read and classify the links between all sessions.

    Hermes 0.19 marks branches and subagents. Earlier releases leave only times and reasons to go by.
    """
    same_chat = "child.session_key > '' AND child.session_key = parent.session_key"
    rows = db.rows(
        "SELECT child.id, parent.id, ifnull(child.model_config, ''), parent.end_reason,"
        f" {valid_time_sql('child.started_at')} - {valid_time_sql('parent.ended_at')},"
        " child.source IN ('subagent', 'tool') AND parent.source != child.source,"
        f" {same_chat if 'session_key' in db.columns('sessions') else 0}"
        " FROM sessions child CROSS JOIN sessions parent ON parent.id = child.parent_session_id"
        " WHERE child.parent_session_id > ''"
        # Of several that could continue it, Hermes 0.19 takes one that was compacted again or is still open.
        " ORDER BY child.end_reason IS 'compression' DESC, child.ended_at IS NULL DESC,"
        f" {valid_time_sql('child.started_at')} DESC"
    )
    links: dict[str, Link] = {}
    continued = set()
    for child, parent, config, reason, delay, delegated, is_same_chat in rows:
        marks = parse_json(config) if "_from" in config else {}
        marks = marks if isinstance(marks, dict) else {}
        is_fork = parent in (marks.get("_delegate_from"), marks.get("_branched_from"))
        # After a reset the user starts afresh, and shares nothing with the parent.
        if marks.get("_reset_from") == parent or (reason in _RESETS and is_same_chat and not is_fork):
            continue
        follows = (delay or 0) > -_CLOCK_SLACK and not delegated
        relation: Relation
        if marks.get("_delegate_from") == parent:
            relation = "subagent"
        elif marks.get("_branched_from") == parent or (reason == "branched" and (delay or 0) >= 0):
            relation = "branch"
        elif reason == "compression" and follows and parent not in continued:
            relation = "continuation"
            continued.add(parent)
        else:
            relation = "subagent"
        links[child] = Link(parent, relation)
    return Chains(links)
