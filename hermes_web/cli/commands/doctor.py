"""`hermes-web doctor`"""

import sys

import click

from hermes_web.cli import diffs, output
from hermes_web.cli.console import Console, writes
from hermes_web.cli.location import program
from hermes_web.cli.progress import status_line
from hermes_web.doctor import checks as doctor_checks
from hermes_web.doctor.checks import CHECKS, CHECKS_BY_NAME
from hermes_web.saving import save
from hermes_web.timeline import differences
from hermes_web.workspace import Finding

_COLOURS = {"ok": "green", "info": None, "warning": "yellow", "error": "red"}


@click.command("doctor")
@click.option("--check", "names", type=click.Choice(list(CHECKS)), multiple=True, help="Only this check.")
@click.option("--fix", is_flag=True, help="Apply the fixes that need no decision, as one change.")
@writes
def command(console: Console, names: tuple[str, ...], fix: bool) -> None:
    """Check the home and its history. Exits with 1 if there is an error.

    \b
    Example: hermes-web doctor --check memory
    """
    workspace = console.workspace_as_found

    def examine() -> list[Finding]:
        checks = [CHECKS_BY_NAME[name] for name in names] or CHECKS.values()
        with status_line("Checking"):
            return [finding for check in checks for finding in doctor_checks.examine(workspace, check)]

    findings, change = examine(), None
    lines: list[str] = []
    if fix and (plan := doctor_checks.fix_all(findings)).edits:
        saved = save(workspace, plan, dry_run=console.dry_run)
        lines += diffs.as_lines(differences.of_revisions(workspace, saved.revisions, saved.plan))
        for warning in saved.warnings:
            output.warn(warning.message)
        if change := saved.change_id:
            lines.append(f"Fixed. {console.undo(change)}")
            findings = examine()
    lines += [output.styled(finding.as_line(), fg=_COLOURS[finding.level]) for finding in findings]
    if any(finding.fix for finding in findings):
        lines.append(f"Preview the fixes with: {program()} doctor --fix --dry-run")
    console.answer({"findings": [finding.as_json() for finding in findings], "change": change}, lines)
    if any(finding.level == "error" for finding in findings):
        sys.exit(1)
