"""Precision and recall of tidy's verdicts on the model-labelled pairs in tests/cases/pairs.json."""

import json
from pathlib import Path

from rapidfuzz import fuzz

from hermes_web.features.tidy import pairs
from hermes_web.text.fold import fold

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


def main() -> None:
    cases = json.loads(CASES.read_text(encoding="utf-8"))["pairs"]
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
    alike = [fuzz.ratio(fold(case["a"]), fold(case["b"])) >= PEER_THRESHOLD for case in cases]
    row(f"peer: rapidfuzz ratio ≥ {PEER_THRESHOLD}", alike, {DUPLICATE, CONTRADICTION})


def _cell(marks: list[tuple[str, bool, bool]]) -> str:
    right = sum(raised and wanted for _, raised, wanted in marks)
    return f"{right}/{sum(mark[1] for mark in marks)}, {right}/{sum(mark[2] for mark in marks)}"
