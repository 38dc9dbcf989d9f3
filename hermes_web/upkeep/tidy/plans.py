"""Plans that free room in memory: applying suggestions, compacting, pruning, shelves and new skills."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from hermes_web.errors import Invalid
from hermes_web.hermes import entries as hermes
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import Message, msg, msg_n
from hermes_web.setup import overflow
from hermes_web.text import cues, merging, secrets
from hermes_web.text.encoding import BOM
from hermes_web.upkeep.tidy import alike, refused, rules
from hermes_web.upkeep.tidy.dismissals import not_suggested, plan_dismissal
from hermes_web.upkeep.tidy.suggestions import Step, Suggestion
from hermes_web.upkeep.tidy.survey import Item, Survey, take_survey
from hermes_web.workspace import Finding, Workspace
from memory import queries, service, stores
from memory.format import decode, encode, not_utf8
from memory.queries import NEARLY_FULL, MemoryFile
from memory.stores import Store
from skills import layout
from skills import service as skills
from skills.service import suggest_name

AGGRESSIVE_PERCENT = 60


@dataclass(frozen=True)
class Pruning:
    """What moving a file's least important entries to a shelf would do."""

    file: MemoryFile
    target: int
    """Per cent."""
    pruned: Sequence[Item]
    retained: Sequence[Item]
    plan: Plan
    to: Store
    """The overflow shelf while overflow is on, else the archive."""
    tied: Sequence[Item] = ()
    """Entries of equal importance, not all of which must go. The user chooses among them."""
    is_overruled: bool = False
    """The user keeps some entries that would have gone."""
    retired_to: Store | None = None
    """Where outdated entries go instead, if that is another shelf. It is never recalled."""

    @property
    def certain(self) -> list[Item]:
        """Return the entries that go whatever the user chooses."""
        return [item for item in self.pruned if item not in self.tied]

    @property
    def by_shelf(self) -> dict[Store, list[Item]]:
        """Return the pruned entries under the shelf that each goes to."""
        shelves: dict[Store, list[Item]] = {}
        for item in self.pruned:
            shelves.setdefault((self.retired_to or self.to) if item.is_outdated else self.to, []).append(item)
        return shelves

    @property
    def undecided(self) -> list[Item]:
        """Return the tied entries that are left, while the file is still over its target."""
        return [item for item in self.tied if item not in self.pruned] if self.percent >= self.target else []

    @property
    def chars(self) -> int:
        return hermes.size(item.text for item in self.retained)

    @property
    def percent(self) -> int:
        return self.chars * 100 // (self.file.store.limit or 1)

    @property
    def shown(self) -> tuple[str, list[str], list[str]]:
        """Return what a confirmation stands for: where entries go, which, and those to choose from."""
        return (
            self.to.path,
            sorted(f"{item.id} {item.is_outdated}" for item in self.certain),
            sorted(item.id for item in self.tied),
        )

    @property
    def warnings(self) -> list[Finding]:
        return list(self._warnings())

    @property
    def outcome(self) -> Message:
        values = {"file": self.file.store.file_name, "before": self.file.percent}
        if not self.pruned and self.tied:
            return msg("%(file)s is %(before)s%% full.", **values)
        if not self.pruned:
            return msg("%(file)s is %(before)s%% full. No entry needs to move.", **values)
        return msg("%(file)s goes from %(before)s%% to %(after)s%% full.", after=self.percent, **values)

    @property
    def question(self) -> Message:
        if self.retired_to in self.by_shelf:
            return msg("Move these entries to the shelves named above?")
        if self.to == overflow.SHELF:
            return msg_n(
                "Move %(count)s entry to the overflow shelf, to be recalled when relevant?",
                "Move %(count)s entries to the overflow shelf, to be recalled when relevant?",
                len(self.pruned),
            )
        return msg_n(
            "Move %(count)s entry to the archive, where the agent will not see it?",
            "Move %(count)s entries to the archive, where the agent will not see them?",
            len(self.pruned),
        )

    def as_json(self) -> dict[str, object]:
        return {
            "pruned": len(self.pruned),
            "retained": len(self.retained),
            "entries": [item.id for item in self.pruned],
            "tied": [item.id for item in self.undecided],
            "outdated": [item.id for item in self.pruned if item.is_outdated],
            "to": self.to.name,
            "chars": self.chars,
            "warnings": [warning.as_json() for warning in self.warnings],
        }

    def _warnings(self) -> Iterator[Finding]:
        name, path = self.file.store.file_name, self.file.store.path
        if self.retired_to and (retired := sum(item.is_outdated for item in (*self.pruned, *self.tied))):
            message = msg_n(
                "%(count)s of these is out of date, so it goes to %(file)s, which is never recalled.",
                "%(count)s of these are out of date, so they go to %(file)s, which is never recalled.",
                retired,
                file=self.retired_to.file_name,
            )
            yield Finding("warning", "outdated", message, path)
        if vital := sum(cues.is_vital(item.text) for item in self.pruned):
            message = msg_n(
                "%(count)s of these reads as a rule or a matter of health. Pin an entry to keep it.",
                "%(count)s of these read as rules or matters of health. Pin an entry to keep it.",
                vital,
            )
            yield Finding("warning", "vital", message, path)
        if self.undecided:
            message = msg(
                "Entries of equal importance cannot be ranked, so choose which of them go. "
                "Characters still to free to get under %(target)s%%: %(chars)s.",
                chars=f"{self.chars - (self.target * (self.file.store.limit or 0) - 1) // 100:,}",
                target=self.target,
            )
            yield Finding("warning", "tied", message, path)
        elif self.retained and self.percent >= self.target and not self.is_overruled:
            message = msg(
                "Pinned entries keep %(file)s at %(percent)s%%. Unpin or shorten some to go lower.",
                file=name,
                percent=self.percent,
            )
            yield Finding("warning", "target_missed", message, path)
        if self.pruned and any(p.code in ("one_entry", "glued_delimiter") for p in self.file.problems):
            message = msg(
                "%(file)s has several facts run together as one entry. Repair it to move them one by one.",
                file=name,
            )
            yield Finding("warning", "run_together", message, path)


def tidy(survey: Survey, suggestions: Sequence[Suggestion], chosen: Sequence[str]) -> Plan:
    """Plan the chosen options, given by id, as one change."""
    options = {option.id: option for suggestion in suggestions for option in suggestion.options}
    if not chosen:
        raise Invalid(msg("Nothing is ticked. Tick what should go, then apply."))
    if missing := [key for key in chosen if key not in options]:
        raise not_suggested(missing[0])
    return _plan_steps(survey, (step for key in chosen for step in options[key].steps), "tidy")


def find_rewritable(survey: Survey, wanted: str, shown: Sequence[str] | None = None) -> Suggestion:
    """Return this open suggestion, if it takes a new wording and still has the `shown` entries."""
    for found in rules.find_suggestions(survey).open:
        is_as_shown = shown is None or set(shown) == {item.id for item in found.items}
        if found.id == wanted and found.draft and is_as_shown:
            return found
    raise not_suggested(wanted)


def rewrite(survey: Survey, suggestion: Suggestion, text: str) -> tuple[Plan, list[Finding]]:
    """Plan one entry in place of a suggestion's entries, and warn of each detail that a merge drops."""
    text = service.clean_entry(text)
    # The one that stays keeps its pin and its history. A fact about the user stays in USER.md.
    kept, *others = sorted(
        suggestion.items,
        key=lambda item: (not item.pinned, item.store.path != stores.USER, item.text != text),
    )
    if not others and text == kept.text:
        raise Invalid(msg("The text is unchanged. Edit it first, or choose “Still true”."))
    plan = _plan_steps(survey, [Step(kept, text=text), *map(Step, others)], "tidy" if others else "edit")
    dropped = merging.dropped_details([item.text for item in suggestion.items], text) if others else []
    messages = [msg("The merged text drops “%(detail)s”.", detail=detail) for detail in dropped]
    return plan, [Finding("warning", "dropped_detail", message, kept.store.path) for message in messages]


def dismiss(workspace: Workspace, wanted: str) -> Plan:
    """Plan to dismiss a suggestion or a refused write, which must exist."""
    found = rules.find_suggestions(take_survey(workspace))
    is_suggested = any(suggestion.id == wanted for suggestion in (*found.open, *found.dismissed))
    if not is_suggested and all(write.id != wanted for write in refused.find(workspace)):
        raise not_suggested(wanted)
    return plan_dismissal(workspace, wanted)


def compact(survey: Survey, only: Store | None = None) -> Plan:
    """Drop the copies of entries that stay, and the exact repeats that Hermes already skips."""
    files = [file for file in survey.files if only in (None, file.store)]
    if only and only.is_shelf:
        raise _shelf_has_no_limit(only)
    if unreadable := [file for file in files if not file.readable]:
        raise not_utf8(unreadable[0].store.path)
    pairs = rules.find_suggestions(survey, [partial(alike.suggest_for_pairs, by_meaning=False)]).open
    options = (option for found in pairs for option in found.options if option.lossless)
    steps = [step for option in options for step in option.steps if only in (None, step.item.store)]
    plan = _plan_steps(survey, steps, "compact")
    repeats = [
        Edit(file.store.path, file.data, encode([entry.text for entry in file.entries]))
        for file in files
        if len(hermes.split((file.data or b"").decode())) > len(file.entries)
        and all(edit.path != file.store.path for edit in plan.edits)
    ]
    return replace(plan, edits=[*plan.edits, *repeats])


def prune(
    survey: Survey,
    store: Store,
    *,
    aggressive: bool = False,
    chosen: Sequence[str] = (),
    kept: Sequence[str] = (),
) -> Pruning:
    """Pick outdated entries, then the least important. Rules go last, and pinned entries never.

    An entry's place in the file says nothing of its worth, so pruning stops at a tie. `chosen` are the
    tied entries that the user gives up, each by its id or some of its words. `kept` stay, and nothing
    goes in their place, so that no entry moves unseen.
    """
    if store.limit is None:
        raise _shelf_has_no_limit(store)
    file, target = survey.file(store.path), AGGRESSIVE_PERCENT if aggressive else NEARLY_FULL
    if not file.readable:
        raise not_utf8(store.path)
    items = [item for item in survey.items if item.store.path == store.path]
    excess = file.chars - (target * store.limit - 1) // 100 if store.limit > 0 else 0
    pruned, tied = _least_important([item for item in items if not item.pinned], excess)
    texts = {queries.match(store, [item.text for item in items], wanted) for wanted in chosen}
    if texts - {item.text for item in (*pruned, *tied)}:
        raise Invalid(msg("Only an entry that cannot be ranked can be chosen here. Look at the list again."))
    pruned += [item for item in tied if item.text in texts]
    staying = {queries.match(store, [item.text for item in items], wanted) for wanted in kept}
    pruned, workspace = [item for item in pruned if item.text not in staying], survey.workspace
    to = overflow.SHELF if overflow.is_on(workspace) else stores.find(workspace.home, stores.ARCHIVE)
    retired_to = rules.retirement_shelf(workspace)
    steps = [Step(item, retired_to if item.is_outdated else to) for item in pruned]
    plan, leaving = _plan_steps(survey, steps, "prune"), {item.id for item in pruned}
    retained = [item for item in items if item.id not in leaving]
    return Pruning(
        file,
        target,
        pruned,
        retained,
        plan,
        to,
        tied,
        bool(staying),
        None if retired_to == to else retired_to,
    )


def _least_important(items: Sequence[Item], excess: int) -> tuple[list[Item], list[Item]]:
    """Return the entries that must go to free `excess` characters, and the tie at which that stops."""

    def rank(item: Item) -> tuple[int, int, str]:
        if item.is_outdated:  # These all deserve to go, so they never tie.
            return -1, item.importance.score, item.id
        return cues.is_vital(item.text), item.importance.score, ""

    pruned: list[Item] = []
    for _, group in groupby(sorted(items, key=rank), key=rank):
        if excess <= 0:
            break
        equals = list(group)
        costs = [item.cost for item in equals]
        if sum(costs) - min(costs) >= excess:  # One of them could stay.
            return pruned, equals
        pruned += equals
        excess -= sum(costs)
    return pruned, []


def create_shelf(workspace: Workspace, name: str) -> Plan:
    """Plan an empty shelf. Its entries are edited and moved like any others."""
    return Plan([Edit(stores.new_shelf(workspace.home, name).path, None, b"")], "new-shelf")


def remove_shelf(workspace: Workspace, store: Store) -> Plan:
    """Plan to remove a shelf, which must be empty."""
    if not store.is_shelf:
        raise Invalid(msg("%(file)s is not a shelf. Hermes loads it, so it stays.", file=store.file_name))
    data = workspace.ledger.read(store.path)
    if data and data.strip():
        raise Invalid(msg("%(file)s is not empty. Move or delete its entries first.", file=store.file_name))
    return Plan([Edit(store.path, data, None)], "remove-shelf")


def default_skill_description(text: str) -> str:
    """Return the entry's opening words, masked: Hermes lists them in every prompt."""
    opening = re.split(r"\n|[:.!](?:\s|$)|[：。！]", secrets.mask(text).lstrip("#-*:. \n"))[0]
    return textwrap.wrap(opening or "Steps", layout.INDEX_CHARS)[0]


def default_skill_name(text: str) -> str:
    fallback = f"steps-{queries.entry_id('', secrets.mask(text))[:4]}"
    return suggest_name(default_skill_description(text)) or fallback


def convert_to_skill(
    workspace: Workspace, store: Store, wanted: str, name: str = "", description: str = "", category: str = ""
) -> Plan:
    """Plan a skill with the entry's text, word for word, and remove the entry in the same change."""
    base, entries = service.read_for_edit(workspace, store)
    text = queries.match(store, entries, wanted)
    name = name.strip() or default_skill_name(text)
    content = skills.from_template(name, description.strip() or default_skill_description(text), f"{text}\n")
    created = skills.create(workspace, name, content, category)
    entries.remove(text)
    return Plan([*created.edits, *service.edits_to(store, base, entries)], "to-skill")


def _plan_steps(survey: Survey, steps: Iterable[Step], action: str) -> Plan:
    """Build the plan on the files as surveyed, so that the ledger merges in what the agent wrote since."""
    ordered = _one_step_per_entry(steps)
    opened = {file.store: (file.data, decode(file.data) or []) for file in survey.files if file.readable}
    # Destinations come first, so that an entry is never in neither file.
    touched = dict.fromkeys([*(s.to for s in ordered if s.to), *(s.item.store for s in ordered)])
    files = {store: opened.get(store) or service.read_for_edit(survey.workspace, store) for store in touched}
    rewordings = {}
    for step in ordered:
        old, (_, entries) = step.item.text, files[step.item.store]
        new = service.clean_entry(step.text) if step.text else old.lstrip(BOM)
        at = entries.index(old)
        entries[at : at + 1] = [new] if step.text and not step.to else []
        if step.to:
            files[step.to][1].append(new)
        if new != old:
            rewordings[new] = old
    edits = [edit for store, file in files.items() for edit in service.edits_to(store, *file)]
    return Plan(edits, action, rewordings=rewordings)


def _shelf_has_no_limit(store: Store) -> Invalid:
    return Invalid(msg("%(file)s is a shelf, and has no limit. Choose memory or user.", file=store.file_name))


def _one_step_per_entry(steps: Iterable[Step]) -> list[Step]:
    """Drop repeated steps, and refuse two different ones for the same entry."""
    chosen: dict[str, Step] = {}
    for step in steps:
        if chosen.setdefault(step.item.id, step) != step:
            raise Invalid(msg("Two of your choices do different things to the same entry. Keep one of them."))
    return list(chosen.values())
