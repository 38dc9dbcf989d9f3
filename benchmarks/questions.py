"""Whether a question finds its evidence, and how fast, beside Hermes's search with keywords joined by OR.

    python -m benchmarks.questions FOLDER [--no-model] [--speed]

`recall_data` says what the folder holds. Hermes itself writes each home. `--speed` also asks the questions of
a home with 200,000 messages.
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from benchmarks import recall_data
from benchmarks import search_rivals as rivals
from benchmarks.recall_data import Dataset
from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from hermes_web.plugin import ranking, stop_words
from hermes_web.recall import embeddings, fusion
from hermes_web.text import words
from hermes_web.text.fold import fold
from hermes_web.text.query import parse
from hermes_web.upkeep.graph.queries import find_links
from hermes_web.workspace import Workspace
from scripts import prepare_model
from sessions import indexer

_SPEED_MESSAGES, _SPEED_QUESTIONS = 200_000, 200
_HERMES_WRITES_AND_SEARCHES = """
import json, sys
from pathlib import Path
from hermes_state import SessionDB
job, ids = json.load(sys.stdin), []
db = SessionDB(Path(sys.argv[1]))
for number, (began, turns) in enumerate(job["conversations"]):
    db.create_session(f"day{number}", "cli")
    for place, (role, text) in enumerate(turns):
        ids.append(db.append_message(f"day{number}", role, text, timestamp=began + place))
found = [[hit["id"] for hit in db.search_messages(query, limit=10)] for query in job["queries"]]
db.close()
print(json.dumps({"ids": ids, "found": found}))
"""


def keywords(question: str) -> str:
    """Return a question as an agent might put it to Hermes: its content words, or Han pairs, joined by OR."""
    found = []
    for word in (match[0].removesuffix("'s") for match in words.split(fold(question))):
        if words.is_unspaced(word):
            found += ranking.question_terms(word)
        elif word not in stop_words.FUNCTION_WORDS and ranking.terms(word):
            found.append(word)
    return " OR ".join(dict.fromkeys(found))


def count_found(dataset: Dataset, first: int, scratch: Path, *, with_model: bool) -> Counter[str]:
    """Return, for each way of searching, how many questions have evidence among the `first` messages."""
    home = Home(scratch / "home")
    ids, by_hermes = _run_hermes(home, dataset)
    turns = dict(zip(ids, (turn.id for day in dataset.conversations for turn in day.turns), strict=True))
    workspace = wiring.open_workspace(home, scratch / "data")
    with closing(workspace.ledger):
        indexer.update_all(workspace)
        ways = {"Hermes, OR": by_hermes, "`--best`": list(_ask(workspace, dataset, first, None))}
        if with_model:
            prepare_model.lend_to(scratch / "data")
            embeddings.update_all(workspace, lambda _: None)
            ways["`--best --semantic`"] = list(_ask(workspace, dataset, first, find_links))
            embeddings.embedder_of(workspace).stop()
    counts: Counter[str] = Counter()
    for way, answers in ways.items():
        for question, found in zip(dataset.questions, answers, strict=True):
            places = (n for n, message in enumerate(found[:first]) if turns[message] in question.evidence)
            place = next(places, None)
            counts[way] += place is not None
            counts[f"{way}, first place"] += place == 0
    return counts


def report_speed(workspace: Workspace, questions: Sequence[str]) -> None:
    """Ask each question of both in turn, so that a busy moment slows them alike."""
    ours = rivals.timed(lambda text: fusion.search(workspace, parse(text), 20))
    ours(questions[0])
    with rivals.hermes(workspace.home.path) as hermes:
        times = [(ours(text), hermes(keywords(text))) for text in questions]
    print(
        f"\n| Milliseconds, at a load of {os.getloadavg()[0]:.1f} | Median | 95th percentile |\n|---|--:|--:|"
    )
    for side, name in enumerate(("`--best`", "Hermes, OR")):
        for number, clock in enumerate(rivals.CLOCKS):
            spent = [1000 * both[side][number] for both in times]
            print(f"| {name}: {clock} | {median(spent):.0f} | {quantiles(spent, n=20)[-1]:.0f} |")


def run(folder: Path, *, with_model: bool, speed: bool) -> None:
    sets = {"LoCoMo": (recall_data.locomo(folder), 10), "MemoryBank": (recall_data.memorybank(folder), 3)}
    for name, (datasets, first) in sets.items():
        counts: Counter[str] = Counter()
        for dataset in datasets:
            with tempfile.TemporaryDirectory() as scratch:
                counts.update(count_found(dataset, first, Path(scratch), with_model=with_model))
        total = sum(len(dataset.questions) for dataset in datasets)
        print(f"\n| {name}, {total} questions | Evidence in the first {first} |\n|---|--:|")
        for way, count in counts.items():
            print(f"| {way} | {count / total:.1%} |", flush=True)
    if speed:
        asked = [q.text for datasets, _ in sets.values() for dataset in datasets for q in dataset.questions]
        corpus = rivals.corpus(_SPEED_MESSAGES)
        with tempfile.TemporaryDirectory(dir=rivals.FOLDER) as scratch:
            home = shutil.copytree(corpus, Path(scratch, "home"))
            workspace = wiring.open_workspace(Home(home), Path(scratch, "data"))
            with closing(workspace.ledger):
                indexer.update_all(workspace)
                report_speed(workspace, asked[:: max(1, len(asked) // _SPEED_QUESTIONS)])


def _run_hermes(home: Home, dataset: Dataset) -> tuple[list[int], list[list[int]]]:
    """Return the id that Hermes gave each turn, and the messages that it finds for each question."""
    home.memories.mkdir(parents=True)
    job = {
        "conversations": [
            (day.time.timestamp(), [(turn.role, turn.text) for turn in day.turns])
            for day in dataset.conversations
        ],
        "queries": [keywords(question.text) for question in dataset.questions],
    }
    done = subprocess.run(
        [rivals.HERMES, "-P", "-c", _HERMES_WRITES_AND_SEARCHES, home.state_db],
        env=os.environ | {"HERMES_HOME": str(home.path)},
        input=json.dumps(job).encode(),
        stdout=subprocess.PIPE,
        check=True,
    )
    answer = json.loads(done.stdout)
    return answer["ids"], answer["found"]


def _ask(
    workspace: Workspace, dataset: Dataset, first: int, links: fusion.FindLinks | None
) -> Iterator[list[int]]:
    for question in dataset.questions:
        hits = fusion.search(workspace, parse(question.text), first, links, kinds=["session"]).found.hits
        yield [int(hit.path.rpartition("#m")[2]) for hit in hits if "#m" in hit.path]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-model", action="store_true")
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    run(arguments.folder, with_model=not arguments.no_model, speed=arguments.speed)
