"""The `skills` commands that list, edit, manage, curate, export and import skills."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import click

from hermes_web import exports
from hermes_web.cli import columns, output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import labelled, tr, tr_n, translate
from hermes_web.cli.options import InputFile, reveal_option
from hermes_web.cli.output import status_line
from hermes_web.errors import Conflict, Invalid, NotFound
from hermes_web.history.allowlist import MAX_FILE_BYTES
from hermes_web.message import msg, msg_n, program
from hermes_web.text.query import parse
from hermes_web.timeline import skill_use
from hermes_web.workspace import LEVEL_MARKS
from sessions.space import format_bytes
from skills import (
    curator,
    files,
    header,
    layout,
    library,
    queries,
    repair,
    search,
    service,
    sharing,
    timeline,
)
from skills.header import Problem
from skills.skill import ORIGINS, STATES, Skill

_names_argument = click.argument("names", metavar="SKILL...", nargs=-1, required=True)


@click.group("skills", cls=LazyGroup)
def skills_group() -> None:
    """Read, edit, version, curate and share skills.

    SKILL is a skill's path below skills/, or its name if no other skill has it.
    """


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
        tr("No skill matches.")
        if found.skills
        else tr("No skills yet. Write one with: %(command)s", command=f"{program()} skills new")
    )
    console.answer(found.as_json(skills), _table_lines(skills) if skills else [nothing])
    for note in found.notes:
        output.warn(note)


@click.command("show")
@click.argument("name", metavar="SKILL")
@click.option("--file", metavar="PATH", help="Print only this file of the skill.")
@reveal_option
@reads
def show(console: Console, name: str, file: str | None, reveal: bool) -> None:
    """Show a skill's text, its files and how it is used.

    \b
    Example: hermes-web skills show release-notes --file references/style.md
    """
    workspace, skill = console.workspace, find_skill(console, name)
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
    body = [tr("(not UTF-8 text)")] if text is None else text.removeprefix("\ufeff").splitlines()
    console.answer(data, body if file else [*_detail_lines(skill, listing, uses), "", *body])


@click.command("check")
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
            show_progress(tr("Checking skills"), number / len(skills))
            checked.append((skill, queries.problems(console.workspace, skill)))
    levels = [problem.level for _, problems in checked for problem in problems]
    lines = [
        line
        for skill, problems in checked
        if problems
        for line in (skill.path, *map(_problem_line, problems))
    ]
    lines.append(
        tr(
            "Skills: %(skills)s. Errors: %(errors)s. Warnings: %(warnings)s.",
            skills=len(skills),
            errors=levels.count("error"),
            warnings=levels.count("warning"),
        )
    )
    data = [{**skill.as_json(), "problems": [p.as_json() for p in problems]} for skill, problems in checked]
    console.answer({"skills": data}, lines)
    if "error" in levels:
        sys.exit(1)


@click.command("new")
@click.argument("name")
@click.option(
    "--description", help="When to use it. The agent sees the first 60 characters. Default: the name."
)
@click.option("--category", default="", help="The folder below skills/ to put it in.")
@writes
def new(console: Console, name: str, description: str | None, category: str) -> None:
    """Create a skill from the template.

    \b
    Example: hermes-web skills new release-notes --description "Write the notes for a release."
    """
    text = service.from_template(layout.valid_name(name), name if description is None else description)
    plan = service.create(console.workspace, name, text, category)
    console.apply(plan, file=str(console.workspace.home.path / plan.edits[0].path))


@click.command("put")
@click.argument("name", metavar="SKILL")
@click.argument("path")
@click.argument("source", type=InputFile())
@click.option("--overwrite", is_flag=True, help="Replace the file if the skill has it already.")
@writes
def put(console: Console, name: str, path: str, source: BinaryIO, overwrite: bool) -> None:
    """Write the file SOURCE to PATH in the skill. A SOURCE of - is standard input.

    \b
    Example: hermes-web skills put release-notes references/style.md ~/style.md
    """
    data = source.read(MAX_FILE_BYTES + 1)
    console.apply(
        service.add_file(console.workspace, find_skill(console, name), path, data, overwrite=overwrite)
    )


@click.command("rename-file")
@click.argument("name", metavar="SKILL")
@click.argument("path")
@click.argument("to")
@writes
def rename_file(console: Console, name: str, path: str, to: str) -> None:
    """Rename a support file.

    \b
    Example: hermes-web skills rename-file release-notes a.md references/a.md
    """
    console.apply(service.rename_file(console.workspace, find_skill(console, name), path, to))


@click.command("delete-file")
@click.argument("name", metavar="SKILL")
@click.argument("path")
@writes
def delete_file(console: Console, name: str, path: str) -> None:
    """Delete a support file. It stays in history.

    \b
    Example: hermes-web skills delete-file release-notes references/a.md
    """
    console.apply(service.delete_file(console.workspace, find_skill(console, name), path))


@click.command("move")
@click.argument("skill_name", metavar="SKILL")
@click.option("--name", help="A new name, for both the folder and the header.")
@click.option("--category", help='A new category; "" for none.')
@click.option("--update-jobs", is_flag=True, help="Make the scheduled jobs that load it follow.")
@writes
def move(
    console: Console, skill_name: str, name: str | None, category: str | None, update_jobs: bool
) -> None:
    """Rename a skill, or move it to another category.

    \b
    Example: hermes-web skills move release-notes --category writing
    """
    if name is None and category is None:
        raise click.UsageError(tr("Give --name, --category or both."))
    skill = find_skill(console, skill_name)
    console.apply(service.move(console.workspace, skill, name, category, update_jobs=update_jobs))


@click.command("repair")
@click.argument("name", metavar="SKILL")
@writes
def repair_skill(console: Console, name: str) -> None:
    """Mend a skill that Hermes misses. The cause may be its header, encoding or file name.

    \b
    Example: hermes-web skills repair release-notes --dry-run
    """
    console.apply(repair.plan(console.workspace, find_skill(console, name)))


def _verb_command(verb: str, summary: str) -> click.Command:
    """Return the command that applies one of `service.VERBS` to several skills."""

    @click.command(verb, help=f"{summary}\n\n\b\nExample: hermes-web skills {verb} release-notes")
    @_names_argument
    @writes
    def command(console: Console, names: tuple[str, ...]) -> None:
        found = library.load(console.workspace)
        skills = [found.find(name) for name in names]
        console.apply(service.VERBS[verb](console.workspace, skills))

    return command


enable = _verb_command("enable", "Let Hermes offer these skills again.")
disable = _verb_command("disable", "Switch skills off. Their files stay.")
pin = _verb_command("pin", "Keep the curator away from these skills.")
unpin = _verb_command("unpin", "Take the pin off these skills.")
archive = _verb_command("archive", "Archive skills, so that Hermes does not load them.")
remove = _verb_command(
    "remove", "Delete skills. They stay in history, and `skills restore` brings them back."
)


@click.command("restore")
@_names_argument
@click.option("--category", help="For archived skills. Default: the category that each came from.")
@writes
def restore(console: Console, names: tuple[str, ...], category: str | None) -> None:
    """Bring back archived skills, or deleted ones.

    \b
    Example: hermes-web skills restore release-notes
    """
    workspace, found = console.workspace, library.load(console.workspace)
    present: list[Skill] = []
    deleted: list[timeline.DeletedSkill] = []
    for name in dict.fromkeys(names):
        try:
            present.append(found.find(name, archived=True))
        except NotFound:
            deleted.append(timeline.find_deleted(workspace, name))
    if deleted and (present or category is not None):
        raise Invalid(msg("Bring back deleted skills in a command of their own, without --category."))
    if deleted:
        chosen, notes = timeline.choose_among_namesakes(workspace, deleted)
        console.apply(timeline.bring_back(workspace, chosen), notes)
    else:
        console.apply(service.restore(workspace, present, category))


@click.command("curate")
@click.option(
    "--yours", is_flag=True, help="Also skills that Hermes's curator does not manage, such as your own."
)
@writes
def curate(console: Console, yours: bool) -> None:
    """Mark unused skills stale, or archive them.

    It follows the rules of Hermes's curator, never deletes, and leaves pinned, bundled and hub skills alone.

    \b
    Example: hermes-web skills curate --dry-run
    """
    workspace = console.workspace
    due = curator.due(workspace, library.load(workspace), yours=yours)
    lines = (
        tr(
            "%(path)s: %(old)s → %(new)s (last active %(day)s)",
            path=t.skill.path,
            old=STATES[t.skill.state],
            new=STATES[t.to],
            day=f"{t.idle_since.astimezone():%Y-%m-%d}",
        )
        for t in due
    )
    output.print_lines(lines, err=True)
    if due:
        console.confirm(
            msg_n("Change %(count)s skill?", "Change %(count)s skills?", len(due)),
            [(step.skill.path, step.to) for step in due],
            lambda: [
                (s.skill.path, s.to) for s in curator.due(workspace, library.load(workspace), yours=yours)
            ],
        )
    console.apply(curator.plan(workspace, due), transitions=[step.as_json() for step in due])


@click.command("forecast")
@reads
def forecast(console: Console) -> None:
    """Show which skills Hermes's curator will archive, and when. It supposes that none is used meanwhile.

    \b
    Example: hermes-web skills forecast
    """
    coming = curator.forecast(console.workspace, library.load(console.workspace))
    rules, steps = coming.rules, coming.transitions
    data = {
        "running": rules.is_running,
        "next_run": rules.next_run.isoformat() if rules.is_running else None,
        "transitions": [step.as_json() for step in steps],
    }
    lines = columns.table((f"{s.when.astimezone():%Y-%m-%d}", STATES[s.to], s.skill.path) for s in steps)
    nothing = (
        tr("No skill is under the curator.")
        if rules.is_running
        else tr("The curator is paused or switched off.")
    )
    console.answer(data, lines or [nothing])


@click.command("overlaps")
@reads
def overlaps(console: Console) -> None:
    """List pairs of skills that say much the same.

    \b
    Example: hermes-web skills overlaps
    """
    pairs = search.find_overlaps(console.workspace, library.load(console.workspace).live)
    lines = [f"{pair.score:4.0%}  {pair.one.path}  {pair.other.path}" for pair in pairs]
    console.answer(
        {"overlaps": [pair.as_json() for pair in pairs]}, lines or [tr("No two skills say much the same.")]
    )


@click.command("export")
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
def export_skill(console: Console, name: str, file: Path | None, with_secrets: bool) -> None:
    """Save a skill as a zip, after a check for secrets. The layout is that of agentskills.io.

    \b
    Example: hermes-web skills export release-notes -o notes.zip
    """
    exported = sharing.export(console.workspace, find_skill(console, name), with_secrets=with_secrets)
    if not file and Path(exported.file_name).exists():
        raise Conflict(
            msg("%(path)s already exists. Say where to write with --output.", path=exported.file_name)
        )
    file = file or Path(exported.file_name)
    data = {"files": list(exported.files), "left_out": list(exported.left_out)}
    if console.dry_run:
        console.answer({"path": None, **data}, [*exported.files, tr("Dry run: nothing was written.")])
    else:
        exports.save(console.workspace, file, exported.data)
        console.answer({"path": str(file.resolve()), **data}, [tr("Wrote %(file)s.", file=file)])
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
        output.print_lines(line for review in reviews for line in _review_lines(review))
    plan = sharing.import_plan(console.workspace, reviews, overwrite=overwrite)
    console.apply(plan, reviews=[review.as_json() for review in reviews])


def find_skill(console: Console, name: str) -> Skill:
    """Return the skill with this path or name, with its uses in conversations counted."""
    return skill_use.load_library(console.workspace).find(name)


def _problem_line(problem: Problem) -> str:
    where = f"{problem.file}:{problem.line}" if problem.line else problem.file
    return output.masked(f"  {LEVEL_MARKS[problem.level]} {labelled(where, problem.message)}")


def _table_lines(skills: Sequence[Skill]) -> Iterator[str]:
    rows = (
        (
            s.path,
            STATES[s.state],
            ORIGINS[s.origin],
            s.usage.uses,
            _last_used(s),
            tr("Pinned") if s.usage.pinned else "",
        )
        for s in skills
    )
    headings = (tr("Skill"), tr("State"), tr("Origin"), tr("Uses"), tr("Last used"), "")
    heading, *lines = columns.table([headings, *rows], right=[3])
    yield output.styled(heading, bold=True)
    for skill, line in zip(skills, lines, strict=True):
        yield line
        yield from map(_problem_line, skill.concerns)


def _detail_lines(
    skill: Skill, listing: Sequence[files.File], uses: Sequence[skill_use.Use]
) -> Iterator[str]:
    yield output.styled(skill.path, bold=True)
    labels = [STATES[skill.state], ORIGINS[skill.origin], *([msg("Pinned")] if skill.usage.pinned else [])]
    yield " · ".join(map(translate, labels))
    yield tr("Uses: %(count)s. Last used: %(day)s.", count=skill.usage.uses, day=_last_used(skill))
    yield from (f"  {use.session_id}  {output.masked(use.title)}" for use in uses[:5])
    yield tr(
        "In every prompt (%(count)s characters): %(text)s", count=len(skill.index_line), text=skill.index_line
    )
    yield labelled(skill.main, tr_n("%(count)s character", "%(count)s characters", skill.summary.chars))
    yield from (labelled(file.path, format_bytes(file.size)) for file in listing[1:])
    yield from map(_problem_line, skill.problems)


def _last_used(skill: Skill) -> str:
    return f"{skill.usage.last_used.astimezone():%Y-%m-%d}" if skill.usage.last_used else tr("never")


def _review_lines(review: sharing.Review) -> Iterator[str]:
    yield output.styled(review.path, bold=True)
    for path, file in review.files.items():
        line = f"  {path}  {format_bytes(len(file.data))}"
        yield f"{line}  {tr('executable')}" if file.executable else line
    yield from (f"  {path}  {tr('(left out)')}" for path in review.left_out)
    yield from map(_problem_line, review.problems)
