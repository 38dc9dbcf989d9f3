"""The `skills` commands that export and import."""

from collections.abc import Iterator
from pathlib import Path

import click

from hermes_web import exports
from hermes_web.cli import output
from hermes_web.cli.console import Console, writes
from hermes_web.cli.shared.skills import find, problem_line
from hermes_web.errors import Conflict
from hermes_web.message import msg
from skills import sharing


@click.command()
@click.argument("name", metavar="SKILL")
@click.option(
    "-o",
    "--output",
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write it. Default: NAME.zip.",
)
@click.option("--with-secrets", is_flag=True, help="Export it even if it seems to hold a secret.")
@writes
def export(console: Console, name: str, file: Path | None, with_secrets: bool) -> None:
    """Save a skill as a zip in the agentskills.io layout, after a check for secrets.

    \b
    Example: hermes-web skills export release-notes -o notes.zip
    """
    exported = sharing.export(console.workspace, find(console, name), with_secrets=with_secrets)
    if not file and Path(exported.file_name).exists():
        raise Conflict(
            msg("%(path)s already exists. Say where to write with --output.", path=exported.file_name)
        )
    file = file or Path(exported.file_name)
    data = {"files": list(exported.files), "left_out": list(exported.left_out)}
    if console.dry_run:
        console.answer({"path": None, **data}, [*exported.files, "Dry run: nothing was written."])
    else:
        exports.save(console.workspace, file, exported.data)
        console.answer({"path": str(file.resolve()), **data}, [f"Wrote {file}."])
    for reason in exported.left_out.values():
        output.warn(reason)


@click.command("import")
@click.argument("source", type=click.Path(path_type=Path))
@click.option("--name", default="", help="Import it under another name.")
@click.option("--category", default="", help="The folder below skills/ to put it in.")
@click.option("--overwrite", is_flag=True, help="Replace a skill of the same name. It stays in history.")
@writes
def import_skills(console: Console, source: Path, name: str, category: str, overwrite: bool) -> None:
    """Import a zip, a folder or a SKILL.md. Read it first with --dry-run: the agent will follow it.

    \b
    Example: hermes-web skills import notes.zip --category writing --dry-run
    """
    reviews = sharing.review(console.workspace, sharing.from_path(source), name, category)
    if not console.json:
        output.print_lines(line for review in reviews for line in _review(review))
    plan = sharing.import_plan(console.workspace, reviews, overwrite=overwrite)
    console.apply(plan, reviews=[review.as_json() for review in reviews])


def _review(review: sharing.Review) -> Iterator[str]:
    yield output.styled(review.path, bold=True)
    for path, file in review.files.items():
        yield f"  {path}  {len(file.data):,} bytes{', executable' if file.executable else ''}"
    yield from (f"  {path}  left out" for path in review.left_out)
    yield from map(problem_line, review.problems)


COMMANDS = (export, import_skills)
