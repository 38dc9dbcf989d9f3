"""Finding what a stored statement is about, whatever has happened to it since."""

from collections.abc import Iterable
from contextlib import suppress

from hermes_web.errors import Refusal
from hermes_web.text.align import align
from hermes_web.upkeep.graph import declared, past
from hermes_web.upkeep.graph.model import Node, named
from hermes_web.upkeep.graph.stored import Anchor
from hermes_web.workspace import Workspace
from skills import timeline
from skills.library import Library


class Finder:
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
            return named(anchor["name"], "person" if anchor["type"] == "person" else "project")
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
                return past.former(last.place, last.lineage)
        # It was reworded on another machine before this one ever saw it.
        return next((self._by_text[new] for new in align([text], list(self._by_text))), None)

    def _skill(self, path: str, name: str) -> Node:
        skill = self._library.at(path)
        with suppress(Refusal):
            skill = skill or self._library.at(timeline.moved_to(self._workspace, path))
        with suppress(Refusal):
            skill = skill or self._library.find(name)
        return declared.node_of(skill) if skill else Node("skill", path, "skill", name, gone=True)
