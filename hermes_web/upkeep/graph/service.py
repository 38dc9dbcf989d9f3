"""Adding and correcting links and types."""

from hermes_web.errors import Invalid, NotFound
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import Message, msg
from hermes_web.upkeep.graph import build, model
from hermes_web.upkeep.graph.model import LINK_TYPES, Link, Node
from hermes_web.workspace import Workspace


def link(workspace: Workspace, source: Node, link_type: str, target: Node) -> Plan:
    """Plan to store a link. One that was only inferred then stays, whatever becomes of the wording."""
    chosen = next((known for known in LINK_TYPES if known == link_type), None)
    if not chosen:
        raise Invalid(_no_such_type(link_type, ", ".join(LINK_TYPES)))
    if source.key == target.key:
        raise Invalid(msg("Choose two different things to link."))
    if source.gone or target.gone:
        raise Invalid(msg("That was deleted, reworded or archived. Bring it back before you link it."))
    identity = Link(source.key, chosen, target.key, "you").identity
    earlier = [
        s.statement for s in build.derive(workspace).statements if s.link and s.link.identity == identity
    ]
    if earlier and earlier[-1].holds:
        return Plan(action="link")
    return Plan([*map(model.remove_statement, earlier), model.add_statement(source, chosen, target)], "link")


def unlink(workspace: Workspace, one: Node, other: Node, link_type: str | None = None) -> Plan:
    """Plan to remove the links between two nodes, in either direction, of every type unless one is given.

    An inferred link is remembered as wrong.
    """

    def is_meant(found: Link | None) -> bool:
        ends = {one.key, other.key}
        return found is not None and {found.source, found.target} == ends and link_type in (None, found.type)

    shown = list(filter(is_meant, build.load(workspace).links))
    if not shown:
        raise NotFound(msg("There is no such link. Look at the graph again."))
    if any(found.basis == "history" for found in shown):
        raise Invalid(msg("That is an earlier wording of the same entry, so the link cannot be removed."))
    derived = build.derive(workspace)
    edits = [model.remove_statement(s.statement) for s in derived.statements if is_meant(s.link)]
    wrong = {f.identity: f for f in (*filter(is_meant, derived.links), *shown) if f.basis != "you"}
    nodes = {one.key: one, other.key: other}
    edits += [
        model.add_statement(nodes[f.source], f.type, nodes[f.target], holds=False) for f in wrong.values()
    ]
    return Plan(edits, "unlink")


def set_type(workspace: Workspace, node: Node, node_type: str) -> Plan:
    """Plan to give an entry, a project or a person another type."""
    if not node.possible_types:
        raise Invalid(msg("Only an entry, a project or a person can be given another type."))
    if node_type not in node.possible_types:
        raise Invalid(_no_such_type(node_type, ", ".join(node.possible_types)))
    earlier = [
        s.statement for s in build.derive(workspace).statements if not s.target and s.source.key == node.key
    ]
    edits: list[Edit] = [*map(model.remove_statement, earlier), model.add_statement(node, node_type)]
    return Plan([] if earlier and earlier[-1].type == node_type else edits, "set-type")


def _no_such_type(name: str, names: str) -> Message:
    return msg("There is no type “%(name)s”. Choose one of: %(names)s.", name=name, names=names)
