"""Precision and recall of tidy's verdicts on the model-labelled pairs in tests/cases/pairs.json."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from rapidfuzz import fuzz

from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from hermes_web.recall import embeddings
from hermes_web.text import pairs
from hermes_web.text.fold import fold
from hermes_web.text.pairs import Relation
from hermes_web.workspace import Workspace
from memory.queries import Entry
from scripts import prepare_model

CASES = Path(__file__).parents[1] / "tests" / "cases" / "pairs.json"
DUPLICATE, CONTRADICTION = "duplicate", "contradiction-or-superseded"
ROWS = {
    "duplicate": ({"duplicate"}, {DUPLICATE}),
    "conflict": ({"conflict"}, {CONTRADICTION}),
    "similar": ({"similar"}, {DUPLICATE, CONTRADICTION}),
    "any kind": ({"duplicate", "conflict", "similar"}, {DUPLICATE, CONTRADICTION}),
}
"""The verdicts that each row counts, and the labels that make them right."""
PEER_THRESHOLD = 70


Case = dict[str, str]


def load() -> list[Case]:
    return list(json.loads(CASES.read_text(encoding="utf-8"))["pairs"])


@contextmanager
def scratch_workspace() -> Iterator[Workspace]:
    """An empty home, with the real embedding model."""
    with tempfile.TemporaryDirectory() as scratch:
        home, data_root = Home(Path(scratch, "home")), Path(scratch, "data")
        home.memories.mkdir(parents=True)
        prepare_model.lend_to(data_root)
        workspace = wiring.open_workspace(home, data_root)
        with closing(workspace.ledger):
            yield workspace


def relations_by_meaning(workspace: Workspace, cases: list[Case]) -> list[Relation | None]:
    def relation(*texts: str) -> Relation | None:
        vectors = embeddings.entry_vectors(workspace, [Entry("", text) for text in texts])
        return next((found for _, _, found in pairs.find(texts, vectors)), None)

    return [relation(case["a"], case["b"]) for case in cases]


def main() -> None:
    cases = load()
    languages = list(dict.fromkeys(case["lang"] for case in cases))
    print(f"| Precision, recall | {' | '.join(languages)} | all |\n{'|---' * (len(languages) + 2)}|")

    def row(name: str, raised: list[bool], labels: set[str]) -> None:
        marks = [
            (case["lang"], hit, case["label"] in labels) for case, hit in zip(cases, raised, strict=True)
        ]
        groups = [[mark for mark in marks if mark[0] == language] for language in languages]
        print(f"| {name} | {' | '.join(_cell(group) for group in [*groups, marks])} |")

    relations = [pairs.compare(pairs.read(case["a"]), pairs.read(case["b"])) for case in cases]
    for name, (kinds, labels) in ROWS.items():
        row(name, [relation is not None and relation.kind in kinds for relation in relations], labels)
    with scratch_workspace() as workspace:
        relations = relations_by_meaning(workspace, cases)
    for name, (kinds, labels) in ROWS.items():
        row(f"with the model: {name}", [r is not None and r.kind in kinds for r in relations], labels)
    alike = [fuzz.ratio(fold(case["a"]), fold(case["b"])) >= PEER_THRESHOLD for case in cases]
    row(f"peer: rapidfuzz ratio ≥ {PEER_THRESHOLD}", alike, {DUPLICATE, CONTRADICTION})


def _cell(marks: list[tuple[str, bool, bool]]) -> str:
    right = sum(raised and wanted for _, raised, wanted in marks)
    return f"{right}/{sum(mark[1] for mark in marks)}, {right}/{sum(mark[2] for mark in marks)}"
