"""The `backup` commands: making a backup, restoring one, and following a moved home."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import click

from hermes_web.app import wiring
from hermes_web.backup import archive, history_swap, restoring
from hermes_web.backup.restoring import Choices, Preview, Restored
from hermes_web.cli import columns, diffs, output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import DRY_RUN, Console, writes
from hermes_web.cli.language import sentences, tr, translate
from hermes_web.cli.output import status_line
from hermes_web.message import msg, program
from sessions.space import format_bytes

_PATH = click.Path(path_type=Path)
_MAX_FILES_SHOWN = 40


@click.group("backup", cls=LazyGroup)
def backup_group() -> None:
    """Save a profile and its whole history in one file, and bring it back."""


@click.command("create")
@click.argument("file", type=_PATH)
@click.option("--conversations", is_flag=True, help="Add the conversations. Hermes can keep running.")
@click.option("--overwrite", is_flag=True, help="Replace FILE if it exists.")
@writes
def create(console: Console, file: Path, conversations: bool, overwrite: bool) -> None:
    """Make a backup. If FILE is a folder, it gets a name with the date.

    \b
    Example: hermes-web backup create ~/Backups --conversations
    """
    workspace = console.workspace
    file = file / archive.file_name(workspace) if file.is_dir() else file
    archive.check_destination(workspace, file, overwrite=overwrite)
    if console.dry_run:
        console.answer({"path": None}, [tr("Dry run: %(file)s was not written.", file=file)])
        return
    with status_line() as show:
        made = archive.create(workspace, file, conversations=conversations, progress=show)
    console.answer(
        {
            "path": str(made.file),
            "size": made.size,
            "files": made.files,
            "changes": made.changes,
            "conversations": made.has_conversations,
            "warnings": [str(reason) for reason in made.left_out],
        },
        [
            sentences(
                tr("Wrote %(file)s (%(size)s).", file=file, size=format_bytes(made.size)),
                archive.describe_contents(made),
            ),
            tr("It is not encrypted: keep it private."),
        ],
    )
    for reason in made.left_out:
        output.warn(reason)


@click.command("restore")
@click.argument("file", type=_PATH)
@click.option("--history-only", is_flag=True, help="Leave files and conversations alone, as after damage.")
@click.option("--take-history", is_flag=True, help="Set this home's own history aside for the backup's.")
@click.option("--replace-conversations", is_flag=True, help="Replace all conversations. Stop Hermes first.")
@writes
def restore(console: Console, file: Path, **chosen: bool) -> None:
    """Verify a backup, show what would change, and restore it. --dry-run stops after showing.

    \b
    Example: hermes-web --home ~/.hermes backup restore hermes-default-20260301-090000.zip
    """
    workspace, choices = console.workspace_as_found, Choices(**chosen)
    with ExitStack() as held:
        with status_line() as show:
            seen = restoring.preview(
                workspace, held.enter_context(archive.open_backup(workspace, file, show))
            )
        if not console.json or not (console.yes or console.dry_run):
            output.print_lines(_preview_lines(seen, choices, in_full=console.dry_run), err=console.json)
        console.confirm(
            msg("Restore this backup into %(path)s?", path=str(workspace.home.path)),
            seen.shown(choices),
            lambda: restoring.preview(workspace, seen.backup).shown(choices),
        )
        restored = Restored(None, None, None)
        if not console.dry_run:
            with status_line(tr("Restoring")):
                restored = restoring.restore(workspace, seen, choices)
    did_any = (
        restored.change or restored.mended or seen.takes_history(choices) or seen.takes_conversations(choices)
    )
    outcome = tr("Restored.") if did_any else tr("Nothing to change.")
    lines = [DRY_RUN if console.dry_run else outcome]
    if restored.change:
        lines.append(
            tr(
                "Undo the change to the files with: %(command)s",
                command=f"{program()} history revert {restored.change[:8]}",
            )
        )
    data = {**_as_json(seen, choices, restored), "dry_run": console.dry_run}
    console.answer(data, [*lines, *restoring.describe_result(restored)])
    for warning in restored.warnings:
        output.warn(warning.message)


@click.command("follow")
@click.argument("old", metavar="OLD_PATH", type=_PATH)
@writes
def follow(console: Console, old: Path) -> None:
    """Give a home that was moved, or a profile that was renamed, its history back.

    \b
    Example: hermes-web --home /srv/hermes backup follow ~/.hermes
    """
    workspace = console.workspace
    pairs, lines = history_swap.homes_to_follow(workspace, old), list[str]()
    if not console.dry_run:
        for home, before in pairs.items():
            target = wiring.open_workspace(home, console.options.data_root)
            with closing(target.ledger):
                lines += map(
                    translate,
                    restoring.describe_result(Restored(None, history_swap.follow_move(target, before), None)),
                )
    moves = [
        tr("History follows from %(old)s to %(new)s.", old=before.path, new=home.path)
        for home, before in pairs.items()
    ]
    console.answer(
        {
            "followed": [{"from": str(b.path), "to": str(h.path)} for h, b in pairs.items()],
            "dry_run": console.dry_run,
        },
        [*moves, *lines, *([DRY_RUN] if console.dry_run else [])],
    )


def _preview_lines(seen: Preview, choices: Choices, *, in_full: bool) -> Iterator[str]:
    listed = seen.backup.manifest
    yield tr(
        "A backup of %(home)s, made %(time)s. It is intact.",
        home=listed.home,
        time=f"{listed.created:%Y-%m-%d %H:%M}",
    )
    if in_full and not (choices.history_only or seen.is_empty):
        yield from diffs.as_lines(seen.differences)
    elif not (choices.history_only or seen.is_empty):
        yield from columns.table(
            (
                "",
                diffs.FILE_EVENTS["added" if e.base is None else "removed" if e.data is None else "changed"],
                e.path,
            )
            for e in seen.plan.edits[:_MAX_FILES_SHOWN]
        )
        if len(seen.plan.edits) > _MAX_FILES_SHOWN:
            yield "  … " + tr("--dry-run shows all of them.")
    yield translate(restoring.describe_files(seen, choices))
    is_optional = seen.standing == "apart" and not choices.take_history
    hint = tr("To take it, add --take-history.") if is_optional else ""
    yield sentences(restoring.describe_history(seen, choices), hint)
    is_optional = bool(seen.backup.database) and not (
        seen.takes_conversations(choices) or choices.history_only
    )
    hint = tr("To restore them, add --replace-conversations.") if is_optional else ""
    yield sentences(restoring.describe_conversations(seen, choices), hint)
    yield from (
        output.styled(tr("Warning: %(text)s", text=warning), fg="yellow") for warning in seen.warnings
    )


def _as_json(seen: Preview, choices: Choices, restored: Restored) -> dict[str, object]:
    return {
        "change": restored.change,
        "created": seen.backup.manifest.created.isoformat(),
        "paths": [] if choices.history_only else [edit.path for edit in seen.plan.edits],
        "history": seen.takes_history(choices),
        "conversations": seen.takes_conversations(choices),
        "old_history": restored.old_history and str(restored.old_history),
        "old_database": restored.old_database and str(restored.old_database),
        "warnings": list(dict.fromkeys(map(str, [*seen.warnings, *(w.message for w in restored.warnings)]))),
    }
