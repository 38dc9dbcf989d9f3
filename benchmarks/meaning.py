"""Search by meaning with the real model: whether paraphrases are found, and a query over 50,000 vectors."""

import random
import statistics
import struct
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import psutil

from benchmarks import pairs
from hermes_web.hermes.entries import join
from hermes_web.llm import vectors
from hermes_web.llm.embedding.model import DIMENSIONS
from hermes_web.recall import embeddings, fusion, search, texts
from hermes_web.text import words
from hermes_web.text.query import parse
from hermes_web.upkeep.graph.queries import find_links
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


def places_of_paraphrases() -> list[Places]:
    """Each side of a duplicate is looked for by the other, among the other sides of all 60 pairs."""
    cases, found = pairs.load(), []
    duplicates = [case for case in cases if case["label"] == pairs.DUPLICATE]
    for held, asked in (("a", "b"), ("b", "a")):
        with pairs.scratch_workspace() as workspace:
            (workspace.home.memories / "MEMORY.md").write_bytes(join([c[held] for c in cases]).encode())
            embeddings.update_all(workspace, lambda _: None)
            found += [Places(c["lang"], *_places(workspace, c[asked], c[held])) for c in duplicates]
    return found


def main() -> None:
    _print_recall(places_of_paraphrases())
    with pairs.scratch_workspace() as workspace:
        _print_speed(workspace)


def _places(workspace: Workspace, asked: str, meant: str) -> Iterator[int]:
    for hits in (
        search.everything(workspace, parse(asked), 20).hits,
        search.everything(workspace, parse(" OR ".join(sorted(words.topics(asked)))), 20).hits,
        fusion.search(workspace, parse(asked), 20, find_links).found.hits,
    ):
        shown = [hit.snippet.text for hit in hits]
        yield shown.index(meant) + 1 if meant in shown else _NOT_FOUND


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
    embedder, queries = embeddings.embedder_of(workspace), [case["b"] for case in pairs.load()]
    values = [struct.pack("<e", random.Random(seed).gauss(0, DIMENSIONS**-0.5)) for seed in range(1000)]
    (workspace.home.memories / "MEMORY.md").write_bytes(join([case["a"] for case in pairs.load()]).encode())
    embeddings.update_all(workspace, lambda _: None)
    with vectors.writing(workspace.folder) as store:
        for number in range(VECTORS):
            store.add(texts.MESSAGE, f"{number}:0", [b"".join(random.choices(values, k=DIMENSIONS))])
    embedder.stop()

    def scan(text: str) -> object:
        return embedder.nearest(workspace.folder, text, [texts.MESSAGE], 60)

    print("| Milliseconds | CPU, mean | Clock, median | Clock, slowest |\n|---|---|---|---|")
    _time("First query: starting the model and reading the vectors", scan, queries[:1])
    _time("peer: embedding the query alone", lambda text: embedder.embed([text]), queries)
    _time(f"Embedding it and scanning {VECTORS:,} vectors", scan, queries)
    _time(
        "The whole fused search", lambda text: fusion.search(workspace, parse(text), 20, find_links), queries
    )
    _time("Embedding a passage of full length", lambda text: embedder.embed([text * 20]), queries[:20])
    held = max(child.memory_info().rss for child in psutil.Process().children())
    size = vectors.path(workspace.folder).stat().st_size
    print(f"\nThe model's process: {held / 1e6:.0f} MB. The file: {size / 1e6:.0f} MB.")


def _time(label: str, action: Callable[[str], object], texts: list[str]) -> None:
    times, spent = [], _cpu()
    for text in texts:
        began = time.perf_counter()
        action(text)
        times.append(time.perf_counter() - began)
    figures = (_cpu() - spent) / len(texts), statistics.median(times), max(times)
    print(f"| {label} | {' | '.join(f'{1000 * seconds:,.0f}' for seconds in figures)} |")


def _cpu() -> float:
    """Of this process and the model's."""
    return sum(sum(process.cpu_times()[:2]) for process in [psutil.Process(), *psutil.Process().children()])
