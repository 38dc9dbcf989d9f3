"""Suggestions for entries that are alike: those that say the same as one group, and conflicts as pairs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from hermes_web.errors import Refusal
from hermes_web.hermes import config
from hermes_web.message import msg
from hermes_web.recall import embeddings
from hermes_web.text import merging, pairs
from hermes_web.text.pairs import Relation, Vector
from hermes_web.upkeep.tidy import dismissals
from hermes_web.upkeep.tidy.suggestions import Option, Step, Suggestion, editable
from hermes_web.upkeep.tidy.survey import Item, Survey
from memory import stores
from memory.stores import Store

Links = Mapping[tuple[int, int], Relation]
"""How entries relate, by their positions."""

_MAX_PAIRS_PER_ENTRY = 3
"""Twenty entries made from one pattern would otherwise give 190 pairs."""
_PAIR_REASONS = {
    Relation.IDENTICAL: msg("These are the same, apart from script, spacing or a full stop."),
    Relation.REPEATS: msg("One of these seems to say nothing that the other does not."),
    Relation.VALUES: msg("These are alike but give different numbers or days. Both may be true."),
    Relation.NEGATED: msg("These are alike, but one of them says no."),
    Relation.CHANGED: msg("One of these tells of a change, and may replace the other."),
    Relation.ANSWERS: msg("These give different answers to the same question."),
    Relation.SIMILAR: msg("These are much alike. Check whether they state the same fact."),
}


def suggest_for_pairs(survey: Survey, *, by_meaning: bool = True) -> Iterator[Suggestion]:
    """Suggest duplicates, conflicts and look-alikes.

    Without the model for search by meaning, only wording is compared.
    """
    items, archive = _loaded_items(survey), stores.find(survey.workspace.home, stores.ARCHIVE)
    found = pairs.find([item.text for item in items], _vectors(survey, items) if by_meaning else None)
    hidden, spare = dismissals.dismissed_ids(survey.workspace), set[int]()
    links: dict[tuple[int, int], Relation] = {}
    shown: Counter[int] = Counter()
    for i, j, relation in sorted(found, key=lambda pair: list(Relation).index(pair[2])):
        if {i, j} & spare or items[j].pinned:
            continue
        if relation is Relation.IDENTICAL:
            spare.add(j)
        pair = _suggest_for_group(survey, items, {(i, j): relation}, archive)
        if relation.kind != "conflict" and pair.id not in hidden:
            links[i, j] = relation
        elif max(shown[i], shown[j]) < _MAX_PAIRS_PER_ENTRY:
            shown.update((i, j))
            yield pair
    for group in _group_links(links):
        yield _suggest_for_group(survey, items, group, archive)


def _group_links(links: Links) -> list[Links]:
    """Gather the entries that say the same. Being like something that is like a third is not enough.

    So two groups join only if half of the pairs between them are linked. A copy goes with its original.
    """
    copies = {j: i for (i, j), relation in links.items() if relation is Relation.IDENTICAL}
    groups = {at: frozenset([at]) for pair in links for at in pair if at not in copies}
    for i, j in links:
        if i in groups and j in groups and groups[i] is not groups[j]:
            between = [(min(a, b), max(a, b)) for a in groups[i] for b in groups[j]]
            if 2 * sum(pair in links for pair in between) >= len(between):
                joined = groups[i] | groups[j]
                groups.update(dict.fromkeys(joined, joined))
    found: dict[frozenset[int] | None, dict[tuple[int, int], Relation]] = defaultdict(dict)
    for (i, j), relation in links.items():
        if (group := groups.get(copies.get(i, i))) == groups.get(copies.get(j, j)):
            found[group][i, j] = relation
    return list(found.values())


def _suggest_for_group(survey: Survey, items: Sequence[Item], links: Links, archive: Store) -> Suggestion:
    """Make one suggestion of linked entries. It is named after the weakest link."""
    relation = max(links.values(), key=list(Relation).index)
    members = [items[at] for at in sorted({at for pair in links for at in pair})]
    copies = [items[j] for (_, j), found in links.items() if found is Relation.IDENTICAL]
    options = [Option(msg("Remove this copy"), [Step(item)], lossless=True) for item in copies]
    if relation is Relation.IDENTICAL:
        return Suggestion("duplicate", _PAIR_REASONS[relation], members, options)
    members, label = _sort_by_expendability(survey, members, relation), msg("Move this one to the archive")
    options += [Option(label, [Step(item, archive)]) for item in members if item not in copies]
    can_merge = relation.kind != "conflict" and sum(item.pinned for item in members) < 2
    draft = editable(merging.draft([item.text for item in members]), members) if can_merge else ""
    return Suggestion(relation.kind, _PAIR_REASONS[relation], members, options, draft)


def _vectors(survey: Survey, items: Sequence[Item]) -> Sequence[Vector] | None:
    if not embeddings.model_problem(survey.workspace):
        with suppress(Refusal):  # A broken model must not keep anyone from tidying. A search reports it.
            return embeddings.entry_vectors(survey.workspace, [item.entry for item in items])
    return None


def _loaded_items(survey: Survey) -> list[Item]:
    """Return the entries that reach the agent, the best to keep first. No other can stand in for its twin."""
    settings = config.read(survey.workspace.home)
    items = [
        item
        for item in survey.items
        if not item.entry.hidden and settings.get(stores.SWITCH_KEYS[item.store.path], True)
    ]
    return sorted(items, key=lambda item: (not item.pinned, item.store.path != stores.USER))


def _sort_by_expendability(survey: Survey, both: list[Item], relation: Relation) -> list[Item]:
    """Put first the entry that is likelier to go: the shorter of two that repeat, else the older."""
    if relation is Relation.REPEATS:
        return sorted(both, key=lambda item: item.cost)
    return sorted(both, key=lambda item: item.written.time if item.written else survey.now)
