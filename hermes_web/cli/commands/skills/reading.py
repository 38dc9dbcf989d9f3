"""The `skills` commands that list, show and check."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, reads
from hermes_web.cli.location import program
from hermes_web.cli.options import reveal_option
from hermes_web.cli.progress import status_line
from hermes_web.cli.shared.skills import find, problem_line
from hermes_web.text.query import parse
from hermes_web.timeline import skill_use
from skills import files, header, queries, search
from skills.skill import ORIGINS, Skill


@click.command("list")
@click.option("--all", "everything", is_flag=True, help="Archived skills too.")
@click.option("--state", type=click.Choice(queries.STATE_FILTERS), help="Only these.")
@click.option("--origin", type=click.Choice(list(ORIGINS)), help="Only those that came from here.")
@click.option("--category", default="", help="Only those in this category.")
@click.option("--query", default="", metavar="QUERY", help="Only those whose name or text matches.")
@click.option("--sort", type=click.Choice(list(queries.ORDERS)), help="Default: category, or best match.")
@reads
def list_skills(
    console: Console,
    everything: bool,
    state: str | None,
    origin: str | None,
    category: str,
    query: str,
    sort: str | None,
) -> None:
    """List skills, with those that Hermes misses and why.

    \b
    Example: hermes-web skills list --origin agent --sort recent
    """
    found = skill_use.load_library(console.workspace)
    skills = queries.select(
        found.skills, state or ("all" if everything else ""), origin or "", category, sort or ""
    )
    if query.strip():
        skills = [
            m.skill for m in search.search_skills(console.workspace, parse(query), skills, ranked=not sort)
        ]
    nothing = (
        "No skill matches." if found.skills else f"No skills yet. Write one with: {program()} skills new"
    )
    console.answer(found.as_json(skills), _listing(skills) if skills else [nothing])
    for note in found.notes:
        output.warn(note)


@click.command()
@click.argument("name", metavar="SKILL")
@click.option("--file", metavar="PATH", help="Print only this file of the skill.")
@reveal_option
@reads
def show(console: Console, name: str, file: str | None, reveal: bool) -> None:
    """Show a skill: its use, what the agent loads, its files and its text.

    \b
    Example: hermes-web skills show release-notes --file references/style.md
    """
    workspace, skill = console.workspace, find(console, name)
    text = header.display_text(files.read(workspace, skill, file or skill.main))
    text = text and output.masked(text, reveal=reveal)
    skill = replace(skill, problems=tuple(queries.problems(workspace, skill)))
    listing, uses = files.listing(skill), skill_use.conversations(workspace, skill)
    data = {
        **skill.as_json(),
        "index_line": skill.index_line,
        "files": [{"path": held.path, "size": held.size} for held in listing],
        "conversations": [use.as_json() for use in uses],
        "text": text,
    }
    body = ["(not UTF-8 text)"] if text is None else text.removeprefix("\ufeff").splitlines()
    console.answer(data, body if file else [*_facts(skill, listing, uses), "", *body])


@click.command()
@click.argument("names", metavar="[SKILL]...", nargs=-1)
@reads
def check(console: Console, names: tuple[str, ...]) -> None:
    """Check every file of these skills, or of all. Exits with 1 if there is an error.

    \b
    Example: hermes-web skills check release-notes
    """
    found = skill_use.load_library(console.workspace)
    skills = [found.find(name) for name in names] or found.live
    checked = []
    with status_line() as show_progress:
        for number, skill in enumerate(skills):
            show_progress("Checking skills", number / len(skills))
            checked.append((skill, queries.problems(console.workspace, skill)))
    levels = [problem.level for _, problems in checked for problem in problems]
    lines = [
        line for skill, problems in checked if problems for line in (skill.path, *map(problem_line, problems))
    ]
    lines.append(
        f"Skills: {len(skills)}. Errors: {levels.count('error')}. Warnings: {levels.count('warning')}."
    )
    data = [{**skill.as_json(), "problems": [p.as_json() for p in problems]} for skill, problems in checked]
    console.answer({"skills": data}, lines)
    if "error" in levels:
        sys.exit(1)


def _listing(skills: Sequence[Skill]) -> Iterator[str]:
    width = min(max(len(skill.path) for skill in skills), 44)
    yield output.styled(f"{'SKILL':{width}}  STATE     ORIGIN    USES  LAST USED", bold=True)
    for skill in skills:
        pin = "  pinned" if skill.usage.pinned else ""
        use = f"{skill.usage.uses:4}  {_last_used(skill)}"
        yield f"{skill.path:{width}}  {skill.state:8}  {skill.origin:8}  {use}{pin}"
        yield from map(problem_line, skill.concerns)


def _facts(skill: Skill, listing: Sequence[files.File], uses: Sequence[skill_use.Use]) -> Iterator[str]:
    yield output.styled(skill.path, bold=True)
    yield f"State: {skill.state}{', pinned' if skill.usage.pinned else ''}. Origin: {skill.origin}."
    yield f"Uses: {skill.usage.uses}. Last used: {_last_used(skill)}."
    yield from (f"  {use.session_id}  {output.masked(use.title)}" for use in uses[:5])
    yield f"Index line ({len(skill.index_line)} characters): {skill.index_line}"
    yield f"{skill.main}: {skill.summary.chars:,} characters"
    yield from (f"{file.path}: {file.size:,} bytes" for file in listing[1:])
    yield from map(problem_line, skill.problems)


def _last_used(skill: Skill) -> str:
    return f"{skill.usage.last_used.astimezone():%Y-%m-%d}" if skill.usage.last_used else "never"


COMMANDS = (list_skills, show, check)
