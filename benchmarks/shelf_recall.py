"""Recall from shelves: how often it gives the right fact, how often it keeps silent, and what a turn costs.

Run `python -m benchmarks.shelf_recall FOLDER`, where FOLDER holds `locomo/` (see `recall_data`).
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks import recall_data
from benchmarks.recall_data import Dataset
from benchmarks.serving import p95
from hermes_web.app import wiring
from hermes_web.hermes import entries
from hermes_web.hermes.home import Home
from hermes_web.saving import save
from hermes_web.setup import plugin_install
from hermes_web.workspace import Workspace
from memory import recall, shelf_settings, stores
from tests.support.hermes import CASES, LATEST

SIZES, TURNS, PROCESSES = (1000, 10_000), 80, 2
_MEASURE = """
import time
import tools.memory_tool  # An agent has loaded it before its first turn.
from hermes_cli import plugins
plugins.discover_plugins()

result = []
for message in given:
    if len(result) % 20 == 10:  # The shelf grows meanwhile.
        with open(os.environ["HERMES_HOME"] + "/memories/MEMORY-facts.md", "a", encoding="utf-8") as shelf:
            shelf.write(f"\\n§\\nNote {time.time()}")
    began = time.thread_time()
    added = plugins.invoke_hook("pre_llm_call", session_id="s", platform="cli", user_message=message)
    result.append([time.thread_time() - began, bool(added)])
"""


@contextmanager
def shelved(texts: Sequence[str]) -> Iterator[Workspace]:
    """Yield a scratch home with these entries on one shelf, which is recalled when relevant."""
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch).resolve() / "home")
        home.memories.mkdir(parents=True)
        (home.memories / "MEMORY-facts.md").write_text(entries.join(texts), encoding="utf-8")
        workspace = wiring.open_workspace(home, home.path.parent / "data")
        try:
            save(workspace, shelf_settings.set_recall(workspace, stores.find(home, "facts"), "relevant"))
            yield workspace
        finally:
            workspace.ledger.close()


def report_quality(dialogues: Sequence[Dataset], other_talk: Sequence[str]) -> None:
    asked = answerable = given = silent = 0
    for dialogue in dialogues:
        with shelved([fact.text for fact in dialogue.facts]) as workspace:
            for question in dialogue.questions:
                wanted = [fact.text.strip() for fact in dialogue.facts if fact.evidence & question.evidence]
                text = recall.preview(workspace, question.text).text
                asked += 1
                answerable += bool(wanted)
                given += any(fact in text for fact in wanted)
            silent += sum(not recall.preview(workspace, message).text for message in other_talk)
    others = len(other_talk) * len(dialogues)
    print("| Measure | Share | Of |\n|---|--:|--:|")
    print(f"| Fact given, of questions that have one shelved | {given / answerable:.1%} | {answerable} |")
    print(f"| Fact given, of all questions | {given / asked:.1%} | {asked} |")
    print(f"| Silent on other talk | {silent / others:.1%} | {others} |\n")


def report_speed(language: str, texts: Sequence[str], questions: Sequence[str]) -> None:
    """Time the plugin's whole hook in Hermes's interpreter. Texts are repeated, numbered, to fill a shelf."""
    chance = random.Random(0)
    for size in SIZES:
        with shelved([f"{texts[n % len(texts)]} ({n})" for n in range(size)]) as workspace:
            plugin_install.install(workspace)
            runs = [
                LATEST.call(workspace.home.path, _MEASURE, chance.choices(questions, k=TURNS))  # type: ignore[no-untyped-call]
                for _ in range(PROCESSES)
            ]
        turns = [turn for run in runs for turn in run]
        typical, first = p95([seconds for seconds, _ in turns]), max(run[0][0] for run in runs)
        spoke = sum(added for _, added in turns) / len(turns)
        print(f"| {language} | {size:,} | {typical * 1000:.1f} ms | {first * 1000:.0f} ms | {spoke:.0%} |")


def run(folder: Path, other_talk: Path) -> None:
    dialogues, users = recall_data.locomo(folder), recall_data.memorybank(folder)
    decoys = json.loads(other_talk.read_text(encoding="utf-8"))["decoys"]
    report_quality(dialogues, [decoy[key] for decoy in decoys for key in ("request", "correction")])
    print("| Shelf | Entries | Processor time of a turn, p95 | Slowest first turn | Turns given something |")
    print("|---|--:|--:|--:|--:|")
    facts = [fact.text for dialogue in dialogues for fact in dialogue.facts]
    report_speed("English", facts, [q.text for dialogue in dialogues for q in dialogue.questions])
    said = [t.text for user in users for day in user.conversations for t in day.turns if t.role == "user"]
    report_speed("Chinese", said, [question.text for user in users for question in user.questions])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--other-talk", type=Path, default=CASES / "lessons.json", help="A file with `decoys`."
    )
    options = parser.parse_args()
    run(options.folder, options.other_talk)
