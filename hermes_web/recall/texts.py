"""The texts that get vectors, and how they are split into passages that the model reads whole.

They are entries, skills, and what the user and the agent said, without tools, subagents or cron jobs. Each is
read anew from its file or from state.db, since no text is stored with the vectors.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, starmap
from urllib.parse import quote

from hermes_web.errors import Refusal
from hermes_web.history.formats import as_text
from hermes_web.llm.vectors import VectorIndex
from hermes_web.recall.search import Hit, entry_hit
from hermes_web.text import secrets
from hermes_web.text.query import All, Query, mark, masked_part
from hermes_web.workspace import Workspace
from memory import queries
from memory.stores import Store
from sessions import index_update, messages, search_index, state_db
from sessions.messages import ChatMessage
from sessions.search import Matches
from skills import files, header, library
from skills.skill import Skill

_PASSAGE_BYTES = 400
"""In UTF-8. That is about 100 of the model's 128 tokens, in English and in Chinese alike."""
_CODE_BLOCK = re.compile(r"^ {0,3}```.*?(?:^ {0,3}```|\Z)", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[。！？；])|(?<=[.!?;])(?=\s)|(?=\n)")
_READ_PER_PASSAGE = 2000

_WHEN = re.compile(
    r"^#{1,4} *(?:when to use|use when|trigger"
    r"|何[时時]使用|使用[时時][机機]|[适適]用[场場]景|[触觸][发發]).*\n"
    r"((?:(?!#).*\n?)*)",
    re.IGNORECASE | re.MULTILINE,
)
_NOT_FOR = re.compile(r"^\W*(?:(?:do not|don't|when not to) use|not for|skip|不[要适適]用)", re.I | re.M)
_MAX_TRIGGERS = 30

ENTRY, PURPOSE, STEPS = "entry", "purpose", "steps"
"""Kinds of text. A skill has two: what it is for, and the opening of its instructions."""

_ENTRY_PASSAGES, _DESCRIPTION_PASSAGES, _TRIGGER_PASSAGES, _WHEN_PASSAGES, _STEPS_PASSAGES = 16, 2, 2, 2, 4
"""The most passages that each gets."""

MESSAGE = "message"

_MAX_MESSAGE_PASSAGES = 4
_MIN_MESSAGE_BYTES = 22
"""Letters, in UTF-8 bytes: five words or eight Han characters. “好的，记下了” is near to every query."""


@dataclass(frozen=True)
class Text:
    """An entry or a part of a skill, with what is needed to embed it and to show it as a hit."""

    kind: str
    key: str
    passages: Callable[[], list[str]]
    hit: Callable[[Query, int], Hit]
    """Given the number of the passage that was found."""
    id: str
    """Of the entry, or the skill's path."""
    whole: str
    """The entry or SKILL.md, of which the passages may be only the opening."""


@dataclass(frozen=True)
class Cues:
    """What a SKILL.md says about when it applies."""

    triggers: list[str]
    """Masked. From the header's `triggers`, `keywords` and `tags`, also under `metadata.hermes`."""
    when: str
    """Its section on when to use it, up to where that says when not to."""
    body: str


def entries(workspace: Workspace) -> Iterator[Text]:
    """Yield every entry, shelves included."""
    for file in queries.read_all(workspace):
        for entry in file.entries:
            hit = partial(_entry_hit, file.store, entry)
            yield Text(ENTRY, entry.id, partial(entry_passages, entry), hit, entry.id, entry.text)


def entry_passages(entry: queries.Entry) -> list[str]:
    return split_passages(entry.text, _ENTRY_PASSAGES)


def skills(workspace: Workspace) -> Iterator[Text]:
    """Yield the two texts of each skill that is not archived."""
    for skill, content in read_skills(workspace):
        key = skill_key(skill, content)
        for kind, passages in (
            (PURPOSE, partial(purpose_passages, skill, content)),
            (STEPS, partial(_steps_passages, content)),
        ):
            yield Text(kind, key, passages, partial(_skill_hit, skill, passages), skill.path, content)


def read_skills(workspace: Workspace) -> Iterator[tuple[Skill, str]]:
    """Yield each skill that is not archived, with its SKILL.md."""
    for skill in library.load(workspace).live:
        with suppress(Refusal):  # The list of skills says what is wrong with it.
            yield skill, as_text(files.read(workspace, skill, skill.main)) or ""


def skill_key(skill: Skill, content: str) -> str:
    """Return a key that changes whenever the skill's path or text does."""
    return hashlib.sha256(f"{skill.path}\0{content}".encode(errors="replace")).hexdigest()[:16]


def purpose_passages(skill: Skill, content: str) -> list[str]:
    """Return what a skill is for: its name and description, its triggers, and when to use it."""
    cues = read_cues(content)
    return [
        *_description_passages(skill),
        *split_passages(", ".join(cues.triggers), _TRIGGER_PASSAGES),
        *split_passages(cues.when, _WHEN_PASSAGES),
    ]


def read_cues(text: str) -> Cues:
    parsed = header.parse(text)
    places = (parsed.fields, _inside(_inside(parsed.fields, "metadata"), "hermes"))
    listed = (place.get(key) for key in ("triggers", "keywords", "tags") for place in places)
    words = dict.fromkeys(word.strip() for value in listed for word in _as_words(value) if word.strip())
    section = _WHEN.search(parsed.body)
    when = _NOT_FOR.split(section[1])[0] if section else ""
    return Cues([secrets.mask(word) for word in list(words)[:_MAX_TRIGGERS]], when, parsed.body)


def pending_messages(workspace: Workspace, vectors: VectorIndex, limit: int) -> list[str]:
    """Return the keys of the newest messages without vectors, and drop the vectors of those that are gone."""
    if not workspace.home.state_db.exists():
        return vectors.expect(MESSAGE, [], is_all=workspace.home.path.is_dir(), limit=limit)
    try:
        with search_index.reading(workspace) as index:
            is_all = index_update.coverage_of(search_index.read_meta(index)).complete
            keys = starmap(message_key, search_index.spoken_messages(index))
            return vectors.expect(MESSAGE, keys, is_all=is_all, limit=limit)
    except search_index.Damaged:  # The search index is about to be built again, and then it will say.
        return []


def read_messages(workspace: Workspace, keys: Sequence[str]) -> dict[str, ChatMessage]:
    """Return the messages by key, without those that have since been deleted or edited."""
    with state_db.connect(workspace.home) as db:
        found = messages.read(db, [message_version(key)[0] for key in keys])
        return {
            key: message for message in found if (key := message_key(message.id, message.checksum)) in keys
        }


def message_passages(message: ChatMessage) -> list[str]:
    """Return the passages of a message that are long enough to mean something."""
    found = split_passages(message.content, _MAX_MESSAGE_PASSAGES)
    return [
        passage
        for passage in found
        if len("".join(filter(str.isalnum, passage)).encode()) >= _MIN_MESSAGE_BYTES
    ]


def passing_filters(workspace: Workspace, query: Query) -> list[str]:
    """Return the keys of the messages that the query's filters, such as `role:user`, let through."""
    with search_index.reading(workspace) as index, state_db.connect(workspace.home) as db:
        batches = Matches(index, db, replace(query, node=All())).batches("newest")
        allowed = {number for number, _ in chain.from_iterable(batches)}
        return [
            message_key(*message) for message in search_index.spoken_messages(index) if message[0] in allowed
        ]


def message_version(key: str) -> tuple[int, int]:
    """Return the id and the checksum of the message that a key stands for."""
    message, _, checksum = key.partition(":")
    return int(message), int(checksum)


def split_passages(text: str, most: int) -> list[str]:
    """Return the first `most` passages, on one line each. Secrets are masked, so none gets a vector."""
    opening = masked_part(text, 0, most * _READ_PER_PASSAGE)
    prose = _CODE_BLOCK.sub("", opening).strip() or opening
    return list(islice(filter(None, (" ".join(passage.split()) for passage in _pack_sentences(prose))), most))


def _pack_sentences(text: str) -> Iterator[str]:
    passage = ""
    for piece in (piece for sentence in _SENTENCE_END.split(text) for piece in _split_to_fit(sentence)):
        if _size(passage + piece) > _PASSAGE_BYTES:
            yield passage
            passage = ""
        passage += piece
    yield passage


def _split_to_fit(sentence: str) -> Iterator[str]:
    """Yield a sentence whole if it fits, or else by word, and an overlong word by character."""
    for piece in [sentence] if _size(sentence) <= _PASSAGE_BYTES else re.split(r"(?=\s)", sentence):
        yield from [piece] if _size(piece) <= _PASSAGE_BYTES else piece


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _inside(fields: Mapping[object, object], key: str) -> Mapping[object, object]:
    return value if isinstance(value := fields.get(key), dict) else {}


def _as_words(value: object) -> list[str]:
    if isinstance(value, str):
        return re.split("[,，、]", value.strip("[]"))
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _description_passages(skill: Skill) -> list[str]:
    return split_passages(f"{skill.name.replace('-', ' ')}: {skill.description}", _DESCRIPTION_PASSAGES)


def _steps_passages(content: str) -> list[str]:
    return split_passages(read_cues(content).body, _STEPS_PASSAGES)


def _entry_hit(store: Store, entry: queries.Entry, query: Query, _part: int) -> Hit:
    return entry_hit(store, entry, query)


def _skill_hit(skill: Skill, passages: Callable[[], list[str]], query: Query, part: int) -> Hit:
    passage = "".join(passages()[part : part + 1])
    is_described = passage == "".join(_description_passages(skill)[:1])
    shown = mark(" … ".join(filter(None, [skill.description, "" if is_described else passage])), query)
    return Hit("skill", skill.path, secrets.mask(skill.name), shown, f"skills/view/{quote(skill.path)}/")


def message_key(message: int, checksum: int) -> str:
    return f"{message}:{checksum}"
