"""`hermes-web secrets`"""

from collections.abc import Iterator, Mapping, Sequence

import click

from hermes_web.cli import output
from hermes_web.cli.console import DRY_RUN, Console, reads, writes
from hermes_web.cli.location import program
from hermes_web.cli.options import reveal_option
from hermes_web.cli.progress import status_line
from hermes_web.privacy import known_values
from hermes_web.privacy.secret_scan import Scan, SecretFinding, scan

_HEADINGS = {"findings": "Secrets", "personal": "Personal details", "dismissed": "Dismissed"}


@click.group("secrets")
def command() -> None:
    """Find keys, passwords and personal details. To remove one, see `forget`."""


@command.command("scan")
@click.option("--all", "everything", is_flag=True, help="List dismissed findings too.")
@reveal_option
@reads
def scan_home(console: Console, everything: bool, reveal: bool) -> None:
    """Look through memory, skills, history and conversations.

    \b
    Example: hermes-web secrets scan
    """
    found = run_scan(console)
    groups = found.sorted_out(known_values.read_dismissals(console.workspace).ids)
    if not everything:
        groups["dismissed"] = []
    data = {name: [finding.as_json(reveal=reveal) for finding in group] for name, group in groups.items()}
    console.answer({**data, "problems": list(map(str, found.problems))}, _lines(groups, reveal))
    for problem in found.problems:
        output.warn(problem)


@command.command()
@click.argument("finding_id", metavar="ID")
@click.option("--undo", is_flag=True, help="Show the finding again.")
@writes
def dismiss(console: Console, finding_id: str, undo: bool) -> None:
    """Say that a finding is no secret, so that scans leave it out.

    \b
    Example: hermes-web secrets dismiss 3fa9c1d27b40
    """
    if finding_id not in known_values.read_dismissals(console.workspace).ids:
        run_scan(console).get(finding_id)
    if console.dry_run:
        console.answer({"change": None}, [DRY_RUN])
        return
    known_values.set_dismissed(console.workspace, finding_id, dismissed=not undo)
    console.answer({"change": None, "dismissed": not undo}, ["It will show again." if undo else "Dismissed."])


def run_scan(console: Console) -> Scan:
    with status_line() as show:
        return scan(console.workspace, show)


def _lines(groups: Mapping[str, Sequence[SecretFinding]], reveal: bool) -> Iterator[str]:
    if not groups["findings"]:
        yield "No secret was found."
    for name, group in groups.items():
        if group:
            yield output.styled(f"{_HEADINGS[name]} ({len(group):,})", bold=True)
        for finding in group:
            variable = f"  ({finding.stored_as})" if finding.variable else ""
            yield f"{finding.id}  {finding.label}  {finding.value if reveal else finding.masked}{variable}"
            yield from (f"    {seen.area}, {seen.where.name}: {seen.excerpt}" for seen in finding.sightings)
            if finding.more:
                yield f"    and {finding.more:,} more"
    if groups["findings"] or groups["personal"]:
        yield f"Remove one with: {program()} forget --finding ID"
        yield f"If it is no secret: {program()} secrets dismiss ID"
