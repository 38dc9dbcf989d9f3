"""The `lessons` commands: corrections that recur, their fixes, and merging, splitting and dismissing them."""

from collections.abc import Iterator, Sequence
from functools import reduce

import click

from hermes_web.cli import output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import labelled, tr, translate
from hermes_web.errors import Invalid
from hermes_web.message import msg
from hermes_web.upkeep.lessons import index, queries, service
from hermes_web.upkeep.lessons.queries import Lesson

_QUOTED = 5


@click.group("lessons", cls=LazyGroup)
def lessons_group() -> None:
    """See what you had to say twice, and fix its cause."""


@click.command("list")
@click.option("--dismissed", is_flag=True, help="List the dismissed lessons instead.")
@reads
def list_lessons(console: Console, dismissed: bool) -> None:
    """List the corrections that recur, with their likely causes and fixes.

    \b
    Example: hermes-web lessons list
    """
    _update(console)
    found = queries.list_lessons(console.workspace, dismissed=dismissed)
    listed = [{**one.as_json(), "fixes": [remedy.id for remedy in service.remedies(one)]} for one in found]
    console.answer(
        {"lessons": listed}, [line for one in found for line in _lines(one)] or [tr("No lessons.")]
    )


@click.command("fix")
@click.argument("lesson_id", metavar="ID")
@click.argument("fix", required=False)
@click.option("--text", help="The new step or entry.")
@click.option("--store", default="memory", show_default=True, help="Where a new entry goes.")
@writes
def fix_lesson(console: Console, lesson_id: str, fix: str | None, text: str | None, store: str) -> None:
    """Apply one of a lesson's fixes, and start watching. Without FIX, only start watching.

    \b
    Example: hermes-web lessons fix 3f2a9c1b7d step --text "Reload nginx."
    """
    lesson, workspace = _find(console, lesson_id), console.workspace
    remedy = service.find_remedy(lesson, fix) if fix else None
    if (text is not None) != bool(remedy and remedy.draft is not None):
        raise Invalid(msg("Give --text with the fixes step, replace and add, and only with those."))
    if remedy:
        plan = service.plan_remedy(workspace, remedy, text or "", store)
        console.show_and_apply(service.fix(workspace, lesson, remedy, plan))
    else:
        console.apply(service.mark_fixed(workspace, lesson))


@click.command("mark")
@click.argument("session")
@click.argument("message", type=int)
@writes
def mark(console: Console, session: str, message: int) -> None:
    """Mark a message as wrong, which makes it a lesson.

    \b
    Example: hermes-web lessons mark 20260301_093000_a1b2c3 412
    """
    _update(console)
    workspace = console.workspace
    lesson_id, plan = service.mark_wrong(workspace, service.find_message(workspace, session, message))
    console.apply(plan, lesson=lesson_id)


@click.command("merge")
@click.argument("lesson_id", metavar="ID")
@click.argument("other")
@writes
def merge(console: Console, lesson_id: str, other: str) -> None:
    """Make two lessons one.

    \b
    Example: hermes-web lessons merge 3f2a9c1b7d 91be02c4a6
    """
    console.apply(service.merge(console.workspace, _find(console, lesson_id), _find(console, other)))


@click.command("split")
@click.argument("lesson_id", metavar="ID")
@click.argument("messages", type=int, nargs=-1, required=True, metavar="MESSAGE...")
@writes
def split(console: Console, lesson_id: str, messages: Sequence[int]) -> None:
    """Take messages out of a lesson. Two or more become a lesson of their own.

    \b
    Example: hermes-web lessons split 3f2a9c1b7d 412 530
    """
    console.apply(service.split(console.workspace, _find(console, lesson_id), messages))


@click.command("dismiss")
@click.argument("lesson_id", metavar="ID")
@click.option("--undo", is_flag=True, help="Bring a dismissed lesson back.")
@writes
def dismiss(console: Console, lesson_id: str, undo: bool) -> None:
    """Hide a lesson, also when it comes up again.

    \b
    Example: hermes-web lessons dismiss 3f2a9c1b7d
    """
    console.apply(service.dismiss(console.workspace, _find(console, lesson_id), undo=undo))


def _update(console: Console) -> None:
    with output.status_line(tr("Reading conversations")):
        index.update_all(console.workspace)


def _find(console: Console, lesson_id: str) -> Lesson:
    _update(console)
    return queries.get_lesson(console.workspace, lesson_id)


def _lines(lesson: Lesson) -> Iterator[str]:
    yield f"{lesson.id}  {translate(lesson.tally)} · {translate(lesson.watch or lesson.state_label)}"
    for one in lesson.corrections[-_QUOTED:]:
        yield f"  “{one.text}”  ({one.session_id} {one.message_id})"
    if lesson.state != "watching":
        for cause in lesson.causes:
            where = cause.skill.name if cause.skill else cause.path
            yield "  " + reduce(
                labelled, filter(None, (translate(cause.label), where, " ".join(cause.text.split())))
            )
        yield "  " + labelled(
            tr("Fixes"), ", ".join(f"{r.id} ({translate(r.label)})" for r in service.remedies(lesson))
        )
    yield ""
