"""How much each node seems to matter, from 0 to 100."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from hermes_web.errors import Refusal
from hermes_web.upkeep.graph import declared
from hermes_web.upkeep.graph.model import Graph, Node
from hermes_web.upkeep.tidy import importance, mentions
from hermes_web.workspace import Workspace
from memory import pins
from skills import library
from skills.skill import Skill

IDLE = 5
"""What is gone, and a skill that came with Hermes and was never used."""


def of_all(workspace: Workspace, graph: Graph) -> dict[str, int]:
    """By key. A project, a person or a conversation matters as much as is linked to it."""
    known = of_entries(workspace, [node for node in graph.nodes.values() if node.kind == "memory"])
    known |= {declared.node_of(skill).key: _of_skill(skill) for skill in library.load(workspace).live}
    return {
        key: known.get(key, IDLE if node.gone else _of_hub(node, len(graph.neighbours(key))))
        for key, node in graph.nodes.items()
    }


def of_entries(workspace: Workspace, entries: Sequence[Node]) -> dict[str, int]:
    """Tidy's importance, for shelves too."""
    now = datetime.now().astimezone()
    heard = mentions.find(workspace.home, [node.text for node in entries], now).of
    pinned, scores = pins.by_entry_id(workspace), {}
    for node in entries:
        written = None
        with suppress(Refusal):
            written = workspace.log.last_written(node.lineage)
        scores[node.key] = importance.weigh(
            node.path, node.text, written, heard.get(node.text, {}), now, pinned=node.id in pinned
        ).score
    return scores


def _of_skill(skill: Skill) -> int:
    if skill.usage.pinned:
        return 100
    if skill.origin == "bundled" and not skill.usage.uses:
        return IDLE
    return min(30 + 5 * skill.usage.uses, 90) if skill.is_offered else 15


def _of_hub(node: Node, links: int) -> int:
    return min(40 + 10 * links, 100) if node.kind == "name" else min(5 + 5 * links, 40)
