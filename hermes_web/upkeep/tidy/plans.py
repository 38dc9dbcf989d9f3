"""Turning what was chosen into one change."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from hermes_web.errors import Invalid
from hermes_web.hermes import entries as hermes
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import msg
from hermes_web.text.encoding import BOM
from hermes_web.upkeep.tidy import dismissals, paired, refused, suggest
from hermes_web.upkeep.tidy.suggestion import Step, Suggestion
from hermes_web.upkeep.tidy.survey import Survey, take
from hermes_web.workspace import Workspace
from memory import service
from memory.format import decode, encode, not_utf8
from memory.stores import Store


def tidy(survey: Survey, suggestions: Sequence[Suggestion], chosen: Sequence[str]) -> Plan:
    """`chosen` are ids of options."""
    options = {option.id: option for suggestion in suggestions for option in suggestion.options}
    if not chosen:
        raise Invalid(msg("Nothing is ticked. Tick what should go, then apply."))
    if missing := [key for key in chosen if key not in options]:
        raise dismissals.outdated(missing[0])
    return of_steps(survey, (step for key in chosen for step in options[key].steps), "tidy")


def dismiss(workspace: Workspace, wanted: str) -> Plan:
    """`wanted` is the id of a suggestion or of a refused write."""
    found = suggest.find(take(workspace))
    is_suggested = any(suggestion.id == wanted for suggestion in (*found.open, *found.dismissed))
    if not is_suggested and all(write.id != wanted for write in refused.find(workspace)):
        raise dismissals.outdated(wanted)
    return dismissals.dismiss(workspace, wanted)


def compact(survey: Survey, only: Store | None = None) -> Plan:
    """Drop the copies of entries that stay, and the exact repeats that Hermes already skips."""
    files = [file for file in survey.files if only in (None, file.store)]
    if only and only.is_shelf:
        raise no_limit(only)
    if unreadable := [file for file in files if not file.readable]:
        raise not_utf8(unreadable[0].store.path)
    pairs = suggest.find(survey, [partial(paired.propose, by_meaning=False)]).open
    options = (option for found in pairs for option in found.options if option.lossless)
    steps = [step for option in options for step in option.steps if only in (None, step.item.store)]
    plan = of_steps(survey, steps, "compact")
    repeats = [
        Edit(file.store.path, file.data, encode([entry.text for entry in file.entries]))
        for file in files
        if len(hermes.split((file.data or b"").decode())) > len(file.entries)
        and all(edit.path != file.store.path for edit in plan.edits)
    ]
    return replace(plan, edits=[*plan.edits, *repeats])


def of_steps(survey: Survey, steps: Iterable[Step], action: str) -> Plan:
    """Built on the files as surveyed, so the ledger merges in whatever the agent wrote since."""
    ordered = _one_for_each_entry(steps)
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


def no_limit(store: Store) -> Invalid:
    return Invalid(msg("%(file)s is a shelf, and has no limit. Choose memory or user.", file=store.file_name))


def _one_for_each_entry(steps: Iterable[Step]) -> list[Step]:
    chosen: dict[str, Step] = {}
    for step in steps:
        if chosen.setdefault(step.item.id, step) != step:
            raise Invalid(msg("Two of your choices do different things to the same entry. Keep one of them."))
    return list(chosen.values())
