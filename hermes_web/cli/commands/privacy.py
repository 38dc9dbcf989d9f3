"""The `secrets`, `forget`, `erase` and `recover` commands."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

import click

from hermes_web.app import wiring
from hermes_web.cli import output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import DRY_RUN, Console, reads, writes
from hermes_web.cli.language import labelled, sentences, tr, translate
from hermes_web.cli.options import reveal_option
from hermes_web.cli.output import status_line
from hermes_web.jobs import Progress, no_progress
from hermes_web.message import msg, program
from hermes_web.privacy import erasing, forget, forget_places, forget_targets, known_values, recovery
from hermes_web.privacy.forget_report import ROTATE, Holding, Outcome, Preview, Unreached
from hermes_web.privacy.secret_scan import Scan, SecretFinding, scan
from hermes_web.sync.service import blocking_secret
from hermes_web.text.encoding import detect_encoding, needs_conversion
from hermes_web.text.scrub import PLACEHOLDER

_HEADINGS = {
    "findings": msg("Secrets"),
    "personal": msg("Personal details"),
    "examples": msg("Likely examples"),
    "dismissed": msg("Dismissed"),
}
_MAX_COPIES_SHOWN = 10


@click.group("secrets", cls=LazyGroup)
def secrets_group() -> None:
    """Find keys, passwords and personal details. To remove one, see `forget`."""


@click.command("scan")
@click.option("--all", "everything", is_flag=True, help="List likely examples and dismissed findings too.")
@reveal_option
@reads
def scan_home(console: Console, everything: bool, reveal: bool) -> None:
    """Look through memory, skills, history and conversations.

    \b
    Example: hermes-web secrets scan
    """
    found = _scan_with_progress(console)
    groups = found.sorted_out(known_values.read_dismissals(console.workspace).ids)
    folded = 0 if everything else len(groups["examples"])
    if not everything:
        groups["examples"] = groups["dismissed"] = []
    data = {name: [finding.as_json(reveal=reveal) for finding in group] for name, group in groups.items()}
    lines = _finding_lines(groups, reveal, folded)
    console.answer({**data, "problems": list(map(str, found.problems))}, lines)
    for problem in found.problems:
        output.warn(problem)


@click.command("dismiss")
@click.argument("finding_id", metavar="ID")
@click.option("--undo", is_flag=True, help="Show the finding again.")
@writes
def dismiss_finding(console: Console, finding_id: str, undo: bool) -> None:
    """Say that a finding is no secret, so that scans leave it out.

    \b
    Example: hermes-web secrets dismiss 3fa9c1d27b40
    """
    if finding_id not in known_values.read_dismissals(console.workspace).ids:
        _scan_with_progress(console).get(finding_id)
    if console.dry_run:
        console.answer({"change": None}, [DRY_RUN])
        return
    known_values.set_dismissed(console.workspace, finding_id, dismissed=not undo)
    console.answer(
        {"change": None, "dismissed": not undo}, [tr("It will show again.") if undo else tr("Dismissed.")]
    )


@click.command("forget", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@click.option("--entry", metavar="ID", help="A memory entry, with its earlier wordings.")
@click.option("--finding", metavar="ID", help="A finding of `secrets scan` or `sync`.")
@click.option("--finish", is_flag=True, help="Finish a run that was interrupted, or had to wait for Hermes.")
@click.option(
    "--skip",
    multiple=True,
    type=click.Choice(forget_places.PLACE_KEYS),
    metavar="PLACE",
    help=f"Leave a place alone: {', '.join(forget_places.PLACE_KEYS)}.",
)
@click.option(
    "--credential-files", is_flag=True, help="Remove credential files from history. They stay on disk."
)
@click.option("--keep", multiple=True, metavar="PATH", help="With --credential-files: leave this one in.")
@writes
def forget_command(
    console: Console,
    entry: str | None,
    finding: str | None,
    finish: bool,
    skip: tuple[str, ...],
    credential_files: bool,
    keep: tuple[str, ...],
) -> None:
    """Remove a text from memory, skills, history and conversations, for good.

    The text comes from standard input, so that it stays out of your shell's history. In a terminal, you are
    asked for it. The exit status is 1 while the run is unfinished, or a copy is known to remain.

    \b
    Example: hermes-web forget --dry-run < leaked-key.txt
    """
    if click.get_current_context().args:  # Click's own error would print the text.
        raise click.UsageError(tr("Unknown option or argument. The text to forget goes on standard input."))
    if sum([entry is not None, finding is not None, finish, credential_files]) > 1:
        raise click.UsageError(tr("Give only one of --entry, --finding, --finish and --credential-files."))
    if (credential_files and skip) or (keep and not credential_files):
        raise click.UsageError(tr("--keep goes with --credential-files, and --skip with the others."))
    if credential_files:
        outcome = _remove_credential_files(console, keep)
    elif finish:
        outcome = _finish(console, skip)
    else:
        outcome = _forget(console, entry, finding, skip)
    if outcome and not outcome.is_complete:
        click.get_current_context().exit(1)


@click.command("erase")
@writes
def erase_command(console: Console) -> None:
    """Delete all that hermes-web keeps about this home, for good. Hermes's own files stay.

    \b
    Example: hermes-web --home ~/.hermes erase --dry-run
    """
    # Not `console.workspace`, which would first record the home.
    workspace = wiring.open_workspace(console.options.home, console.options.data_root)
    found = erasing.stored_items(workspace)
    lines = [labelled(item.part.label, item.path) for item in found]
    data = {"change": None, "removed": [item.as_json() for item in found]}
    if console.dry_run:
        console.answer(data, [*lines, DRY_RUN])
        return
    if found and not console.yes:
        output.print_lines(lines, err=True)
        console.confirm(
            msg("Erase all this? It cannot be undone."),
            data["removed"],
            lambda: [item.as_json() for item in erasing.stored_items(workspace)],
        )
    erasing.erase(workspace)
    erased = [
        sentences(tr("Erased."), erasing.LEFT),
        tr("Any other hermes-web command on this home starts a new history."),
    ]
    nothing = [tr("hermes-web keeps nothing about %(path)s.", path=workspace.home.path)]
    console.answer(data, [*(lines if console.yes else []), *erased] if found else nothing)


@click.command("recover")
@writes
def recover_command(console: Console) -> None:
    """Bring back the memory and skills of a home that was deleted, made anew or rolled back.

    What was written since stays. Keys and conversations were never in the history, so they do not return.

    \b
    Example: hermes-web --home ~/.hermes recover
    """
    workspace = console.workspace_as_found
    found = recovery.offer(workspace)
    state = {"home": workspace.home.path, "time": f"{found.wanted.time:%Y-%m-%d %H:%M}"}
    data = {"change": None, "paths": found.paths, "kept": found.kept}
    if console.dry_run:
        console.answer(
            data,
            [*found.paths, tr("Dry run: this would bring back what %(home)s held on %(time)s.", **state)],
        )
    else:
        saved = recovery.recover(workspace, found)
        lines = (
            [
                sentences(
                    tr("Brought back what %(home)s held on %(time)s.", **state), console.undo(saved.change_id)
                )
            ]
            if saved.change_id
            else []
        )
        lines.append(tr("If your keys are gone too, run “hermes setup” to enter them again."))
        paths = [revision.path for revision in saved.revisions]
        console.answer({**data, "change": saved.change_id, "paths": paths}, lines)
        for warning in saved.warnings:
            output.warn(warning.message)
    if found.remark:
        output.warn(found.remark)


def _scan_with_progress(console: Console) -> Scan:
    with status_line() as show:
        return scan(console.workspace, show)


def _finding_lines(groups: Mapping[str, Sequence[SecretFinding]], reveal: bool, folded: int) -> Iterator[str]:
    if not groups["findings"]:
        yield tr("No secret was found.")
    for name, group in groups.items():
        if group:
            yield output.styled(f"{translate(_HEADINGS[name])} ({len(group):,})", bold=True)
        for finding in group:
            variable = f"  ({translate(finding.stored_as)})" if finding.variable else ""
            value = finding.value if reveal else finding.masked
            yield f"{finding.id}  {translate(finding.label)}  {value}{variable}"
            yield from (
                labelled(f"    {translate(seen.area)}, {seen.title or seen.where.name}", seen.excerpt)
                for seen in finding.sightings
            )
            if finding.more:
                yield f"    {output.and_more(finding.more)}"
    if groups["findings"] or groups["personal"]:
        yield tr("Remove one with: %(command)s", command=f"{program()} forget --finding ID")
        yield tr("If it is no secret: %(command)s", command=f"{program()} secrets dismiss ID")
    if folded:
        yield tr("Likely examples: %(count)s. List them with --all.", count=folded)


def _forget(console: Console, entry: str | None, finding: str | None, skip: Sequence[str]) -> Outcome | None:
    workspace, texts = console.workspace, _texts_to_forget(console, entry, finding)
    wordings = [labelled(tr("Forget"), text) for text in forget_targets.shown(workspace, texts) if entry]

    def look(progress: Progress) -> tuple[object, Preview]:
        now = forget_targets.of_entry(workspace, entry) if entry else texts
        return now == texts, forget.preview(workspace, forget.scrubber_for(texts), progress)

    if not _preview_and_confirm(console, look, skip, wordings):
        return None
    with status_line() as show:
        outcome = forget.forget(workspace, texts, skip, show)
    console.answer(outcome.as_json(), _outcome_lines(outcome))
    return outcome


def _finish(console: Console, skip: Sequence[str]) -> Outcome | None:
    workspace = console.workspace

    def look(progress: Progress) -> tuple[object, Preview]:
        stones = forget.unfinished_tombstones(workspace)
        return stones.encode(), forget.preview(workspace, stones.scrubber(), progress, files=stones.files)

    if not _preview_and_confirm(console, look, {*skip, *forget.unfinished_skips(workspace)}):
        return None
    with status_line() as show:
        outcome = forget.finish(workspace, skip, show)
    console.answer(outcome.as_json(), _outcome_lines(outcome))
    return outcome


def _preview_and_confirm(
    console: Console,
    look: Callable[[Progress], tuple[object, Preview]],
    skip: Collection[str],
    heading: Sequence[str] = (),
) -> bool:
    """Show the preview, and return whether to go ahead.

    `look` returns what is to be forgotten, and the preview of that.
    """
    if console.yes and not console.dry_run:
        return True
    with status_line() as show:
        subject, preview = look(show)
    lines = [*heading, *_preview_lines(preview, skip)]
    if console.dry_run:
        console.answer(preview.as_json(skip), [*lines, DRY_RUN])
        return False

    def again() -> object:
        subject, preview = look(no_progress)
        return subject, preview.shown

    output.print_lines(lines, err=True)
    question = msg("Replace it with “%(placeholder)s”? This cannot be undone.", placeholder=PLACEHOLDER)
    console.confirm(question, (subject, preview.shown), again)
    return True


def _remove_credential_files(console: Console, keep: Sequence[str]) -> Outcome | None:
    workspace = console.workspace

    def chosen() -> list[forget.RecordedFile]:
        return forget.exclude_kept_files(forget.find_credential_files(workspace), keep)

    if not (files := chosen()):
        console.answer(
            {"files": [], "finished": True}, [tr("There is no credential file to remove from history.")]
        )
        return None
    data = {"files": [vars(file) for file in files]}
    lines = [
        f"  {file.path} {'' if file.on_disk else tr('(no longer on disk: the last copy)')}".rstrip()
        for file in files
    ]
    preview = [tr("To be removed from history. The files on disk stay:"), *lines]
    if console.dry_run:
        console.answer(data, [*preview, DRY_RUN])
        return None
    if not console.yes:
        output.print_lines(preview, err=True)
    console.confirm(msg("Remove them from history? This cannot be undone."), files, chosen)
    with status_line() as show:
        outcome = forget.remove_credential_files(workspace, files, show)
    done = [
        tr("Removed from history. The files on disk stay:"),
        *lines,
        translate(forget.CREDENTIAL_FILES_ADVICE),
    ]
    console.answer(
        {**data, "finished": not outcome.waiting}, _waiting_lines(outcome) if outcome.waiting else done
    )
    return outcome


def _texts_to_forget(console: Console, entry: str | None, finding: str | None) -> list[str]:
    if entry is not None:
        return forget_targets.of_entry(console.workspace, entry)
    if finding is None:
        return forget_targets.of_text(console.workspace, _read_text())
    found = blocking_secret(console.workspace, finding) or _scan_with_progress(console).get(finding)
    return forget_targets.of_text(console.workspace, found.value)


def _read_text() -> str:
    """Return the text to forget, from a hidden prompt or from standard input."""
    if sys.stdin.isatty():
        # The command starts over if its preview goes out of date, and need not ask again.
        kept = click.get_current_context().meta
        if "forget.text" not in kept:
            kept["forget.text"] = click.prompt(tr("Text to forget (not shown)"), hide_input=True, err=True)
        return str(kept["forget.text"])
    data = sys.stdin.buffer.read(8 * forget_targets.MAX_CHARS + 8)
    encoding = detect_encoding(data) if needs_conversion(data) else None
    return data.decode(encoding or "utf-8", errors="surrogateescape")


def _preview_lines(preview: Preview, skip: Collection[str]) -> Iterator[str]:
    if preview.notice:
        yield translate(preview.notice)
    for holding in (holding for holding in preview.holdings if holding.matters):
        place = holding.place
        yield output.styled(
            f"{translate(place.label)} [{tr('skipped') if place.key in skip else place.key}]", bold=True
        )
        yield from _copy_lines(holding, excerpts=True)
        yield from (f"  {translate(note)}" for note in (holding.problem, place.unseen) if note)
    yield from _unreached_lines(tr("Will not be changed"), preview.left(skip))


def _outcome_lines(outcome: Outcome) -> Iterator[str]:
    for holding in outcome.removed:
        yield output.styled(labelled(tr("Removed"), holding.place.label), bold=True)
        yield from _copy_lines(holding, excerpts=False)
    yield from _waiting_lines(outcome) if outcome.waiting else [output.styled(outcome.summary, bold=True)]
    yield from _unreached_lines(tr("Not reached"), outcome.unreached)
    yield translate(ROTATE)


def _waiting_lines(outcome: Outcome) -> Iterator[str]:
    yield output.styled(outcome.summary, bold=True, fg="yellow")
    yield from (f"  {translate(item.reason)}" for item in outcome.waiting)
    yield "  " + tr("Finish with: %(command)s", command=f"{program()} forget --finish")


def _copy_lines(holding: Holding, *, excerpts: bool) -> Iterator[str]:
    for copy, amount in holding.counted[:_MAX_COPIES_SHOWN]:
        line = f"  {translate(copy.title or copy.name)}, {translate(amount)}"
        yield labelled(line, copy.excerpt) if excerpts and copy.excerpt else line
    if more := len(holding.copies[_MAX_COPIES_SHOWN:]):
        yield f"  {output.and_more(more)}"


def _unreached_lines(heading: str, items: Sequence[Unreached]) -> Iterator[str]:
    yield output.styled(heading, bold=True)
    for item in items:
        if item.name and item.found:
            yield "  " + sentences(tr("%(name)s holds it.", name=item.name), item.reason)
        else:
            yield "  " + (labelled(item.name, item.reason) if item.name else translate(item.reason))
