"""Reading LoCoMo and MemoryBank, two public sets of questions with known evidence, from a folder.

The folder holds `locomo/*.json`, a file for each dialogue, and `memorybank/` with `memory_bank_cn.json`,
`probing_questions_cn.jsonl` and `evidence.json`. docs/benchmarks.md says where they come from.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

_UNANSWERABLE = 5
_TURN_ID = re.compile(r"D\d+:\d+")


@dataclass(frozen=True)
class Turn:
    id: str
    """Both messages of a MemoryBank exchange have the same one."""
    role: str
    text: str


@dataclass(frozen=True)
class Conversation:
    time: datetime
    turns: Sequence[Turn]


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]
    """The ids of the turns that answer it."""


@dataclass(frozen=True)
class Fact:
    text: str
    evidence: frozenset[str]
    """The ids of the turns that it was drawn from."""
    time: datetime


@dataclass(frozen=True)
class Dataset:
    """What goes into one home: a LoCoMo dialogue, or a MemoryBank user."""

    name: str
    conversations: Sequence[Conversation]
    questions: Sequence[Question]
    facts: Sequence[Fact] = ()


def locomo(folder: Path) -> list[Dataset]:
    """Return each dialogue, without the questions that have no answer."""
    return [_dialogue(file.stem, _read_json(file)) for file in sorted((folder / "locomo").glob("*.json"))]


def memorybank(folder: Path) -> list[Dataset]:
    """Return each user, with the questions that `evidence.json` lists."""
    folder /= "memorybank"
    lines = (folder / "probing_questions_cn.jsonl").read_text(encoding="utf-8").splitlines()
    asked = {user: texts for line in lines if line.strip() for user, texts in json.loads(line).items()}
    labels = _read_json(folder / "evidence.json")
    return [
        Dataset(
            user,
            [_day(day, exchanges) for day, exchanges in record["history"].items()],
            [
                Question(asked[user][label["question"]], frozenset(f"{d}:{n}" for d, n in label["evidence"]))
                for label in labels
                if label["user"] == user and label["evidence"]
            ],
        )
        for user, record in _read_json(folder / "memory_bank_cn.json").items()
    ]


def _dialogue(name: str, data: dict[str, Any]) -> Dataset:
    conversations, facts = [], []
    for key in (key for key in data if re.fullmatch(r"session_\d+", key)):
        time = datetime.strptime(data[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").astimezone()
        conversations.append(Conversation(time, list(_turns(data[key], data["speaker_a"]))))
        for observed in data.get(f"{key}_observation", {}).values():
            facts += [Fact(text, _turn_ids(evidence), time) for text, evidence in observed]
    questions = [
        Question(item["question"], _turn_ids(item["evidence"]))
        for item in data["qa"]
        if item["category"] != _UNANSWERABLE and _turn_ids(item["evidence"])
    ]
    return Dataset(name, conversations, questions, facts)


def _turns(session: Sequence[dict[str, Any]], user: str) -> Iterator[Turn]:
    for turn in session:
        photo = f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
        role = "user" if turn["speaker"] == user else "assistant"
        yield Turn(turn["dia_id"], role, f"{turn['speaker']}: {turn['text']}{photo}")


def _turn_ids(evidence: object) -> frozenset[str]:
    """Evidence is an id or a list, and a string may hold several ids."""
    return frozenset(_TURN_ID.findall(str(evidence)))


def _day(day: str, exchanges: Sequence[dict[str, str]]) -> Conversation:
    turns = [
        Turn(f"{day}:{number}", role, exchange[key])
        for number, exchange in enumerate(exchanges)
        for role, key in (("user", "query"), ("assistant", "response"))
    ]
    return Conversation(datetime.fromisoformat(f"{day}T12:00").astimezone(), turns)


def _read_json(file: Path) -> Any:
    return json.loads(file.read_text(encoding="utf-8"))
