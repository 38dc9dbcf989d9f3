"""Putting the graph together: what can be derived, corrected by what the user has said."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from hermes_web.errors import Refusal
from hermes_web.history.recorder import HomeMissing
from hermes_web.text.align import align
from hermes_web.upkeep.graph import inference, model
from hermes_web.upkeep.graph.inference import NameMatcher
from hermes_web.upkeep.graph.model import Anchor, Graph, Link, Node, Statement, name_node
from hermes_web.workspace import Workspace
from memory import stores
from memory.format import decode
from memory.queries import entry_id
from sessions import queries, state_db
from sessions.chains import read_chains
from skills import library as skill_library
from skills import timeline
from skills.library import Library


class AnchorResolver:
    """Finds the node that a stored statement is about, whatever has happened to it since."""

    def __init__(self, workspace: Workspace, entries: Iterable[Node], library: Library) -> None:
        self._workspace, self._library = workspace, library
        self._by_lineage = {node.lineage: node for node in entries}
        self._by_text = {node.text: node for node in self._by_lineage.values()}

    def find(self, anchor: Anchor) -> Node | None:
        if anchor["kind"] == "memory":
            return self._entry(anchor["lineage"], anchor["text"])
        if anchor["kind"] == "skill":
            return self._skill(anchor["path"], anchor["name"])
        if anchor["kind"] == "name":
            return name_node(anchor["name"], "person" if anchor["type"] == "person" else "project")
        return Node("session", anchor["id"], "conversation", "")

    def _entry(self, lineage: str, text: str) -> Node | None:
        with suppress(Refusal):
            lineage = self._workspace.log.lineage_with(text, lineage)
        if present := self._by_lineage.get(lineage) or self._by_text.get(text):
            return present
        with suppress(Refusal):
            log = self._workspace.log
            lineages = [lineage, *(key for key, _ in log.lineages_of(text))]
            if present := next(filter(None, map(self._by_lineage.get, lineages)), None):
                return present
            if last := next(filter(None, map(log.last_event, lineages)), None):
                return inference.former_entry(last.place, last.lineage)
        # It was reworded on another machine before this one ever saw it.
        return next((self._by_text[new] for new in align([text], list(self._by_text))), None)

    def _skill(self, path: str, name: str) -> Node:
        skill = self._library.at(path)
        with suppress(Refusal):
            skill = skill or self._library.at(timeline.moved_to(self._workspace, path))
        with suppress(Refusal):
            skill = skill or self._library.find(name)
        return inference.skill_node(skill) if skill else Node("skill", path, "skill", name, gone=True)


class ResolvedStatement(NamedTuple):
    """A statement, with the nodes that it is about today."""

    statement: Statement
    source: Node
    target: Node | None

    @property
    def link(self) -> Link | None:
        return Link(self.source.key, self.statement.type, self.target.key, "you") if self.target else None


@dataclass(frozen=True)
class Derived:
    nodes: Mapping[str, Node]
    links: Sequence[Link]
    """Before the user's corrections. Some lead to sessions, which are not among the nodes."""
    statements: Sequence[ResolvedStatement]


_cache: dict[Path, tuple[object, Derived]] = {}


def load(workspace: Workspace) -> Graph:
    """Return the graph. Conversations are looked up each time, so that a deleted one is never shown."""
    derived = derive(workspace)
    own = [(one.link, one.statement.holds) for one in derived.statements if one.link]
    stated = [*((link, True) for link in derived.links), *own]
    ends = {key for link, _ in stated for key in (link.source, link.target)}
    known = {**derived.nodes, **_conversation_nodes(workspace, ends - set(derived.nodes))}
    chosen: dict[tuple[str, ...], Link] = {}
    for link, holds in stated:
        if link.source in known and link.target in known:
            found = link._replace(source=known[link.source].key, target=known[link.target].key)
            if not holds:
                chosen.pop(found.identity, None)
            elif found.source != found.target and (link.basis == "you" or found.identity not in chosen):
                chosen[found.identity] = found
    links = _drop_redundant_links(list(chosen.values()))
    linked = {key for link in links for key in (link.source, link.target)}
    kept = (n for n in known.values() if n.key in linked or (n.kind in ("memory", "skill") and not n.gone))
    return Graph({node.key: node for node in kept}, links)


def derive(workspace: Workspace) -> Derived:
    """Infer the nodes and links.

    The result is cached until memory, a skill, a statement or the history changes.
    """
    entries, library = _entry_nodes(workspace), skill_library.load(workspace)
    statements = model.read_statements(workspace)
    stamp: list[object] = [entries, library.skills, statements]
    with suppress(Refusal, OSError):
        stamp += [*workspace.log.state()]
    latest = _cache.get(workspace.folder)
    if not latest or latest[0] != stamp:
        latest = _cache[workspace.folder] = stamp, _derive(workspace, entries, library, statements)
    return latest[1]


def _entry_nodes(workspace: Workspace) -> list[Node]:
    if not workspace.home.path.is_dir():
        raise HomeMissing(workspace.home.path)
    found = []
    for path in (store.path for store in stores.all_stores(workspace.home)):
        texts: list[str] = []
        lineages: dict[str, str] = {}
        with suppress(Refusal):  # The Memory page says what is wrong with a file, or with the history.
            texts = decode(workspace.ledger.read(path)) or []
            if texts and texts != list(workspace.log.entries(path).values()):
                workspace.ledger.catch_up(["memory"])
            lineages = {text: key for key, text in workspace.log.entries(path).items()}
        for text in texts:
            key = entry_id(path, text)
            found.append(Node("memory", key, "fact", text, path, lineages.get(text, key)))
    return found


def _derive(
    workspace: Workspace, plain: list[Node], library: Library, statements: list[Statement]
) -> Derived:
    entries = {node.key: replace(node, type=inference.guess_type(node.text)) for node in plain}
    resolved = list(_resolve_statements(AnchorResolver(workspace, entries.values(), library), statements))
    skills = list(map(inference.skill_node, library.skills))
    nodes = {name.key: name for node in reversed(plain) for name in inference.find_names(node.text)}
    nodes |= {node.key: node for one in resolved for node in one[1:] if node and node.kind != "session"}
    nodes |= entries | {node.key: node for node in skills}
    for statement, node, target in resolved:
        if not target:
            nodes[node.key] = replace(node, type=statement.type)
    live = {node.text for node in skills if not node.gone}
    names = NameMatcher(
        n for n in nodes.values() if n.kind in ("name", "skill") and not (n.gone and n.text in live)
    )
    described = {
        inference.skill_node(skill).key: f"{skill.name} {skill.description}" for skill in library.live
    }
    links = [
        *inference.declared_links(library, names),
        *(link for node in plain for link in names.links(node, node.text)),
        *inference.shared_word_links(entries, described),
    ]
    with suppress(Refusal):
        for node in (*plain, *(node for node in skills if not node.gone)):
            links += inference.origin_links(workspace.log, node)
            if node.kind == "memory" and (earlier := inference.earlier_wording(workspace.log, node)):
                nodes[earlier.key] = earlier
                links.append(Link(node.key, "replaces", earlier.key, "history"))
    return Derived(nodes, links, resolved)


def _resolve_statements(resolver: AnchorResolver, statements: list[Statement]) -> Iterator[ResolvedStatement]:
    for statement in statements:
        source, target = resolver.find(statement.source), statement.target and resolver.find(statement.target)
        if source and (target or not statement.target):
            yield ResolvedStatement(statement, source, target or None)


def _conversation_nodes(workspace: Workspace, keys: set[str]) -> dict[str, Node]:
    """Return a node under the key of each session. Sessions that continue one conversation share it."""
    sessions = [key.removeprefix("session:") for key in sorted(keys)]
    with suppress(Refusal):
        if sessions:
            with state_db.connect(workspace.home) as db:
                lineage = read_chains(db)
                firsts = {session: lineage.chain(session)[0] for session in sessions}
                found = queries.read_titles(db, list(firsts.values()))
            return {
                f"session:{session}": Node("session", first, "conversation", found[first][0])
                for session, first in firsts.items()
                if first in found
            }
    return {}


def _drop_redundant_links(links: list[Link]) -> list[Link]:
    """Drop an inferred "relates to" between nodes that a more telling link already joins."""
    told = {frozenset((link.source, link.target)) for link in links if link.type != "relates_to"}
    return [
        link
        for link in links
        if link.type != "relates_to" or link.basis == "you" or {link.source, link.target} not in told
    ]
