"""The `sync` commands: exchanging changes, choosing the folder, and answering another machine's forget."""

import sys
from collections.abc import Iterator, Mapping, Sequence

import click

from hermes_web import confirmation
from hermes_web.cli import output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import DRY_RUN, Console, reads, writes
from hermes_web.cli.language import labelled, sentences, tr, translate
from hermes_web.cli.output import status_line
from hermes_web.inbox_items import first_words
from hermes_web.message import Message, listed, msg, program
from hermes_web.privacy import recovery
from hermes_web.sync import folder, forgets, merge, service, settings, status
from hermes_web.sync.exchange import Leak, WouldLeak
from hermes_web.sync.sides import Held
from hermes_web.workspace import Workspace


@click.group("sync", cls=LazyGroup, invoke_without_command=True)
@click.option("--push-anyway", "allowed", multiple=True, metavar="FINDING", help="Send this secret anyway.")
@click.option("--replace-history", is_flag=True, help="After a forget, replace the shared history.")
@writes
def sync_group(console: Console, allowed: tuple[str, ...], replace_history: bool) -> None:
    """Exchange changes with your other machines, through a folder that they share.

    \b
    Example: hermes-web sync setup ~/Dropbox/hermes-sync && hermes-web sync
    """
    if name := click.get_current_context().invoked_subcommand:
        if allowed or replace_history or console.dry_run or console.json or console.yes:
            # The subcommand would not see them, and so would really do what --dry-run was to show.
            raise click.UsageError(tr("Put the flags after “%(name)s”.", name=name))
        return
    if console.dry_run:
        _preview(console)
        return
    workspace = console.workspace
    if replace_history and sys.stdin.isatty():  # In a script, the flag is itself the explicit step.
        question = msg("Replace the sync folder's history with a cleaned copy? This cannot be undone.")
        console.confirm(question, service.replacement(workspace), lambda: service.replacement(workspace))
    service.allow(workspace, allowed)
    try:
        with status_line() as show:
            result = service.sync(workspace, replace_history=replace_history, progress=show)
    except WouldLeak as refusal:
        output.print_lines(_leak_lines(refusal.leaks), err=True)
        raise
    except service.MustReplace:
        output.print_lines([tr("To confirm, run “hermes-web sync --replace-history”.")], err=True)
        raise
    data = {"change": next(reversed(result.received), None), "received": result.received, "sent": result.sent}
    left_out = status.left_out(workspace, result.withheld)
    console.answer(
        {
            **data,
            "ignored": result.ignored,
            "warnings": [warning.as_json() for warning in result.warnings],
            "left_out": status.left_out_as_json(left_out),
            **status.held_as_json(workspace, result.held),
        },
        [
            tr(
                "Changes received: %(received)s. Sent: %(sent)s.",
                received=len(result.received),
                sent=len(result.sent),
            ),
            *_held_lines(workspace, result.held),
            *_left_out_lines(left_out),
        ],
    )
    for warning in result.warnings:
        output.warn(warning.message)
    if result.ignored:
        output.warn(
            msg(
                "Left in the sync folder, as hermes-web does not keep such files: %(paths)s",
                paths=listed(result.ignored),
            )
        )


@click.command("forget")
@click.option("--accept", "answer", flag_value="accept", help="Erase it here too, for good.")
@click.option("--decline", "answer", flag_value="declined", help="Keep it here, and do not send it.")
@click.option("--share", "answer", flag_value="shared", help="Keep it here, and let it sync again.")
@writes
def forget(console: Console, answer: str | None) -> None:
    """Show where this machine holds a text that another one forgot, and decide what happens to it.

    \b
    Example: hermes-web sync forget && hermes-web sync forget --accept
    """
    workspace = console.workspace

    def look() -> forgets.Preview:
        return forgets.preview(workspace, settings.require(workspace))

    found = look()
    data = {
        "change": None,
        "copies": [item for holding in found.holdings for item in holding.as_json()],
        "unreached": [item.as_json() for item in found.unreached],
        "too_common": found.is_too_common,
    }
    if answer == "accept":
        found.require_removable()
    if console.dry_run or not answer:
        ways = ["--accept"] if found.removable else []
        hint = labelled(
            msg("Decide with"), f"{program()} sync forget {' | '.join([*ways, '--decline', '--share'])}"
        )
        console.answer(data, [*_copy_lines(found), hint])
    elif answer == "accept":
        output.print_lines(_copy_lines(found), err=True)
        console.confirm(
            msg("Erase it on this machine too? This cannot be undone."), found.shown, lambda: look().shown
        )
        service.accept_forget(workspace, confirmation.token_for(workspace, found.shown))
        console.answer(data, [forgets.ACCEPTED])
    else:
        service.decline_forget(workspace, found.salts, "shared" if answer == "shared" else "declined")
        console.answer(data, [forgets.SHARED if answer == "shared" else forgets.DECLINED])


@click.command("setup")
@click.argument("remote", metavar="FOLDER")
@click.option(
    "--machine", default="", metavar="NAME", help="What others call this machine. Default: its name."
)
@click.option(
    "--branch",
    default="",
    metavar="NAME",
    help="The sync group, for profiles whose names differ. Default: the profile's name.",
)
@click.option("--interval", default=0, metavar="MINUTES", help="Sync this often while serving or watching.")
@writes
def setup(console: Console, remote: str, machine: str, branch: str, interval: int) -> None:
    """Choose the sync folder. Nothing is sent until you sync.

    Give a new or empty folder that all your machines can reach, and the same one on each. The address of a
    private git repository works too.

    \b
    Example: hermes-web sync setup ~/Dropbox/hermes-sync --machine laptop --interval 15
    """
    wanted = settings.validate(console.workspace, remote, machine, branch, interval)
    if console.dry_run:
        folder.to_make(console.workspace, wanted.remote)  # For its refusals.
        console.answer(
            {"change": None}, [tr("Dry run: would sync with %(folder)s.", folder=wanted.shown_remote)]
        )
        return
    lines = [
        service.set_up(console.workspace, wanted),
        msg(
            "“%(machine)s” will sync with %(folder)s. Run “hermes-web sync”.",
            machine=wanted.machine,
            folder=wanted.shown_remote,
        ),
    ]
    console.answer({"change": None, **status.as_json(console.workspace)}, lines)


@click.command("status")
@reads
def show_status(console: Console) -> None:
    """Show the sync folder, the last sync and what waits. It does not use the network.

    \b
    Example: hermes-web sync status
    """
    chosen = settings.read(console.workspace)
    lines: list[Message | str] = [settings.NotSetUp().message]
    if chosen:
        synced = status.last_synced(chosen)
        lines = [
            tr(
                "“%(machine)s” syncs with %(folder)s, in the sync group “%(name)s”.",
                machine=chosen.machine,
                folder=chosen.shown_remote,
                name=chosen.branch,
            ),
            tr("Last synced %(when)s", when=f"{synced:%Y-%m-%d %H:%M}") if synced else tr("Not synced yet"),
            *filter(None, [status.failure(console.workspace, chosen)]),
            *_held_lines(console.workspace, status.all_held(console.workspace)),
            *_left_out_lines(status.left_out(console.workspace, chosen.withheld)),
        ]
    console.answer(status.as_json(console.workspace), lines)


@click.command("off")
@writes
def off(console: Console) -> None:
    """Stop syncing. This machine and the sync folder keep what they have.

    \b
    Example: hermes-web sync off
    """
    if not console.dry_run:
        service.turn_off(console.workspace_as_found)
    console.answer({"change": None}, [DRY_RUN if console.dry_run else msg("Sync is off.")])


def _preview(console: Console) -> None:
    state = service.preview(console.workspace)
    leaks = service.find_leaks(console.workspace, state)
    left_out = status.left_out(console.workspace, state.withheld)
    paths = {"incoming": [f.path for f in state.incoming], "outgoing": [f.path for f in state.outgoing]}
    labels = {"incoming": msg("To receive"), "outgoing": msg("To send")}
    lines = [labelled(labels[way], path) for way in paths for path in paths[way]]
    console.answer(
        {
            "change": None,
            **paths,
            "findings": [leak.as_json() for leak in leaks],
            "left_out": status.left_out_as_json(left_out),
            **status.held_as_json(console.workspace, state.held),
        },
        [
            *lines,
            *(labelled(msg("To decide"), _describe(held)) for held in state.held),
            *_waiting_forget_lines(console.workspace),
            *_left_out_lines(left_out),
            *_leak_lines(leaks),
            DRY_RUN,
        ],
    )


def _describe(held: Held) -> str:
    if held.loss:
        return labelled(merge.DELETION_WORDING[held.way].title, held.loss.summary)
    summary = status.summarise(held)
    if held.refusal:
        return labelled(summary, held.refusal)
    if held.conflict and held.kind == "conflict":
        return labelled(summary, first_words(held.conflict.theirs or held.conflict.ours or ""))
    return translate(summary)


def _held_lines(workspace: Workspace, items: Sequence[Held]) -> Iterator[str]:
    for held in items:
        yield f"{held.id}  {_describe(held)}"
        if held.loss:
            wording = merge.DELETION_WORDING[held.way]
            yield "  " + labelled(wording.keep, f"{program()} inbox reject {held.id}")
            yield "  " + labelled(wording.delete, f"{program()} inbox approve {held.id}")
    if items:
        yield tr("These wait in the inbox. To see one, run “hermes-web inbox show ID”.")
    if recovery.pending(workspace):
        yield translate(recovery.WIPED)
    yield from _waiting_forget_lines(workspace)


def _waiting_forget_lines(workspace: Workspace) -> Iterator[str]:
    if status.waiting_forgets(workspace):
        yield sentences(forgets.WAITING, msg("To see it, run “hermes-web sync forget”."))


def _left_out_lines(found: Mapping[str, Message]) -> Iterator[str]:
    if found:
        yield tr("Not synced:")
        yield from (f"  {translate(why)}" for why in found.values())


def _copy_lines(found: forgets.Preview) -> Iterator[str]:
    for holding in found.holdings:
        yield output.styled(holding.place.label, bold=True)
        for copy, amount in holding.counted:
            where = translate(listed([copy.title or copy.name, amount]))
            yield "  " + (labelled(where, copy.excerpt) if copy.excerpt else where)
        if holding.problem:
            yield f"  {translate(holding.problem)}"
    for item in found.unreached:
        yield tr("Will not be changed: %(name)s. %(reason)s", name=item.name, reason=item.reason)
    if found.is_too_common:
        yield translate(forgets.TOO_COMMON)


def _leak_lines(leaks: Sequence[Leak]) -> Iterator[str]:
    yield from (f"{leak.id}  {translate(leak.label)}  {leak.masked}  {leak.path}" for leak in leaks)
    if leaks:
        yield tr("To remove one, run “hermes-web forget --finding ID”.")
        yield tr("To send it anyway, run “hermes-web sync --push-anyway ID”.")
