"""What the commands that search by meaning share: waiting for the vectors, and saying why a hit matched."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from hermes_web.cli import output
from hermes_web.cli.console import Console
from hermes_web.cli.progress import status_line
from hermes_web.cli.shared import searching
from hermes_web.errors import Refusal
from hermes_web.message import msg
from hermes_web.recall import embeddings, fusion
from hermes_web.recall.fusion import Reason
from hermes_web.text.query import Query
from hermes_web.upkeep.graph.queries import find_links
from hermes_web.workspace import Workspace


def finish_vectors(workspace: Workspace, *, messages: bool = True) -> None:
    with status_line() as show, suppress(Refusal):  # The search meets the same cause, and reports it.

        def report(status: embeddings.Status) -> None:
            done, total = f"{status.done:,}", f"{status.total:,}"
            show(
                msg(
                    "Reading for meaning: %(done)s of %(total)s. Ctrl+C keeps what is done.",
                    done=done,
                    total=total,
                )
            )

        embeddings.update_all(workspace, report, messages=messages)


def search(
    console: Console, query: Query, limit: int, labels: Mapping[str, str], *, remote: bool, wait: bool
) -> None:
    if wait:
        finish_vectors(console.workspace)
    fused = fusion.search(console.workspace, query, limit, find_links, remote=remote)
    console.answer(fusion.as_json(fused), _lines(fused, labels) if fused.matches else ["Nothing matches."])
    for problem in fused.found.problems:
        output.warn(problem)
    if fused.status.is_building:
        output.warn(f"Meaning counts for only {fused.status.percent}% of the texts so far, the newest.")


def why(reasons: Iterable[Reason]) -> output.Styled:
    return output.styled(f"  {' · '.join(str(reason.message) for reason in reasons)}", dim=True)


def _lines(fused: fusion.Fused, labels: Mapping[str, str]) -> Iterator[str]:
    for match in fused.matches:
        hit = match.hit
        name = hit.id[:8] if hit.kind == "history" else hit.id
        yield output.styled(f"{labels[hit.kind]} {name}  {hit.title}", bold=True)
        yield searching.marked("  ", hit.snippet)
        yield why(match.reasons)
