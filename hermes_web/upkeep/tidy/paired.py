"""Suggestions about two entries: duplicates, conflicts and look-alikes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from hermes_web.errors import Refusal
from hermes_web.hermes import config
from hermes_web.message import msg
from hermes_web.recall import embeddings
from hermes_web.text import pairs
from hermes_web.text.pairs import Relation, Vector
from hermes_web.upkeep.tidy.suggestion import Option, Step, Suggestion
from hermes_web.upkeep.tidy.survey import Item, Survey
from memory import stores

_PER_ENTRY = 3
"""Twenty entries made from one pattern would otherwise give 190 pairs."""
_REASONS = {
    Relation.IDENTICAL: msg("These are the same, apart from script, spacing or a full stop."),
    Relation.REPEATS: msg("One of these seems to say nothing that the other does not."),
    Relation.VALUES: msg("These are alike but give different numbers or days. Both may be true."),
    Relation.NEGATED: msg("These are alike, but one of them says no."),
    Relation.CHANGED: msg("One of these tells of a change, and may replace the other."),
    Relation.ANSWERS: msg("These give different answers to the same question."),
    Relation.SIMILAR: msg("These are much alike. Check whether they state the same fact."),
}


def propose(survey: Survey, *, by_meaning: bool = True) -> Iterator[Suggestion]:
    """Without the model for search by meaning, only wording is compared."""
    items, archive = _given(survey), stores.find(survey.workspace.home, stores.ARCHIVE)
    found = pairs.find([item.text for item in items], _vectors(survey, items) if by_meaning else None)
    spare: set[str] = set()
    shown: list[str] = []
    for i, j, relation in sorted(found, key=lambda pair: list(Relation).index(pair[2])):
        kept, other = items[i], items[j]
        if {kept.id, other.id} & spare or other.pinned:
            continue
        if relation is Relation.IDENTICAL:
            spare.add(other.id)
            option = Option(msg("Remove this copy"), [Step(other)], lossless=True)
            yield Suggestion("duplicate", _REASONS[relation], [kept, other], [option])
        elif max(shown.count(kept.id), shown.count(other.id)) < _PER_ENTRY:
            shown += [kept.id, other.id]
            both = _likelier_to_go_first(survey, [kept, other], relation)
            label = msg("Move this one to the archive")
            options = [Option(label, [Step(item, archive)]) for item in both if not item.pinned]
            yield Suggestion(relation.kind, _REASONS[relation], both, options)


def _vectors(survey: Survey, items: Sequence[Item]) -> Sequence[Vector] | None:
    if not embeddings.model_problem(survey.workspace):
        with suppress(Refusal):  # A broken model must not keep anyone from tidying. A search reports it.
            return embeddings.entry_vectors(survey.workspace, [item.entry for item in items])
    return None


def _given(survey: Survey) -> list[Item]:
    """The entries that reach the agent, since no other can stand in for its twin. The best to keep first."""
    settings = config.read(survey.workspace.home)
    items = [
        item
        for item in survey.items
        if not item.entry.hidden and settings.get(stores.SWITCH_KEYS[item.store.path], True)
    ]
    return sorted(items, key=lambda item: (not item.pinned, item.store.path != stores.USER))


def _likelier_to_go_first(survey: Survey, both: list[Item], relation: Relation) -> list[Item]:
    if relation is Relation.REPEATS:
        return sorted(both, key=lambda item: item.cost)
    return sorted(both, key=lambda item: item.written.time if item.written else survey.now)
