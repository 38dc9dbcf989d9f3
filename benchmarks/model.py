"""Every use of a language model, once, on the demo home, and its verdicts on the labelled pairs.

It needs a server that you run: set BENCHMARK_MODEL_URL, BENCHMARK_MODEL and perhaps BENCHMARK_MODEL_KEY.
"""

import json
import os
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from hermes_web.app import wiring
from hermes_web.demo import build
from hermes_web.errors import Refusal
from hermes_web.llm import client, endpoint
from hermes_web.upkeep.assist import (
    conversation_review,
    drafting,
    memory_review,
    skill_review,
    summaries,
    tasks,
)
from hermes_web.upkeep.assist.tasks import Asker, Task
from hermes_web.upkeep.tidy import survey
from skills import library

PAIRS = Path(__file__).parents[1] / "tests" / "cases" / "pairs.json"


def main() -> None:
    if not (url := os.environ.get("BENCHMARK_MODEL_URL")):
        print(__doc__)
        return
    name, key = os.environ["BENCHMARK_MODEL"], os.environ.get("BENCHMARK_MODEL_KEY", "")
    with tempfile.TemporaryDirectory() as scratch:
        workspace = wiring.open_workspace(*build.build(Path(scratch), wiring.open_workspace))
        endpoint.save_settings(workspace, endpoint.Settings(url, name, key, timeout=600))
        asker = tasks.make_asker(workspace)
        for label, task in _tasks(asker):
            started = time.monotonic()
            try:
                result = task.run()
            except Refusal as refusal:
                result = f"{refusal.code}: {refusal}"
            print(
                f"{label}, {task.size:,} characters, {time.monotonic() - started:.0f} s\n  {result}",
                flush=True,
            )
        _judge_pairs(asker)
        workspace.ledger.close()


def _tasks(asker: Asker) -> Iterator[tuple[str, Task[Any]]]:
    workspace, skills = asker.workspace, library.load(asker.workspace)
    talk = summaries.read_by_name(workspace, drafting.find_candidates(workspace)[0].conversation.id)
    yield "test", tasks.prepare_connection_test(asker)
    yield "summary", summaries.prepare(asker, [talk])
    yield "review of a conversation", conversation_review.prepare_review(asker, talk)
    yield "draft", conversation_review.prepare_draft(asker, talk)
    yield "review of a skill", skill_review.prepare_review(asker, skills.find("frost-alert"))
    yield "merge", skill_review.prepare_merge(asker, skills.find("frost-alert"), skills.find("frost-warning"))
    yield "tidy", memory_review.prepare(asker, survey.take_survey(workspace))


def _judge_pairs(asker: Asker) -> None:
    """In requests of twenty, as tidy sends them."""
    pairs, tally = json.loads(PAIRS.read_text(encoding="utf-8"))["pairs"], Counter[str]()
    for start in range(0, len(pairs), memory_review.MAX_PAIRS):
        waiting = dict(enumerate(pairs[start : start + memory_review.MAX_PAIRS], 1))
        material = "".join(
            memory_review.format_group(number, [pair["a"], pair["b"]]) for number, pair in waiting.items()
        )
        try:
            answer = client.ask(asker.endpoint, replace(memory_review.PAIRS, material=material))
        except Refusal as refusal:
            print(refusal)
            continue
        for said in answer.records("pairs"):
            if pair := waiting.pop(said.number("number") or 0, None):
                is_right = said.text("verdict") == pair["label"].split("-")[0]
                is_sure = (said.percent("confidence") or 0) >= asker.threshold
                tally.update(
                    {"judged": 1, "right": is_right, "sure": is_sure, "sure and right": is_sure and is_right}
                )
    print(f"verdicts on {len(pairs)} pairs: {dict(tally)}")
