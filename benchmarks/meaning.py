"""Search by meaning with the real model: whether paraphrases are found, and a query over 50,000 vectors."""

import random
import statistics
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil

from benchmarks import pairs
from hermes_web.features import search
from hermes_web.features.meaning import building, fusion, talk
from hermes_web.features.tidy import words
from hermes_web.hermes.entries import join
from hermes_web.llm import vectors
from hermes_web.llm.embedding.model import DIMENSIONS
from hermes_web.text.query import parse
from hermes_web.workspace import Workspace

VECTORS = 50_000
_NOT_FOUND = 1000


@dataclass(frozen=True)
class Places:
    """Where each way of searching put the entry that was meant."""

    language: str
    words: int
    any_word: int
    fused: int


def places_of_paraphrases(workspace: Workspace) -> list[Places]:
    """Each side of a duplicate is looked for by the other, among the other sides of all 60 pairs."""
    cases, found = pairs.load(), []
    for held, asked in ("ab", "ba"):
        (workspace.home.memories / "MEMORY.md").write_text(join([c[held] for c in cases]), encoding="utf-8")
        building.complete(workspace, lambda _: None)
        for case in (case for case in cases if case["label"] == pairs.DUPLICATE):
            query, loose = parse(case[asked]), parse(" OR ".join(sorted(words.topics(case[asked]))))
            rankings = (
                search.everything(workspace, query, 20).hits,
                search.everything(workspace, loose, 20).hits,
                fusion.search(workspace, query, 20).found.hits,
            )
            texts = ([hit.snippet.text for hit in hits] for hits in rankings)
            places = (shown.index(case[held]) + 1 if case[held] in shown else _NOT_FOUND for shown in texts)
            found.append(Places(case["lang"], *places))
    return found


def main() -> None:
    with pairs.scratch_workspace() as workspace:
        _print_recall(places_of_paraphrases(workspace))
        _print_speed(workspace)


def _print_recall(found: list[Places]) -> None:
    groups = {name: [p for p in found if p.language == name] for name in (p.language for p in found)}
    groups["all"] = found
    print(f"| In the top three | {' | '.join(groups)} |\n{'|---' * (len(groups) + 1)}|")
    for label, way in (
        ("Keywords", "words"),
        ("Keywords joined by OR", "any_word"),
        ("`--semantic`", "fused"),
    ):
        cells = (f"{sum(getattr(p, way) <= 3 for p in group)}/{len(group)}" for group in groups.values())
        print(f"| {label} | {' | '.join(cells)} |")
    print(f"\nFirst place with --semantic: {sum(p.fused == 1 for p in found)}/{len(found)}\n")


def _print_speed(workspace: Workspace) -> None:
    """The scan costs the same whatever the values, so the stored vectors are random."""
    embedder, queries = building.embedder_of(workspace), [case["b"] for case in pairs.load()]
    values = [struct.pack("<e", random.Random(seed).gauss(0, DIMENSIONS**-0.5)) for seed in range(1000)]
    with vectors.writing(workspace.folder) as store:
        for number in range(VECTORS):
            store.add(talk.MESSAGE, f"{number}:0", [b"".join(random.choices(values, k=DIMENSIONS))])
    embedder.rest()

    def scan(text: str) -> object:
        return embedder.nearest(workspace.folder, text, [talk.MESSAGE], 60)

    print(f"First query, which starts the model and reads the vectors: {_times(scan, queries[:1])[0]:.0f} ms")
    ways: dict[str, Callable[[str], object]] = {
        "peer: embedding the query alone": lambda text: embedder.embed([text]),
        f"embedding it and scanning {VECTORS:,} vectors": scan,
        "the whole fused search": lambda text: fusion.search(workspace, parse(text), 20),
    }
    for label, way in ways.items():
        times = _times(way, queries)
        print(f"{label}: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")
    child = max(psutil.Process().children(), key=lambda process: process.memory_info().rss)
    size = vectors.path(workspace.folder).stat().st_size
    print(f"The model's process: {child.memory_info().rss / 1e6:.0f} MB. The file: {size / 1e6:.0f} MB.")
    long = _times(lambda text: embedder.embed([text * 20]), queries)
    print(f"One passage of full length: {statistics.median(long):.0f} ms")


def _times(action: Callable[[str], object], texts: list[str]) -> list[float]:
    found = []
    for text in texts:
        began = time.perf_counter()
        action(text)
        found.append(1000 * (time.perf_counter() - began))
    return found
