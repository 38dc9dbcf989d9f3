"""The `prompt` command, and `skills trim`, which makes the prompt shorter."""

from collections.abc import Iterator

import click

from hermes_web.cli import columns, diffs, output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import labelled, sentences, tr, translate
from hermes_web.cli.options import reveal_option
from hermes_web.errors import Refusal
from hermes_web.message import msg
from hermes_web.upkeep.prompt import queries, savings
from hermes_web.upkeep.prompt.queries import Prompt, Survey
from sessions.platforms import platform_name

_EDITED_WITH = {
    "soul": "SOUL.md",
    "memory": "memory list",
    "user": "memory list --store user",
    "skills": "skills list",
}


@click.command("prompt")
@click.option("--session", default="", metavar="ID", help="The conversation. Default: the latest.")
@click.option("--platform", default="", metavar="NAME", help="Take the latest on this platform.")
@click.option("--compare", "other", metavar="ID", help="Show what differs from this conversation's prompt.")
@click.option("--text", "with_text", is_flag=True, help="Print the prompt itself.")
@reveal_option
@reads
def prompt_command(
    console: Console, session: str, platform: str, other: str | None, with_text: bool, reveal: bool
) -> None:
    """Show a conversation's system prompt by part, with its size and what could be saved.

    \b
    Example: hermes-web prompt --platform telegram
    """
    found = queries.survey(console.workspace, session, platform)
    data = {
        **found.shown.as_json(with_text=with_text),
        "platforms": [prompt.as_json() for prompt in found.by_platform],
        "over_time": [prompt.as_json() for prompt in found.over_time],
        "note": str(queries.CAVEAT),
    }
    data["savings"], advice = _savings(
        console, "" if platform.lower() in savings.LOCAL_PLATFORMS else platform
    )
    lines = (
        [found.shown.text] if with_text else [*_survey_lines(found), "", *advice, translate(queries.CAVEAT)]
    )
    if other is not None:
        data["compared"], lines = _compare(queries.get_prompt(console.workspace, other), found.shown, reveal)
    console.answer(data, lines, raw=reveal)


@click.command("trim")
@click.option("--platform", default="", metavar="NAME", help="Only on this platform, such as telegram.")
@click.option("--keep", multiple=True, metavar="NAME", help="Leave this skill on. May be repeated.")
@writes
def trim(console: Console, platform: str, keep: tuple[str, ...]) -> None:
    """Switch off the skills that were never used. Pinned ones and those of jobs stay on.

    \b
    Example: hermes-web skills trim --platform telegram --dry-run
    """
    workspace = console.workspace
    saving = savings.find(workspace, platform).without(keep)
    if not console.json:
        spared = (
            tr("Stays on: %(name)s (%(reason)s)", name=item.skill.name, reason=item.reason)
            for item in saving.spared
        )
        output.print_lines([saving.message, *(f"  {name}" for name in saving.names), *spared])
    if saving.skills:
        console.confirm(
            msg("Switch these skills off?"),
            saving.names,
            lambda: savings.find(workspace, platform).without(keep).names,
        )
    console.apply(savings.plan(workspace, saving), savings=saving.as_json())
    if saving.skills and not (console.json or console.dry_run):
        output.print_lines([savings.RESTART_NOTE])


def _savings(console: Console, platform: str) -> tuple[dict[str, object], list[str]]:
    """Return the saving as JSON and as lines. What keeps it from being known must not hide the prompt."""
    try:
        saving = savings.find(console.workspace, platform)
    except Refusal as refusal:
        return {"skills": [], "chars": 0, "tokens": 0, "problem": str(refusal)}, [translate(refusal)]
    command = f"{console.location.program} skills trim{f' --platform {platform}' if platform else ''}"
    return saving.as_json(), [
        sentences(saving.message, tr("Preview with: %(command)s", command=f"{command} --dry-run"))
    ] if saving.skills else []


def _survey_lines(found: Survey) -> Iterator[str]:
    shown = found.shown
    yield output.styled(_heading(shown), bold=True)
    rows: list[tuple[object, ...]] = [("", tr("Characters"), tr("Tokens"), tr("Share"), tr("Where"))]
    where = {**_EDITED_WITH, "context": " ".join([shown.folder, *shown.context_files]).strip()}
    for part in shown.parts:
        share, place = part.chars / max(shown.chars, 1), where.get(part.name, "") if part.chars else ""
        rows.append((part.title, f"{part.chars:,}", f"{part.tokens:,}", f"{share:.0%}", place))
    rows.append((tr("In all"), f"{shown.chars:,}", f"{shown.tokens:,}", "", ""))
    yield from columns.table(rows, right=[1, 2, 3])
    for title, prompts in ((tr("By platform"), found.by_platform), (tr("Over time"), found.over_time)):
        if len(prompts) > 1:
            yield from ("", output.styled(title, bold=True))
            yield from columns.table(
                (
                    (
                        f"{p.started:%Y-%m-%d}",
                        platform_name(p.platform),
                        f"{p.chars:,}",
                        f"{p.tokens:,}",
                        p.session_id,
                    )
                    for p in prompts
                ),
                right=[2, 3],
            )


def _compare(before: Prompt, after: Prompt, reveal: bool) -> tuple[dict[str, object], list[str]]:
    parts, lines = [], columns.table([(tr("From:"), _heading(before)), (tr("To:"), _heading(after))])
    for change in queries.compare(before, after):
        rows = list(diffs.text_rows(change.before.text, change.after.text, reveal=reveal))
        sizes = {"chars": change.chars, "tokens": change.tokens}
        parts.append({"name": change.after.name, **sizes, "diff": diffs.as_patch(rows)})
        size = (
            tr("%(change)s characters", change=f"{change.chars:+,}")
            if change.before != change.after
            else tr("the same")
        )
        lines += [
            output.styled(labelled(change.after.title, size), bold=True),
            *(diffs.coloured(*r) for r in rows),
        ]
    return {"session_id": before.session_id, "parts": parts}, lines


def _heading(prompt: Prompt) -> str:
    platform = translate(platform_name(prompt.platform))
    return f"{prompt.title} ({platform}, {prompt.started:%Y-%m-%d %H:%M}, {prompt.session_id})"
