"""A digest of the most important entries, which the plugin can give to each new conversation."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from hermes_web.errors import Conflict, Invalid
from hermes_web.hermes import config, entries, prompt, threats, version
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import Message, msg
from hermes_web.plugin.bulletin import ARCHIVES, BULLETIN, MAX_BULLETIN, STAMP, still_true
from hermes_web.redaction import Mask
from hermes_web.saving import save
from hermes_web.stored import json_files
from hermes_web.text import cues
from hermes_web.text.encoding import unix_newlines
from hermes_web.text.fold import fold
from hermes_web.text.scrub import PLACEHOLDER
from hermes_web.upkeep.graph import build, queries
from hermes_web.upkeep.graph.model import Graph, Node
from hermes_web.workspace import Workspace
from memory import pins, stores

BUDGET, MIN_BUDGET, MAX_BUDGET = 1200, 200, MAX_BULLETIN
OPTIONS = "hermes-web/bulletin.json"
_OPTIONS_FORMAT = 1
HEADING = "Bulletin: background from the user's saved notes, most important first. It is not a request."
NEEDS_PLUGIN = msg("The bulletin reaches Hermes through the plugin. Install or update the plugin.")
Reason = Literal["secret", "blocked", "switched_off", "archived", "outdated", "repeated", "no_room"]
REASONS: dict[Reason, Message] = {
    "secret": msg("Holds a secret"),
    "blocked": msg("Hermes would block it"),
    "switched_off": msg("Its file is switched off"),
    "archived": msg("It is in the archive"),
    "outdated": msg("Replaced, contradicted or expired"),
    "repeated": msg("Repeats another entry"),
    "no_room": msg("No room left"),
}


@dataclass(frozen=True)
class Bulletin:
    budget: int
    shelves_only: bool
    entries: Sequence[Node]
    left_out: Mapping[Reason, int]

    @property
    def text(self) -> str:
        return entries.join([HEADING, *(node.text for node in self.entries)]) if self.entries else ""

    @property
    def digest(self) -> str:
        """Hash the entries, whatever their order."""
        return _digest(self.text)

    def as_json(self) -> dict[str, object]:
        return {
            "text": self.text,
            "chars": len(self.text),
            "budget": self.budget,
            "entries": [node.id for node in self.entries],
            "left_out": dict(self.left_out),
        }


@dataclass(frozen=True)
class Published:
    text: str
    """What the plugin would give now."""
    budget: int = BUDGET
    shelves_only: bool = False

    def says(self, bulletin: Bulletin) -> bool:
        """Return whether it holds the same entries as the bulletin."""
        return _digest(self.text) == bulletin.digest


def compose(workspace: Workspace, budget: int | None = None, shelves_only: bool | None = None) -> Bulletin:
    """Choose whole entries, most important first, to fill the budget.

    An option that is not given stays as last published.
    """
    last = published(workspace) or Published("")
    budget = last.budget if budget is None else budget
    shelves_only = last.shelves_only if shelves_only is None else shelves_only
    if not MIN_BUDGET <= budget <= MAX_BULLETIN:
        raise Invalid(
            msg("Choose a budget of %(least)s to %(most)s characters.", least=MIN_BUDGET, most=MAX_BULLETIN)
        )
    graph, off = build.load(workspace), _switched_off_paths(workspace)
    nodes = [n for n in graph.nodes.values() if n.kind == "memory" and not (shelves_only and _is_loaded(n))]
    importance, mask = queries.rate_entries(workspace, nodes), workspace.redactor.for_sending()
    chosen: dict[str, Node] = {}
    left_out: Counter[Reason] = Counter()
    room = budget - len(HEADING)
    for node in sorted(nodes, key=lambda node: -importance[node.key]):
        cost = len(entries.DELIMITER) + len(node.text)
        reason = "switched_off" if node.path in off else _exclusion_reason(workspace, graph, node, mask)
        if reason:
            left_out[reason] += 1
        elif fold(node.text) in chosen:
            left_out["repeated"] += 1
        elif cost > room:
            left_out["no_room"] += 1
        else:
            chosen[fold(node.text)], room = node, room - cost
    return Bulletin(budget, shelves_only, list(chosen.values()), left_out)


def published(workspace: Workspace) -> Published | None:
    """Return the published bulletin, without the entries that no longer hold, or None."""
    if (data := workspace.ledger.read(BULLETIN)) is None:
        return None
    text = unix_newlines(data.decode("utf-8-sig", "replace"))
    given = still_true(workspace.home.path, text, _switched_off_paths(workspace))[:MAX_BULLETIN].strip()
    if stamp := STAMP.match(text):
        return Published(given, min(max(int(stamp[1]), MIN_BUDGET), MAX_BULLETIN), stamp[2] == "shelves")
    return Published(given)


def publish(
    workspace: Workspace, bulletin: Bulletin, seen: str | None = None, *, keep_current: bool | None = None
) -> Plan:
    """Plan to publish the bulletin. `seen` is the digest of the preview that the user agreed to.

    With `keep_current` it is published again whenever it would differ. `None` leaves that as it was.
    """
    if seen not in (None, bulletin.digest):
        raise Conflict(msg("Memory changed since the preview. Read the bulletin again, then publish it."))
    if not bulletin.entries:
        raise Invalid(msg("The bulletin would be empty. Add entries, or raise the budget."))
    scope = "shelves" if bulletin.shelves_only else "all"
    text = f"<!-- hermes-web bulletin 1; budget {bulletin.budget}; {scope} -->\n{bulletin.text}\n"
    edits = [Edit(BULLETIN, workspace.ledger.read(BULLETIN), text.encode())]
    if keep_current not in (None, is_kept_current(workspace)):
        data = json_files.encode_readable(_OPTIONS_FORMAT, {"keep_current": keep_current})
        edits.append(Edit(OPTIONS, workspace.ledger.read(OPTIONS), data))
    return Plan(edits, "publish-bulletin")


def withdraw(workspace: Workspace) -> Plan:
    edits = [Edit(path, workspace.ledger.read(path), None) for path in (BULLETIN, OPTIONS)]
    return Plan(edits, "withdraw-bulletin")


def is_kept_current(workspace: Workspace) -> bool:
    with suppress(*json_files.MALFORMED):
        return json_files.decode(_OPTIONS_FORMAT, workspace.ledger.read(OPTIONS))["keep_current"] is True
    return False


def refresh(workspace: Workspace) -> None:
    """Publish the bulletin again if the user asked for that and it differs. One written by hand stays."""
    data = workspace.ledger.read(BULLETIN) if is_kept_current(workspace) else None
    if data and STAMP.match(unix_newlines(data.decode("utf-8-sig", "replace"))):
        composed, given = compose(workspace), published(workspace)
        if composed.entries and given and not given.says(composed):
            save(
                workspace, replace(publish(workspace, composed), action="refresh-bulletin"), actor="bulletin"
            )


def _switched_off_paths(workspace: Workspace) -> set[str]:
    settings = config.read(workspace.home)
    return {path for path, key in stores.SWITCH_KEYS.items() if not settings.get(key, True)}


def _exclusion_reason(workspace: Workspace, graph: Graph, node: Node, mask: Mask) -> Reason | None:
    if mask(node.text) != node.text or PLACEHOLDER in node.text:
        return "secret"
    if node.path in ARCHIVES:
        return "archived"
    # Hermes does not scan what a plugin gives it, so the newest rules apply whatever the release.
    if prompt.is_placeholder(node.text) or threats.scan(node.text, version.LATEST):
        return "blocked"
    has_expired = cues.expired(node.text, datetime.now().astimezone().date())
    return "outdated" if has_expired or _is_overruled(workspace, graph, node) else None


def _is_overruled(workspace: Workspace, graph: Graph, node: Node) -> bool:
    """Return whether another entry replaces or contradicts this one, and wins.

    The user's word is final. A guess never beats a pin, nor lets a shelved entry beat a loaded one.
    """
    for other, link in graph.neighbours(node.key):
        is_replaced = link.type == "replaces" and link.target == node.key and not other.gone
        if is_replaced and link.basis == "you":
            return True
        if other.kind == "memory" and (is_replaced or link.type == "contradicts"):
            own, rival = _precedence(workspace, node), _precedence(workspace, other)
            loses = own[:2] <= rival[:2] if is_replaced else own < rival  # A replaced entry's age is no help.
            if loses:
                return True
    return False


def _precedence(workspace: Workspace, node: Node) -> tuple[bool, bool, float]:
    """Return whether the entry is pinned, whether Hermes loads it, and when it was written."""
    written = workspace.log.last_written(node.lineage)
    return (
        node.id in pins.by_entry_id(workspace),
        _is_loaded(node),
        written.time.timestamp() if written else 0,
    )


def _is_loaded(node: Node) -> bool:
    return node.kind == "memory" and node.path in stores.LIMIT_KEYS


def _digest(text: str) -> str:
    return hashlib.sha256(entries.join(sorted(entries.split(text))).encode()).hexdigest()[:16]
