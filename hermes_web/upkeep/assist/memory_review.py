"""Asking the model for shorter wordings, importance scores, and verdicts on pairs that look alike."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from hermes_web.errors import Invalid
from hermes_web.llm.question import NUMBER, TEXT, Answer, Question, list_of, object_of, one_of
from hermes_web.message import msg
from hermes_web.text import pairs
from hermes_web.upkeep.assist import vetting
from hermes_web.upkeep.assist.tasks import Asker, Task
from hermes_web.upkeep.tidy import rules
from hermes_web.upkeep.tidy.rules import Opinion
from hermes_web.upkeep.tidy.survey import Item, Survey

MAX_ENTRIES = 60
MAX_PAIRS = 20
_PER_QUESTION = 20
_KEEP = "Keep to the language of the text, and keep every number, name, path and negation exactly."
_ENTRIES = Question(
    "These numbered entries are an agent's memory, which is short of room. For each, rate its importance "
    "for future conversations from 0 to 100, and give a shorter wording with the same meaning, or an empty "
    f"one if it cannot be shortened. {_KEEP} Confidence runs from 0 to 100.",
    "",
    object_of(
        entries=list_of(
            object_of(number=NUMBER, importance=NUMBER, shorter=TEXT, confidence=NUMBER), _PER_QUESTION
        )
    ),
)
PAIRS = Question(
    "Each numbered pair holds two entries of an agent's memory. Judge each: duplicate if they state the "
    "same fact, contradiction if both cannot hold now, related if they differ but share a subject, else "
    "unrelated. For a duplicate or related pair, give one merged entry that loses nothing; otherwise leave "
    f"it empty. {_KEEP} Confidence runs from 0 to 100.",
    "",
    object_of(
        pairs=list_of(
            object_of(number=NUMBER, verdict=one_of(*rules.VERDICTS), merged=TEXT, confidence=NUMBER),
            MAX_PAIRS,
        )
    ),
)
_Group = Sequence[Item]


class _Batch(NamedTuple):
    question: Question
    groups: Sequence[_Group]


def prepare(asker: Asker, survey: Survey) -> Task[Counter[str]]:
    """Prepare a task that stores the model's opinions and returns what it left out.

    An entry with a secret is not sent at all.
    """
    sendable = {
        item.id for item in survey.items if asker.mask(item.text) == item.text and not item.entry.hidden
    }
    singles = [
        [item]
        for item in sorted(survey.items, key=lambda item: -item.cost)
        if item.id in sendable and not item.pinned
    ]
    alike = [
        found.items
        for found in rules.find_suggestions(survey).open
        if len(found.items) == 2 and {item.id for item in found.items} <= sendable
        if not any(option.lossless for option in found.options)
    ]
    batches = [
        *_batches(asker, _ENTRIES, singles[:MAX_ENTRIES]),
        *_batches(asker, PAIRS, alike[:MAX_PAIRS]),
    ]
    if not batches:
        raise Invalid(
            msg("There is no entry to ask about. Pinned entries and those with a secret are left out.")
        )

    def conclude(answers: Sequence[Answer]) -> Counter[str]:
        left_out: Counter[str] = Counter()
        found = [
            o
            for batch, answer in zip(batches, answers, strict=True)
            for o in _read_opinions(batch, answer, left_out)
        ]
        rules.save_opinions(asker.workspace, found)
        return left_out + Counter(unsure=sum(opinion.confidence < asker.threshold for opinion in found))

    sent, total = sum(len(batch.groups) for batch in batches), len(singles) + len(alike)
    note = msg(
        "%(sent)s of %(total)s entries and pairs are sent, the longest entries first.", sent=sent, total=total
    )
    return Task(asker, [batch.question for batch in batches], conclude, [note] if sent < total else [])


def format_group(number: int, texts: Sequence[str]) -> str:
    return f"[{number}] " + "\n    versus: ".join(texts) + "\n\n"


def _batches(asker: Asker, question: Question, groups: Sequence[_Group]) -> list[_Batch]:
    """Spread the groups over as many questions as the size budget needs."""

    def size(group: _Group) -> int:
        return len(format_group(_PER_QUESTION, [item.text for item in group]))

    room, filled = asker.room(question), list[list[_Group]]()
    for group in (group for group in groups if size(group) <= room):
        if not filled or len(filled[-1]) == _PER_QUESTION or sum(map(size, filled[-1])) + size(group) > room:
            filled.append([])
        filled[-1].append(group)
    return [_Batch(replace(question, material=_material(batch)), batch) for batch in filled]


def _material(groups: Sequence[_Group]) -> str:
    return "".join(
        format_group(number, [item.text for item in group]) for number, group in enumerate(groups, 1)
    )


def _read_opinions(batch: _Batch, answer: Answer, left_out: Counter[str]) -> Iterator[Opinion]:
    waiting = dict(enumerate(batch.groups, 1))
    for reply in answer.records("pairs" if len(batch.groups[0]) == 2 else "entries"):
        group, confidence = waiting.pop(reply.number("number") or 0, None), reply.percent("confidence")
        if group is None or confidence is None:
            left_out["invalid"] += 1
        elif len(group) == 2:
            yield from _pair_opinions(group, reply, confidence, left_out)
        else:
            yield from _entry_opinions(group[0], reply, confidence, left_out)


def _entry_opinions(item: Item, reply: Answer, confidence: int, left_out: Counter[str]) -> Iterator[Opinion]:
    if (score := reply.percent("importance")) is not None:
        yield Opinion("score", [item.id], confidence, score=score)
    if (text := reply.text("shorter")) and text != item.text:
        if objection := vetting.objection_to_rewording(text, item.text):
            left_out[objection] += 1
        else:
            yield Opinion("shorter", [item.id], confidence, text)


def _pair_opinions(both: _Group, reply: Answer, confidence: int, left_out: Counter[str]) -> Iterator[Opinion]:
    if (verdict := reply.text("verdict")) not in rules.VERDICTS:
        left_out["invalid"] += 1
        return
    texts = [item.text for item in both]
    merged = reply.text("merged") if verdict in ("duplicate", "related") else ""
    # Of "use it" and "do not use it", either alone would pass for a merge.
    is_opposed = pairs.compare(pairs.read(texts[0]), pairs.read(texts[1])) is pairs.Relation.NEGATED
    if merged and (objection := "lossy" if is_opposed else vetting.objection_to_rewording(merged, *texts)):
        left_out[objection] += 1
        merged = ""
    yield Opinion("pair", [item.id for item in both], confidence, merged, verdict=verdict)
