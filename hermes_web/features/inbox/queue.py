"""The inbox as a whole: what waits, in which order, and deciding it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache

from hermes_web import discovery
from hermes_web.errors import Ambiguous, Conflict, Invalid, NotFound, Refusal
from hermes_web.features.inbox.item import Decision, Item, Source, Verb
from hermes_web.history import unreviewed
from hermes_web.history.locks import locked
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.workspace import Workspace

MOST_RANKED = 300
"""Of each source. Older items wait their turn."""
BULK: Mapping[Verb, str] = {"keep": "change", "undo": "change", "approve": "pending", "reject": "pending"}
"""The kind of item that each verb takes all at once. The other kinds need a look each."""

Apply = Callable[[Plan], str | None]


@dataclass
class Tally:
    decided: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    refused: dict[str, Refusal] = field(default_factory=dict)


def waiting(workspace: Workspace) -> dict[str, Source]:
    return {item_id: source for source in _sources() for item_id in source.waiting(workspace)}


def glance(workspace: Workspace) -> list[str]:
    """The ids, for the frame of every page: a source that fails must not take the page along."""
    found: list[str] = []
    for source in _sources():
        with suppress(Refusal, OSError):
            found += source.waiting(workspace)
    return found


def items(workspace: Workspace, most: int | None = MOST_RANKED) -> Iterator[Item]:
    for source in _sources():
        for item_id in source.waiting(workspace)[:most]:
            with suppress(NotFound):  # It was settled just now.
                yield source.describe(workspace, item_id)


def ranked(workspace: Workspace) -> list[Item]:
    """Riskiest first. Among equals, what waits to be done comes before what is done, and then the newest."""

    def rank(item: Item) -> tuple[list[int], bool, float]:
        return [risk.weight for risk in item.risks], item.kind != "change", item.time.timestamp()

    return sorted(items(workspace), key=rank, reverse=True)


def find(workspace: Workspace, prefix: str) -> Item:
    known = waiting(workspace)
    found = [prefix] if prefix in known else [key for key in known if prefix and key.startswith(prefix)]
    if not found:
        raise NotFound(msg("Nothing in the inbox has the id “%(id)s”. Look at the inbox again.", id=prefix))
    if len(found) > 1:
        raise Ambiguous(
            msg("Several items start with “%(id)s”. Give more of the id.", id=prefix),
            matches=[{"id": key} for key in found[:10]],
        )
    return known[found[0]].describe(workspace, found[0])


def decide(
    workspace: Workspace, prefix: str, verb: Verb, apply: Apply, edited: Mapping[str, str] = {}
) -> str | None:
    """Returns the change's id, if it made one. The same decision made again does nothing."""
    with _alone(workspace):
        decision = prepare(workspace, prefix, verb, edited)
        change_id = _carry_out(decision, apply)
        unreviewed.mark(workspace.ledger, decision.reviewed)
        return change_id


def prepare(workspace: Workspace, prefix: str, verb: Verb, edited: Mapping[str, str] = {}) -> Decision:
    try:
        item = find(workspace, prefix)
    except NotFound:
        earlier = next(filter(None, (source.settled(workspace, prefix) for source in _sources())), None)
        if earlier is None:
            raise
        if earlier != verb or edited:
            raise Conflict(
                msg("That was already decided another way. You can undo it in the history.")
            ) from None
        return Decision()
    if edited and item.editor:
        return item.editor.decide(edited)
    if edited or verb not in item.actions:
        raise Invalid(
            msg(
                "That cannot be done with this item. Choose one of: %(names)s.", names=", ".join(item.actions)
            )
        )
    return item.actions[verb].decide()


def decide_all(workspace: Workspace, ids: Sequence[str], verb: Verb) -> Tally:
    """`ids` are what the user saw, so nothing that came later is decided. What is refused stays."""
    tally, reviewed = Tally(), list[str]()
    with _alone(workspace):
        try:
            for item in in_bulk(workspace, verb, ids):
                try:
                    decision = item.actions[verb].decide()
                    tally.changes += filter(None, [_carry_out(decision, workspace.ledger.apply)])
                    tally.decided.append(item.id)
                    reviewed += decision.reviewed
                except Refusal as refusal:
                    tally.refused[item.id] = refusal
        finally:
            unreviewed.mark(workspace.ledger, reviewed)
    return tally


def in_bulk(workspace: Workspace, verb: Verb, ids: Sequence[str] | None = None) -> list[Item]:
    """In the order in which they apply: proposals build on earlier ones, and undoing goes backwards."""
    wanted = None if ids is None else set(ids)
    found = [i for i in items(workspace, None) if i.kind == BULK[verb] and (wanted is None or i.id in wanted)]
    return sorted(found, key=lambda item: item.time) if BULK[verb] == "pending" else found


def _carry_out(decision: Decision, apply: Apply) -> str | None:
    change_id = apply(decision.plan) if decision.plan.edits or decision.plan.moves else None
    decision.finish()
    return change_id


@contextmanager
def _alone(workspace: Workspace) -> Iterator[None]:
    """Two tabs, or a tab and a command, must not both find an item undecided."""
    with locked(workspace.folder / "inbox.lock"):
        yield


@cache
def _sources() -> list[Source]:
    return discovery.collect(__package__, "SOURCE", "_source")
