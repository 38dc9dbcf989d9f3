"""`hermes-web sync`"""

from collections.abc import Iterator, Sequence

import click

from hermes_web.cli import output
from hermes_web.cli.console import DRY_RUN, Console, reads, writes
from hermes_web.cli.location import program
from hermes_web.cli.progress import status_line
from hermes_web.features.sync import service, settings, status
from hermes_web.features.sync.leaks import Leak, WouldLeak
from hermes_web.features.sync.outcome import Held


@click.group("sync", invoke_without_command=True)
@click.option("--push-anyway", "allowed", multiple=True, metavar="FINDING", help="Let this finding leave.")
@click.option(
    "--replace-history", is_flag=True, help="After a forget, replace the remote's history. So does --yes."
)
@writes
def command(console: Console, allowed: tuple[str, ...], replace_history: bool) -> None:
    """Exchange changes with your other machines, through a git remote.

    \b
    Example: hermes-web sync setup git@example.com:me/hermes.git && hermes-web sync
    """
    if name := click.get_current_context().invoked_subcommand:
        if allowed or replace_history or console.dry_run or console.json or console.yes:
            # The subcommand would not see them, and so would really do what --dry-run was to show.
            raise click.UsageError(f"Put the flags after “{name}”.")
        return
    if console.dry_run:
        _preview(console)
        return
    service.allow(console.workspace, allowed)
    try:
        with status_line() as show:
            result = service.sync(
                console.workspace, replace_history=replace_history or console.yes, progress=show
            )
    except WouldLeak as refusal:
        output.print_lines(_leaks(refusal.leaks), err=True)
        raise
    except service.MustReplace:
        output.print_lines([f"Confirm with: {program()} sync --replace-history"], err=True)
        raise
    data = {"change": next(reversed(result.received), None), "received": result.received, "sent": result.sent}
    lines = [f"Changes received: {len(result.received)}. Sent: {len(result.sent)}.", *_held(result.held)]
    console.answer({**data, "ignored": result.ignored, **status.held_as_json(result.held)}, lines)
    if result.ignored:
        output.warn(
            f"Left on the remote, as hermes-web does not keep such files: {', '.join(result.ignored[:5])}"
        )


@command.command()
@click.argument("remote")
@click.option(
    "--machine", default="", metavar="NAME", help="What others call this machine. Default: its name."
)
@click.option("--branch", default="", metavar="NAME", help="Homes on one branch sync. Default: the profile.")
@click.option("--interval", default=0, metavar="MINUTES", help="Sync this often while serving or watching.")
@writes
def setup(console: Console, remote: str, machine: str, branch: str, interval: int) -> None:
    """Choose the remote: a private git repository. Nothing is sent until you sync.

    \b
    Example: hermes-web sync setup git@example.com:me/hermes.git --machine laptop --interval 15
    """
    wanted = settings.checked(console.workspace, remote, machine, branch, interval)
    if console.dry_run:
        console.answer({"change": None}, [f"Dry run: would sync with {wanted.shown_remote}."])
        return
    service.set_up(console.workspace, wanted)
    lines = [f"“{wanted.machine}” will sync with {wanted.shown_remote}. Run: {program()} sync"]
    console.answer({"change": None, **status.as_json(console.workspace)}, lines)


@command.command("status")
@reads
def show_status(console: Console) -> None:
    """Show the remote, the last sync and what waits. It does not use the network.

    \b
    Example: hermes-web sync status
    """
    chosen = settings.read(console.workspace)
    lines = [str(settings.NotSetUp())]
    if chosen:
        synced = status.last_synced(chosen)
        lines = [
            f"“{chosen.machine}” syncs with {chosen.shown_remote}, branch {chosen.branch}.",
            f"Last synced: {synced:%Y-%m-%d %H:%M}" if synced else "Not synced yet.",
            *map(str, filter(None, [status.failure(chosen)])),
            *_held(status.held(console.workspace)),
        ]
    console.answer(status.as_json(console.workspace), lines)


@command.command()
@writes
def off(console: Console) -> None:
    """Stop syncing. This home and the remote keep what they have.

    \b
    Example: hermes-web sync off
    """
    if not console.dry_run:
        service.turn_off(console.workspace_as_found)
    console.answer({"change": None}, [DRY_RUN if console.dry_run else "Sync is off."])


def _preview(console: Console) -> None:
    state = service.preview(console.workspace)
    leaks = service.find_leaks(console.workspace, state)
    paths = {"incoming": [f.path for f in state.incoming], "outgoing": [f.path for f in state.outgoing]}
    lines = [f"{way}: {path}" for way in paths for path in paths[way]]
    console.answer(
        {
            "change": None,
            **paths,
            "findings": [leak.as_json() for leak in leaks],
            **status.held_as_json(state.held),
        },
        [
            *lines,
            *(f"held: {held.unit.path}" for held in state.held),
            *_leaks(leaks),
            DRY_RUN,
        ],
    )


def _held(items: Sequence[Held]) -> Iterator[str]:
    yield from (f"{held.id}  {held.unit.path}: {held.refusal or held.kind}" for held in items)
    if items:
        yield f"These wait in the inbox. See one with: {program()} inbox show ID"


def _leaks(leaks: Sequence[Leak]) -> Iterator[str]:
    yield from (f"{leak.id}  {leak.label}  {leak.masked}  in {leak.path}" for leak in leaks)
    if leaks:
        yield f"Remove one with: {program()} forget --finding ID"
        yield f"Or let it leave: {program()} sync --push-anyway ID"
