"""What would be left without something that it depends on."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from hermes_web.errors import Refusal
from hermes_web.features.graph import build
from hermes_web.features.graph.model import Node
from hermes_web.history.plan import Plan
from hermes_web.message import Message, msg_n
from hermes_web.text.align import align
from hermes_web.workspace import Finding, Workspace
from memory import stores
from memory.format import decode
from memory.queries import entry_id
from skills import layout

_NAMED = 3
_CHARS = 50


class Loss(NamedTuple):
    node: Node
    dependents: Sequence[Node]


def without(workspace: Workspace, keys: Collection[str]) -> list[Loss]:
    """What goes together with the thing that it needs does not count."""
    with suppress(Refusal):  # A graph that cannot be read never stands in the way of a change.
        if keys:
            graph = build.load(workspace)
            found = ((key, [node for node in graph.dependents(key) if node.key not in keys]) for key in keys)
            return [Loss(graph.nodes[key], needing) for key, needing in found if needing]
    return []


def warnings(workspace: Workspace, plan: Plan) -> list[Finding]:
    """Ask before applying the plan."""
    losses = without(workspace, [*_entries_removed(plan), *_skills_removed(plan)])
    return [Finding("warning", "depended_on", _sentence(loss)) for loss in losses]


def _sentence(loss: Loss) -> Message:
    names = [f"“{node.brief(_CHARS)}”" for node in loss.dependents]
    return msg_n(
        "%(names)s depends on “%(name)s”, which this change takes away.",
        "%(names)s depend on “%(name)s”, which this change takes away.",
        len(names),
        names=", ".join(names[:_NAMED]) + ("…" if names[_NAMED:] else ""),
        name=loss.node.brief(_CHARS),
    )


def _entries_removed(plan: Plan) -> Iterator[str]:
    """An entry that is reworded or moved keeps its links."""
    edits = [edit for edit in plan.edits if stores.holds_entries(edit.path)]
    staying = {text for edit in edits for text in decode(edit.data) or []} | set(plan.rewordings.values())
    for edit in edits:
        before = decode(edit.base) or []
        if going := set(before) - staying:
            going -= set(align(before, decode(edit.data) or []).values())
            yield from (f"memory:{entry_id(edit.path, text)}" for text in before if text in going)


def _skills_removed(plan: Plan) -> Iterator[str]:
    paths = [edit.path.removesuffix(f"/{layout.MAIN}") for edit in plan.edits if edit.data is None]
    paths += [move.source for move in plan.moves if layout.is_archived(move.destination)]
    prefix = layout.in_home("")
    return (f"skill:{path.removeprefix(prefix)}" for path in paths if path.startswith(prefix))
