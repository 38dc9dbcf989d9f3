"""Links guessed from the words that two texts share."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache

from hermes_web.text import pairs, words
from hermes_web.text.fold import fold
from hermes_web.text.pairs import Features, Relation
from hermes_web.upkeep.graph.model import Link, Node

_PER_NODE = 3
_RARE = 8
"""A word in more texts than this says nothing about any two of them. It also keeps the work linear."""
_ENOUGH = 2.0
_NEED = re.compile(
    r"(?:(?<!not )(?<!n't )(?<!longer )\b(?:depends? on|rel(?:y|ies) on)"
    r"|(?<![不再])(?:依赖|取决于))([^,.;。\n]+)"
)


def links(entries: Mapping[str, Node], skills: Mapping[str, str]) -> Iterator[Link]:
    """Both by key. Of a skill, its name and description are compared, and only with entries."""
    texts = {**skills, **{key: node.text for key, node in entries.items()}}
    topics = {key: _topics(text) for key, text in texts.items()}
    holders = defaultdict(list)
    for key, held in topics.items():
        for word in held:
            holders[word].append(key)
    readings = {key: pairs.read(node.text) for key, node in entries.items()}
    for key, node in entries.items():
        for other, worth in _sharing(key, topics[key], holders)[:_PER_NODE]:
            if other in readings and (link := _judged(key, other, readings)):
                yield link
            elif worth >= _ENOUGH:
                yield Link(key, "relates_to", other, "wording")
        for need in _NEED.findall(fold(node.text)):
            wanted = _topics(need)
            best = _sharing(key, wanted, holders)[:2]
            is_clear = len(best) == 1 or (len(best) == 2 and best[0][1] > best[1][1])
            if is_clear and best[0][1] >= 0.6 * sum(map(words.weight, wanted)):
                yield Link(key, "depends_on", best[0][0], "wording")


def _topics(text: str) -> set[str]:
    return words.topics(text) - _idle_words()


@cache
def _idle_words() -> set[str]:
    return words.topics(" ".join([*words.ENGLISH, *words.CHINESE]))


def _sharing(key: str, topics: set[str], holders: Mapping[str, list[str]]) -> list[tuple[str, float]]:
    """The other texts with any of these words, those with most first."""
    shared: dict[str, float] = defaultdict(float)
    for word in sorted(topics):
        held = holders.get(word, [])
        for other in held if len(held) <= _RARE else ():
            shared[other] += words.weight(word)
    shared.pop(key, None)
    return sorted(shared.items(), key=lambda item: -item[1])


def _judged(key: str, other: str, readings: Mapping[str, Features]) -> Link | None:
    relation = pairs.compare(readings[key], readings[other])
    if relation is Relation.CHANGED:
        new, old = (key, other) if readings[key].changed else (other, key)
        return Link(new, "replaces", old, "wording")
    if relation:
        return Link(key, "contradicts" if relation.kind == "conflict" else "relates_to", other, "wording")
    return None
