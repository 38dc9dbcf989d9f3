"""The `memory` commands that say where entries came from, and what became of those that are gone."""

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.location import program
from hermes_web.cli.options import limit_option, match_store_option, reveal_option
from hermes_web.cli.progress import status_line
from hermes_web.errors import Refusal
from hermes_web.saving import save
from hermes_web.timeline import attribution, changes, lost, origins, past
from hermes_web.timeline.origins import Why
from hermes_web.timeline.past import Lost, Past, PastEvent
from memory import queries, stores

_REQUEST_LENGTH = 600


@click.command("why")
@click.argument("match")
@match_store_option
@reveal_option
@reads
def explain(console: Console, match: str, store: str | None, reveal: bool) -> None:
    """Say who wrote the matching entry, and in answer to what.

    \b
    Example: hermes-web memory why "Never deploy on Fridays"
    """
    workspace = console.workspace
    _read_conversations(console)
    found = origins.explain(workspace, queries.store_holding(workspace, match, store), match)
    lines = (output.masked(line, reveal=reveal) for line in _explanation(found, reveal))
    console.answer(found.as_json(reveal=reveal), lines)


@click.command("past")
@limit_option(50, "steps")
@reveal_option
@reads
def show_past(console: Console, limit: int, reveal: bool) -> None:
    """List lost entries, and what memory went through unrecorded.

    Both are reconstructed from the conversations that Hermes has kept.

    \b
    Example: hermes-web memory past --limit 200
    """
    workspace = console.workspace
    with _reading() as carry_on:
        found = past.rebuild(workspace, carry_on)
    data = {
        "lost": [_lost_as_json(entry, reveal) for entry in found.lost],
        "total": len(found.steps),
        "steps": [origins.event_as_json(step, reveal=reveal) for step in found.steps[:limit]],
    }
    console.answer(data, (output.masked(line, reveal=reveal) for line in _listing(found, limit)))


@click.command("bring-back")
@click.argument("match")
@match_store_option
@click.option("--to", metavar="STORE", help="Add it to this file instead of the one that held it.")
@click.option("--past-limit", is_flag=True, help="Go ahead even if the file ends up over its limit.")
@writes
def bring_back(console: Console, match: str, store: str | None, to: str | None, past_limit: bool) -> None:
    """Add again a lost text that `search` or `memory past` lists.

    \b
    Example: hermes-web memory bring-back "staging server" --dry-run
    """
    workspace = console.workspace
    known = [*lost.recorded(workspace), *lost.reconstructed(workspace)]

    def lost_from(file: stores.Store) -> list[str]:
        return [one.text for one in known if one.path == file.path]

    found = lost.find(workspace, queries.store_holding(workspace, match, store, texts_of=lost_from), match)
    plan = lost.bring_back(workspace, found, stores.find(workspace.home, to) if to else None)
    saved = save(workspace, replace(plan, past_limit=past_limit), dry_run=console.dry_run)
    lost.credit_author(workspace, found, saved.change_id)
    console.report(saved)


def _read_conversations(console: Console) -> None:
    try:
        with _reading() as carry_on:
            attribution.catch_up(console.workspace, carry_on)
    except Refusal as refusal:
        output.warn(refusal)


@contextmanager
def _reading() -> Iterator[Callable[[float], bool]]:
    with status_line() as show:

        def carry_on(done: float) -> bool:
            show("Reading conversations", done)
            return True

        yield carry_on


def _explanation(found: Why, reveal: bool) -> Iterator[str]:
    source, by = found.source, found.source.origin
    when = f", {found.written.time:%Y-%m-%d %H:%M}" if found.written else ""
    yield from (found.text, "", f"Written by:    {changes.actor_name(by.actor)}{when}")
    yield f"Confidence:    {by.confidence}. {origins.EVIDENCE[by.confidence]}"
    if source.deleted:
        yield f"Conversation:  {by.session_id} (deleted, or kept on another machine)"
    elif source.title:
        message = f", message {source.message_id}" if source.message_id else ""
        yield f"Conversation:  {source.title} ({by.session_id}{message})"
    if source.request:
        words = " ".join(output.masked(source.request, reveal=reveal).split())
        yield f"You said:      {words[:_REQUEST_LENGTH]}{'…' if len(words) > _REQUEST_LENGTH else ''}"
    if by.after_web:
        yield "The agent had just read from the web."
    yield ""
    for change, _ in found.changes:
        yield f"{change.id[:8]}  {change.time:%Y-%m-%d %H:%M}  {changes.summarise(change)}"
    if found.earlier:
        yield from ("", "Reconstructed from conversations:", *map(_step_line, found.earlier))


def _listing(found: Past, limit: int) -> Iterator[str]:
    if not found.steps:
        yield "The conversations show nothing that the recorded history lacks."
        return
    yield f"Lost entries (add one again with: {program()} memory bring-back ID --store STORE):"
    for entry in found.lost:
        yield _hanging(f"{entry.id}  {_store(entry.path):6}  {entry.last.time:%Y-%m-%d}  ", entry.text)
    yield from ([] if found.lost else ["None."])
    yield from ("", "Reconstructed from conversations:", *map(_step_line, found.steps[:limit]))
    if len(found.steps) > limit:
        yield f"{len(found.steps) - limit} earlier steps are left out; raise --limit to see them."


def _step_line(step: PastEvent) -> str:
    text = f"{step.before}\n→ {step.after}" if step.kind == "replaced" else step.text
    return _hanging(f"{step.time:%Y-%m-%d %H:%M}  {_store(step.path):6}  {step.kind:8}  ", text)


def _hanging(start: str, text: str) -> str:
    return start + textwrap.indent(text, " " * len(start)).lstrip()


def _store(path: str) -> str:
    return "user" if path == stores.USER else "memory"


def _lost_as_json(entry: Lost, reveal: bool) -> dict[str, object]:
    return {
        "id": entry.id,
        "store": _store(entry.path),
        "text": output.masked(entry.text, reveal=reveal),
        "last": origins.event_as_json(entry.last, reveal=reveal),
    }


COMMANDS = (explain, show_past, bring_back)
