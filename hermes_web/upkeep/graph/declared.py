"""What a skill's own file says about other skills."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from hermes_web.upkeep.graph.mentions import Names
from hermes_web.upkeep.graph.model import Link, Node
from skills import header, layout, records
from skills.library import Library
from skills.skill import Skill


def node_of(skill: Skill) -> Node:
    return Node("skill", skill.path, "skill", skill.name, gone=skill.state == "archived")


def links(library: Library, names: Names) -> Iterator[Link]:
    paths = {skill.path: skill for skill in library.live}
    for skill in library.live:
        node = node_of(skill)
        parsed = header.parse(
            records.read(Path(skill.file)).decode(errors="replace")[: layout.MAX_MAIN_CHARS]
        )
        for name in _related(parsed.fields):
            for other in library.named(name):
                yield Link(node.key, "relates_to", node_of(other).key, "metadata")
        if outer := paths.get(skill.category):
            yield Link(node_of(outer).key, "contains", node.key, "metadata")
        yield from names.links(node, f"{skill.description}\n{parsed.body}")


def _related(fields: Mapping[object, object]) -> list[str]:
    """Hermes looks under `metadata.hermes`, then at the top, and takes a list or names between commas."""
    metadata = fields.get("metadata")
    own = metadata.get("hermes") if isinstance(metadata, dict) else None
    listed = (own.get("related_skills") if isinstance(own, dict) else None) or fields.get("related_skills")
    if isinstance(listed, str):
        listed = listed.strip("[] ").split(",")
    return (
        [name.strip("\"' ") for name in listed if isinstance(name, str)] if isinstance(listed, list) else []
    )
