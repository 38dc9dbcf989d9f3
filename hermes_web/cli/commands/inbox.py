"""The `inbox` commands: listing what waits for review, and deciding on it."""

import sys
from collections.abc import Iterator

import click

from hermes_web.cli import diffs, output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import DRY_RUN, Console, reads, writes
from hermes_web.cli.language import labelled, tr, tr_n, translate
from hermes_web.cli.options import reveal_option, when_full_option
from hermes_web.history import unreviewed
from hermes_web.inbox import pending_writes, queue
from hermes_web.inbox_items import Item, Verb
from hermes_web.message import program
from hermes_web.setup.overflow import WhenFull
from hermes_web.timeline import origins
from hermes_web.timeline.differences import Differences


@click.group("inbox", cls=LazyGroup)
def inbox_group() -> None:
    """Review what the agent changed, and what it asks to change."""


@click.command("list")
@reads
def list_items(console: Console) -> None:
    """List what waits for you, riskiest first.

    \b
    Example: hermes-web inbox list --json
    """
    items, total = queue.ranked(console.workspace), len(queue.waiting(console.workspace))
    lines = [_item_line(item) for item in items] or [tr("Nothing waits for review.")]
    if older := max(total - len(items), 0):
        lines.append(
            tr_n(
                "%(count)s older item waits behind these.", "%(count)s older items wait behind these.", older
            )
        )
    console.answer({"total": total, "items": [_as_json(item) for item in items]}, lines)


@click.command("show")
@click.argument("item_id", metavar="ID")
@reveal_option
@reads
def show(console: Console, item_id: str, reveal: bool) -> None:
    """Show one item with its differences.

    \b
    Example: hermes-web inbox show 3f2a
    """
    item = queue.find(console.workspace, item_id)
    found = item.review.differences
    request = _request(console, item)
    lines = [_item_line(item), *([translate(item.summary)] if item.title != item.summary else [])]
    lines += [tr("In answer to: %(words)s", words=" ".join(request.split()))] if request else []
    lines = [*map(output.masked, lines), *_warning_lines(item), *diffs.as_lines(found, reveal=reveal)]
    lines += [
        labelled(action.label, f"{program()} inbox {verb} {_short_id(item)}")
        for verb, action in item.actions.items()
    ]
    if item.needs_room:
        command = f"{program()} inbox approve {_short_id(item)} --when-full"
        lines += [
            labelled(tr("Keep it on a shelf"), f"{command} shelf"),
            labelled(tr("Raise the limit"), f"{command} raise"),
        ]
    console.answer(
        {**_as_json(item), "request": request or None, **diffs.as_json(found, reveal=reveal)}, lines
    )


@click.command("reopen")
@writes
def reopen(console: Console) -> None:
    """Take back the last keep, of one change or of all.

    \b
    Example: hermes-web inbox reopen
    """
    ids = unreviewed.last_marked(console.workspace.ledger)
    if not console.dry_run:
        unreviewed.unmark(console.workspace.ledger, ids)
    line = (
        tr("Would reopen: %(count)s.", count=f"{len(ids):,}")
        if console.dry_run
        else tr("Reopened: %(count)s.", count=f"{len(ids):,}")
    )
    console.answer({"change": None, "reopened": ids}, [line])


def _verb_command(verb: Verb, summary: str) -> click.Command:
    """Return the command that applies `verb` to one item, or with --all to every item of its kind."""

    @click.command(verb, help=f"{summary}\n\n\b\nExample: hermes-web inbox {verb} 3f2a")
    @click.argument("item_id", metavar="ID", required=False)
    @click.option("--all", "every", is_flag=True, help=f"Every item of the kind “{queue.BULK_KINDS[verb]}”.")
    @writes
    def run(console: Console, item_id: str | None, every: bool, when_full: WhenFull | None = None) -> None:
        if every == bool(item_id):
            raise click.UsageError(tr("Give either an ID or --all."))
        if item_id:
            _decide(console, item_id, verb, when_full)
        else:
            _decide_all(console, verb, when_full)

    return when_full_option(run) if verb in ("undo", "approve") else run


keep = _verb_command(
    "keep", "Keep a change, which takes it out of the inbox. For a broken pin, accept what became of it."
)
undo = _verb_command("undo", "Undo a change. For a broken pin, put the entry back.")
approve = _verb_command("approve", "Apply a write that Hermes holds for approval, or a proposal.")
reject = _verb_command("reject", "Discard a write that Hermes holds for approval, or a proposal.")


def _decide(console: Console, item_id: str, verb: Verb, when_full: WhenFull | None) -> None:
    if verb == "undo":
        planned = queue.decide(console.workspace, item_id, verb, when_full=when_full, dry_run=True)
        console.confirm_outside_home(planned.decision.plan)
    decided = queue.decide(console.workspace, item_id, verb, when_full=when_full, dry_run=console.dry_run)
    if decided.saved.changes_something:
        console.report(decided.saved)
    elif console.dry_run:
        found = decided.decision.expected or Differences((), (), ())
        lines = diffs.as_lines(found) if found else [tr("It would leave the inbox. No file would change.")]
        console.answer({"change": None, **diffs.as_json(found), "warnings": []}, [*lines, DRY_RUN])
    else:
        data = {"change": next(reversed(decided.changes), None), "changes": decided.changes, "warnings": []}
        console.answer(data, [*map(console.changed, decided.changes)] or [translate(decided.unchanged)])


def _decide_all(console: Console, verb: Verb, when_full: WhenFull | None) -> None:
    items = queue.in_bulk(console.workspace, verb)
    tally = queue.decide_all(
        console.workspace, [item.id for item in items], verb, when_full=when_full, dry_run=console.dry_run
    )
    refused = [{"id": key, "code": why.code, "message": str(why)} for key, why in tally.refused.items()]
    lines = [tr("%(id)s stays: %(reason)s", id=key, reason=why) for key, why in tally.refused.items()]
    if console.dry_run:
        decided = set(tally.decided)
        lines[:0] = [f"{_short_id(i)}  {output.masked(translate(i.title))}" for i in items if i.id in decided]
        if tally.unchecked:
            lines.append(
                tr(
                    "Not checked, since they build on earlier ones: %(count)s.",
                    count=f"{len(tally.unchecked):,}",
                )
            )
        lines.append(translate(DRY_RUN))
    else:
        lines.insert(
            0, tr("Decided %(count)s of %(total)s.", count=f"{len(tally.decided):,}", total=f"{len(items):,}")
        )
    data = {
        "change": next(reversed(tally.changes), None),
        "changes": tally.changes,
        "decided": tally.decided,
        "refused": refused,
        "warnings": [warning.as_json() for warning in tally.warnings],
    }
    console.answer({**data, "unchecked": tally.unchecked} if console.dry_run else data, lines)
    for warning in tally.warnings:
        output.warn(warning.message)
    if refused:
        sys.exit(1)


def _request(console: Console, item: Item) -> str:
    """Return the user's words that led to the item, masked, or "" if they are unknown."""
    if asked := pending_writes.find_request(console.workspace, item):
        return output.masked(asked.words)
    change_id = item.change.id if item.change else None
    sources = origins.of_change(console.workspace, change_id, item.origin_part) if change_id else []
    return output.masked("\n".join(source.request for source in sources if source.request))


def _short_id(item: Item) -> str:
    return item.id[:8] if item.change and item.id == item.change.id else item.id


def _item_line(item: Item) -> str:
    flags = [f"[{translate(risk.label)}]" for risk in item.risks]
    if item.review.obstacle:
        flags.append(f"[{tr('Cannot be applied')}]")
    line = "  ".join([_short_id(item), f"{item.time:%Y-%m-%d %H:%M}", translate(item.title), *flags])
    return output.masked(line)


def _warning_lines(item: Item) -> Iterator[str]:
    obstacle = item.review.obstacle
    for message in (obstacle and obstacle[1], *(risk.detail for risk in item.risks), item.note):
        if message:
            yield output.styled(output.masked(translate(message)), fg="yellow")


def _as_json(item: Item) -> dict[str, object]:
    obstacle = item.review.obstacle
    return {
        "id": item.id,
        "kind": item.kind,
        "title": output.masked(str(item.title)),
        "summary": output.masked(str(item.summary)),
        "time": item.time.isoformat(),
        "actor": item.change.actor if item.change else None,
        "changes": [piece.change_id for piece in item.pieces],
        "risks": [{"code": risk.code, "message": output.masked(str(risk.detail))} for risk in item.risks],
        "obstacle": obstacle and {"code": obstacle[0], "message": output.masked(str(obstacle[1]))},
        "actions": list(item.actions),
    }
