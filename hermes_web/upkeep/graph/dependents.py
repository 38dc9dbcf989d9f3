"""What depends on an entry or a skill, and the warning when a change takes that away."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from hermes_web.errors import Refusal
from hermes_web.history.plan import Effect
from hermes_web.message import Message, msg_n
from hermes_web.text.align import align
from hermes_web.upkeep.graph.model import (
    Node,
)
from hermes_web.workspace import Finding, Workspace
from memory import stores
from memory.format import decode
from memory.queries import entry_id
from skills import layout

_MAX_NAMED = 3
_LABEL_WIDTH = 50


class Dependency(NamedTuple):
    node: Node
    dependents: Sequence[Node]


def find_dependents(workspace: Workspace, keys: Collection[str]) -> list[Dependency]:
    """Return what depends on each of these nodes, apart from what is among them itself."""
    with suppress(Refusal):  # A graph that cannot be read never stands in the way of a change.
        if keys:
            from hermes_web.upkeep.graph import build  # Slow to load, and most changes take nothing away.

            graph = build.load(workspace)
            found = ((key, [node for node in graph.dependents(key) if node.key not in keys]) for key in keys)
            return [Dependency(graph.nodes[key], needing) for key, needing in found if needing]
    return []


def dependency_warnings(workspace: Workspace, effect: Effect) -> list[Finding]:
    """Warn of each entry or skill that the save takes away while another depends on it."""
    losses = find_dependents(workspace, [*_entries_removed(effect), *_skills_removed(effect)])
    return [Finding("warning", "depended_on", _dependency_message(loss)) for loss in losses]


def _dependency_message(loss: Dependency) -> Message:
    names = [f"“{node.brief(_LABEL_WIDTH)}”" for node in loss.dependents]
    return msg_n(
        "%(names)s depends on “%(name)s”, which this change takes away.",
        "%(names)s depend on “%(name)s”, which this change takes away.",
        len(names),
        names=", ".join(names[:_MAX_NAMED]) + ("…" if names[_MAX_NAMED:] else ""),
        name=loss.node.brief(_LABEL_WIDTH),
    )


def _entries_removed(effect: Effect) -> Iterator[str]:
    """Yield the keys of the entries that a save deletes. One that is reworded or moved keeps its links."""
    files = [revision for revision in effect.revisions if stores.holds_entries(revision.path)]
    staying = {text for file in files for text in decode(file.after) or []}
    staying |= {old for new, old in effect.plan.rewordings.items() if new in staying}
    for file in files:
        before = decode(file.before) or []
        if going := set(before) - staying:
            going -= set(align(before, decode(file.after) or []).values())
            yield from (f"memory:{entry_id(file.path, text)}" for text in before if text in going)


def _skills_removed(effect: Effect) -> Iterator[str]:
    paths = [file.path.removesuffix(f"/{layout.MAIN}") for file in effect.revisions if file.after is None]
    paths += [move.source for move in effect.plan.moves if layout.is_archived(move.destination)]
    prefix = layout.in_home("")
    return (f"skill:{path.removeprefix(prefix)}" for path in paths if path.startswith(prefix))
