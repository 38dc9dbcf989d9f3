"""Grouping the unreviewed changes by the turn of the agent that made them.

With the plugin, each write is a change, so a turn is several of them. Without it, one change holds all that
was written since hermes-web last looked, which can be several turns. Either way a turn is a list of pieces.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

from hermes_web import confirmation
from hermes_web.caching import cache_latest
from hermes_web.errors import Refusal
from hermes_web.history import combining, credit, facts, unreviewed
from hermes_web.history.allowlist import is_within
from hermes_web.history.combining import Piece
from hermes_web.history.facts import WHOLE, Origin
from hermes_web.history.log import Change, Filter, Log
from hermes_web.text.scrub import PLACEHOLDER
from hermes_web.timeline import origins
from hermes_web.workspace import Workspace
from sessions import state_db

MAX_GROUPED = 500
"""Older changes stay apart until newer ones are decided, since every page counts the inbox."""
_TurnOf = Callable[[Origin], Hashable | None]


@dataclass(frozen=True)
class Turn:
    """What waits of one turn. A change whose turn is unknown is a turn by itself."""

    pieces: tuple[Piece, ...]
    """Oldest first."""
    later: tuple[Piece, ...] = ()
    """The writes of this turn that came after those that were asked for."""

    @property
    def id(self) -> str:
        """The id of its last write. A later write changes it, so an id names just what was shown."""
        return piece_id(self.pieces[-1])

    def changes(self, log: Log) -> list[Change]:
        """Return the changes, each narrowed to this turn's parts."""
        return [combining.narrow(log.get(change_id), parts) for change_id, parts in self.pieces]


def piece_id(piece: Piece) -> str:
    """Return the change's id, with a suffix if the piece is only a part of it."""
    return f"{piece.change_id}-{part_tag(piece.parts[0])}" if piece.parts else piece.change_id


def part_tag(part: str) -> str:
    return confirmation.fingerprint(part)[:6]


def waiting(workspace: Workspace, leave_out: frozenset[str] = frozenset()) -> Mapping[str, Turn]:
    """Return the turns by id, newest first, without the changes in `leave_out`."""
    state = workspace.log.state()
    with suppress(Refusal):
        return _waiting(workspace, leave_out, True, *state)
    return _waiting(workspace, leave_out, False, *state)  # The conversations cannot be read just now.


def find(workspace: Workspace, wanted: str, leave_out: frozenset[str] = frozenset()) -> Turn | None:
    """Return the turn up to the write with this id, or all that waits of the change with this id."""
    turns = waiting(workspace, leave_out)
    if wanted in turns:
        return turns[wanted]
    found = [
        Turn(turn.pieces[:count], turn.pieces[count:])
        for turn in turns.values()
        for count, piece in enumerate(turn.pieces, 1)
        if wanted.startswith(piece.change_id) and wanted in (piece.change_id, piece_id(piece))
    ]
    if len(found) > 1:  # One change holds several turns.
        return Turn((Piece(wanted, tuple(part for turn in found for part in turn.pieces[-1].parts)),))
    return next(iter(found), None)


@cache_latest
def _waiting(
    workspace: Workspace, leave_out: frozenset[str], reads_conversations: bool, *_heads: str | None
) -> dict[str, Turn]:
    log, ids = workspace.log, [key for key in unreviewed.ids(workspace.ledger) if key not in leave_out]
    newest = log.changes(Filter(ids=ids[:MAX_GROUPED])) if ids else []
    authors = _authors(workspace, [change for change in newest[::-1] if not _is_forgotten(change)])
    turn_of = _turns_by_origin(workspace, authors if reads_conversations else [])
    groups: dict[Hashable, list[tuple[Piece, Change]]] = defaultdict(list)
    for change, by_part in authors:
        for key, parts in _parts_by_turn(change, by_part, turn_of).items():
            piece = Piece(change.id, () if len(parts) == len(credit.parts(change)) else tuple(parts))
            groups[key or piece].append((piece, combining.narrow(change, piece.parts)))
    found = [turn for group in groups.values() for turn in _unbroken(group)]
    found = sorted(found, key=lambda pair: pair[0])[::-1]
    turns = [*(turn for _, turn in found), *(Turn((Piece(key),)) for key in ids[MAX_GROUPED:])]
    return {turn.id: turn for turn in turns}


def _is_forgotten(change: Change) -> bool:
    """Return whether the change only added entries that were forgotten since."""
    added = [e.after for e in change.events if e.after and not e.before and e.after.text == PLACEHOLDER]
    return len(added) == len(change.events) > 0 and set(change.paths) == {place.path for place in added}


def _authors(workspace: Workspace, changes: Sequence[Change]) -> list[tuple[Change, dict[str, Origin]]]:
    """Return each change with the origins of its parts that still wait."""
    known = workspace.log.facts(facts.ORIGIN, [change.id for change in changes])
    settled, found = unreviewed.settled_parts(workspace.ledger), []
    for change in changes:
        own = {part: Origin.decode(value) for part, value in known.get(change.id, {}).items()}
        whole = own.pop(WHOLE, None) or Origin.stamped(change.actor, change.session_id)
        unknown = Origin("outside", "none") if own else whole
        # A folder that moved is undone whole, and so stays whole.
        done = () if change.moves else settled.get(change.id, ())
        found.append((change, {p: own.get(p, unknown) for p in credit.parts(change) if p not in done}))
    return found


def _turns_by_origin(workspace: Workspace, authors: Sequence[tuple[Change, dict[str, Origin]]]) -> _TurnOf:
    """Return what tells an origin's turn. Only a conversation with several writes is looked into."""
    by_session: dict[tuple[str, str], set[Origin]] = defaultdict(set)
    for by in (by for change, by_part in authors if not change.machine for by in by_part.values()):
        if by.session_id and by.actor in ("agent", "review", "curator"):
            by_session[by.actor, by.session_id].add(by)
    found: dict[Origin, Hashable] = {
        by: key for key, own in by_session.items() if key[0] == "curator" for by in own
    }
    found |= {
        by: by for own in by_session.values() if len(own) == 1 for by in own if by.call_id and by not in found
    }
    if unclear := [by for key, own in by_session.items() if len(own) > 1 for by in own if by not in found]:
        with suppress(state_db.NoDatabase), state_db.connect(workspace.home) as db:
            request_of = cache(partial(origins.request_id, db))
            for by in unclear:
                if (
                    request := request_of(by if by.actor == "review" else replace(by, time=None))
                ) is not None:
                    found[by] = by.actor, by.session_id, request
    return found.get


def _parts_by_turn(
    change: Change, by_part: Mapping[str, Origin], turn_of: _TurnOf
) -> dict[Hashable | None, list[str]]:
    """Sort a change's parts by turn. A skill's files stay together, and a project's file stays apart."""
    keys = {part: turn_of(by) for part, by in by_part.items()}
    if change.leaves_home or change.machine or not keys or (change.moves and len(set(keys.values())) > 1):
        return {None: list(by_part)}
    found: dict[Hashable | None, list[str]] = defaultdict(list)
    is_mixed = len(set(keys.values())) > 1
    mains = [part for part in keys if is_mixed and part.endswith("/SKILL.md")]
    for part in keys:
        main = next((main for main in mains if is_within(part, posixpath.dirname(main))), part)
        found[keys[main]].append(part)
    return dict(sorted(found.items(), key=lambda item: max(by_part[part].time or 0 for part in item[1])))


def _unbroken(group: Sequence[tuple[Piece, Change]]) -> Iterator[tuple[int, Turn]]:
    """Yield the turn with its place in history, in several if another author came in between."""
    pieces = {piece.change_id: piece for piece, _ in group}
    for run in combining.runs([change for _, change in group]):
        yield run[-1].seq, Turn(tuple(pieces[change.id] for change in run))
