"""The `doctor`, `snapshot` and `note` commands."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from hermes_web import exports
from hermes_web.cli import diffs, output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import sentences, tr, translate
from hermes_web.cli.options import output_option
from hermes_web.cli.output import status_line
from hermes_web.doctor import checks, report, snapshot
from hermes_web.doctor.checks import CHECK_GROUPS, GROUPS_BY_NAME
from hermes_web.doctor.report import Report
from hermes_web.message import program
from hermes_web.saving import save
from hermes_web.timeline import differences
from hermes_web.workspace import Finding

_COLOURS = {"ok": "green", "info": None, "warning": "yellow", "error": "red"}


@click.command("doctor")
@click.option(
    "--check",
    "names",
    type=click.Choice(list(GROUPS_BY_NAME)),
    multiple=True,
    help="Only this check, in full.",
)
@click.option("--fix", is_flag=True, help="Apply the fixes that need no decision, as one change.")
@writes
def doctor_command(console: Console, names: tuple[str, ...], fix: bool) -> None:
    """Check the home and its history. Exits with 1 if there is an error.

    \b
    Example: hermes-web doctor --check memory
    """
    workspace = console.workspace_as_found

    def examine() -> Report:
        groups = [GROUPS_BY_NAME[name] for name in names] or CHECK_GROUPS
        with status_line(tr("Checking")):
            return report.build(workspace, groups, online=bool(names))

    found, change = examine(), None
    lines: list[str] = []
    if fix and (plan := checks.fix_all(found.findings)).edits:
        saved = save(workspace, plan, dry_run=console.dry_run)
        lines += diffs.as_lines(differences.of_revisions(workspace, saved.revisions, saved.plan))
        for warning in saved.warnings:
            output.warn(warning.message)
        if change := saved.change_id:
            lines.append(sentences(tr("Fixed."), console.undo(change)))
            found = examine()
    findings = found.findings
    lines += map(_coloured, findings) if names else _folded_lines(found)
    if any(finding.fix for finding in findings):
        lines.append(tr("Preview the fixes with: %(command)s", command=f"{program()} doctor --fix --dry-run"))
    console.answer({"findings": [finding.as_json() for finding in findings], "change": change}, lines)
    if any(finding.level == "error" for finding in findings):
        sys.exit(1)


def _folded_lines(found: Report) -> Iterator[str]:
    """Yield what passed, then the problems with repeats as one line, then how to see what was folded."""
    for line in (*found.passed, *found.problems):
        yield _coloured(replace(line.first, message=line.message))
    folded = [*(line for line in found.problems if line.more), *found.notes]
    if names := dict.fromkeys(line.check for line in folded):
        command = " ".join([program(), "doctor", *(f"--check {name}" for name in names)])
        yield tr("See the notes and repeats with: %(command)s", command=command)


def _coloured(finding: Finding) -> str:
    return output.styled(output.finding_line(finding), fg=_COLOURS[finding.level])


@click.command("snapshot")
@output_option(snapshot.FILE_NAME)
@click.option("--no-redact", is_flag=True, help="Keep secrets and personal details.")
@writes
def snapshot_command(console: Console, file: Path | None, no_redact: bool) -> None:
    """Export a report on memory: its folder, its check, its entries and the problems solved.

    \b
    Example: hermes-web snapshot -o report.txt
    """
    text = snapshot.build(console.workspace, redact=not no_redact, say=translate)
    if console.dry_run or file is None:
        console.answer({"path": None, "text": text}, [text.rstrip()], raw=no_redact)
        return
    exports.save(console.workspace, file, text.encode())
    console.answer(
        {"path": str(file.resolve())}, [tr("Wrote %(file)s. Read it before you share it.", file=file)]
    )


@click.group("note", cls=LazyGroup)
def note_group() -> None:
    """Keep notes on memory problems that you solved. They appear in the snapshot."""


@click.command("add")
@click.argument("text")
@writes
def add_note(console: Console, text: str) -> None:
    """Add a note.

    \b
    Example: hermes-web note add "Notepad had saved USER.md as GBK; converted it."
    """
    console.apply(snapshot.add_note(text))


@click.command("list")
@reads
def list_notes(console: Console) -> None:
    """List the notes, oldest first.

    \b
    Example: hermes-web note list
    """
    found = snapshot.read_notes(console.workspace)
    console.answer(
        {"notes": [{"id": note.id, "time": note.time.isoformat(), "text": note.text} for note in found]},
        (f"{note.id}  {note.time:%Y-%m-%d %H:%M}  {output.masked(note.text)}" for note in found),
    )


@click.command("remove")
@click.argument("note_id", metavar="ID")
@writes
def remove_note(console: Console, note_id: str) -> None:
    """Remove a note.

    \b
    Example: hermes-web note remove 9d2c41e07ab3
    """
    console.apply(snapshot.remove_note(console.workspace, note_id))
