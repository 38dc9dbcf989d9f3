"""The `sessions` commands that search, list, show, export and delete conversations."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import click

from hermes_web import exports
from hermes_web.cli import columns, output, searching
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import labelled, sentences, tr, tr_n, translate
from hermes_web.cli.options import WholeNumber, limit_option, output_option, reveal_option
from hermes_web.cli.output import status_line
from hermes_web.message import msg, msg_n
from hermes_web.text import inputs, secrets
from hermes_web.text.query import Query, parse
from sessions import (
    as_json,
    deletion,
    details,
    export,
    file_only,
    indexer,
    queries,
    search,
    search_index,
    service,
    transcript,
)
from sessions.deletion import Deletion
from sessions.details import Details
from sessions.messages import SPEAKERS, ChatMessage
from sessions.platforms import platform_name
from sessions.queries import Conversation
from sessions.search import ORDERS, Order
from sessions.space import format_bytes
from sessions.state_db import NoDatabase

_offset_option = click.option(
    "--offset", metavar="N", type=WholeNumber(0, 10**9), default=0, help="Skip this many."
)
_folder_option = click.option(
    "--folder", default="", metavar="PATH", help="Only those that ran in this project folder, or below it."
)
_MAX_CONVERSATIONS_SHOWN = 20
_STATES = {"compacted": msg("Compacted"), "undone": msg("Undone")}
_export_option = click.option(
    "--export",
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="First save them to this new file, as JSON Lines.",
)
_shrink_option = click.option("--shrink", is_flag=True, help="Then give the unused space back to the disk.")


@click.group("sessions", cls=LazyGroup)
def sessions_group() -> None:
    """Search, read, export and delete conversations.

    ID is a conversation's id, or the start of it.
    """


@click.command("search", context_settings=searching.QUERY_SETTINGS)
@searching.query_argument
@limit_option(20, "messages")
@_offset_option
@click.option("--sort", type=click.Choice(ORDERS), default=ORDERS[0], show_default=True, help="The order.")
@_folder_option
@reads
def search_messages(console: Console, text: str, limit: int, offset: int, sort: Order, folder: str) -> None:
    """Find messages, in any script.

    QUERY takes words, "phrases", OR, NOT, prefix*, and the filters role:, source:, tool:, in:, before: and
    after:.

    \b
    Example: hermes-web sessions search '"rate limit" role:user after:30d'
    """
    query = parse(text)
    with suppress(NoDatabase):  # There may be files all the same.
        searching.finish_index(console.workspace)
    within = queries.Selection(folder=_full_path(folder))
    found = search.all_messages(
        console.workspace, query, limit=limit, offset=offset, order=sort, within=within
    )
    console.answer(as_json.results(found), _result_lines(found, query))
    if found.problem:
        output.warn(found.problem)


@click.command("list")
@limit_option(20, "conversations")
@_offset_option
@click.option("--source", default="", help="Such as cli, telegram or cron.")
@click.option("--model", default="", help="The model's whole name.")
@click.option(
    "--kind",
    type=click.Choice([*queries.KINDS, *queries.UNLISTED]),
    help="Your own, the automatic ones, those only in files, or those that Hermes does not list.",
)
@click.option(
    "--since", metavar="WHEN", help="Last active since a date, a time, yesterday, or an age such as 3d."
)
@click.option("--until", metavar="WHEN", help="Like --since.")
@_folder_option
@reads
def list_conversations(
    console: Console,
    limit: int,
    offset: int,
    source: str,
    model: str,
    kind: str,
    since: str,
    until: str,
    folder: str,
) -> None:
    """List conversations, the most recently active first.

    \b
    Example: hermes-web sessions list --kind own --since 7d
    """
    after = inputs.parse_time(since) if since else None
    before = inputs.parse_time(until, end_of_day=True) if until else None
    selection = queries.Selection(source, model, kind or "", after, before, folder=_full_path(folder))
    found = queries.list_conversations(console.workspace, selection, limit=limit, offset=offset)
    lines = _conversation_lines(found.conversations)
    count = output.count_line(len(lines), found.total) if found.total else tr("No conversation matches.")
    console.answer(as_json.listing(found), [*lines, count])


@click.command("show")
@click.argument("name", metavar="ID")
@click.option(
    "--at", type=WholeNumber(0), metavar="MESSAGE", help="Only this message, and five on each side."
)
@reveal_option
@reads
def show(console: Console, name: str, at: int | None, reveal: bool) -> None:
    """Print a conversation, with its tokens, cost and tools.

    \b
    Example: hermes-web sessions show 20260301_0930 --at 412
    """
    workspace, shown = console.workspace, str if reveal else secrets.mask
    if in_file := file_only.find(workspace.home, name):
        said = [
            m for m in file_only.read_messages(in_file) if at is None or abs(m.id - at) <= transcript.CONTEXT
        ]
        lines = (f"\n[{message.id}] {_speaker(message.role)}\n{shown(message.text)}" for message in said)
        data = as_json.conversation(queries.from_file(in_file))
        data["messages"] = [as_json.message(message, shown) for message in said]
        console.answer(
            data, [tr("%(title)s (only in %(file)s)", title=in_file.title, file=in_file.file.name), *lines]
        )
        return
    page = (
        transcript.read_page(workspace, name) if at is None else transcript.read_context(workspace, name, at)
    )
    messages = list(transcript.read_whole(workspace, page.conversation) if at is None else page.messages)
    used = details.get_details(workspace, page.conversation, list(page.outline.originals))
    data = as_json.conversation(page.conversation) | as_json.details(used)
    data["messages"] = [as_json.message(message, shown) for message in messages] if console.json else []
    console.answer(data, _transcript_lines(page.conversation, used, messages, shown))


@click.command("export")
@click.argument("name", metavar="ID")
@click.option(
    "--format", "form", type=click.Choice(export.FORMATS), help="Default: by FILE's name, else markdown."
)
@output_option()
@click.option("--redact", is_flag=True, help="Mask secrets.")
@writes
def export_conversation(
    console: Console, name: str, form: str | None, file: Path | None, redact: bool
) -> None:
    """Export a conversation as Markdown or JSON.

    Markdown is for reading. JSON has every stored field.

    \b
    Example: hermes-web sessions export 20260301_0930 -o chat.md --redact
    """
    form = form or ("json" if (file.suffix == ".json" if file else console.json) else "markdown")
    conversation = queries.get_conversation(console.workspace, name)
    text = "".join(export.export(console.workspace, conversation, form, redact=redact))
    if file and not console.dry_run:
        exports.save(console.workspace, file, text.encode())
        console.answer({"path": str(file.resolve())}, [tr("Wrote %(file)s.", file=file)])
    elif form == "json":
        click.echo(text, nl=False)
    else:
        console.answer({"id": conversation.id, "text": text}, [text.rstrip()], raw=True)


@click.command("index")
@click.option("--rebuild", is_flag=True, help="Start again from nothing.")
@writes
def index(console: Console, rebuild: bool) -> None:
    """Update the search index, and purge deleted text from it.

    Searching and the dashboard do this as needed.

    \b
    Example: hermes-web sessions index --rebuild
    """
    workspace = console.workspace
    if rebuild and not console.dry_run:
        indexer.discard_index(workspace)
    reached = (
        indexer.coverage(workspace) if console.dry_run else searching.finish_index(workspace, thorough=True)
    )
    size = search_index.size(workspace)
    summary = tr_n(
        "%(count)s message is indexed, in %(size)s.",
        "%(count)s messages are indexed, in %(size)s.",
        reached.indexed,
        size=format_bytes(size),
    )
    console.answer({"change": None, **as_json.coverage(reached), "bytes": size}, [summary])


@click.command("delete")
@click.argument("names", metavar="ID...", nargs=-1, required=True)
@_export_option
@_shrink_option
@writes
def delete(console: Console, names: tuple[str, ...], file: Path | None, shrink: bool) -> None:
    """Delete conversations, with their continuations and subagents. This cannot be undone.

    \b
    Example: hermes-web sessions delete 20260301_0930 --export kept.jsonl
    """
    _confirm_and_delete(console, lambda: deletion.plan_delete(console.workspace, names), file, shrink)


@click.command("prune")
@click.option(
    "--older-than",
    "days",
    type=WholeNumber(0),
    required=True,
    metavar="DAYS",
    help="Since the last message.",
)
@click.option("--source", default="", help="Only from this source, such as cron.")
@click.option("--include-archived", "archived", is_flag=True, help="Also those that are archived in Hermes.")
@_export_option
@_shrink_option
@writes
def prune(console: Console, days: int, source: str, archived: bool, file: Path | None, shrink: bool) -> None:
    """Delete old conversations. This cannot be undone.

    \b
    Example: hermes-web sessions prune --older-than 90 --source cron --dry-run
    """
    _confirm_and_delete(
        console, lambda: deletion.plan_prune(console.workspace, days, source, archived=archived), file, shrink
    )


def _full_path(folder: str) -> str:
    """Return a relative folder as a full path. A full one stays: Hermes may have run on another machine."""
    return (
        folder if not folder or PureWindowsPath(folder).anchor else str(Path(folder).expanduser().resolve())
    )


def _conversation_lines(found: Sequence[Conversation]) -> list[str]:
    rows = (
        (c.id, _last_active(c), platform_name(c.source), c.messages, " ".join(c.title.splitlines()))
        for c in found
    )
    return columns.table(rows, right=[3])


def _speaker(role: str) -> str:
    return translate(SPEAKERS.get(role, role))


def _result_lines(found: search.Results, query: Query) -> Iterator[str]:
    for group in found.groups:
        yield output.styled(f"{group.id}  {group.title}", bold=True)
        for hit in group.hits:
            yield searching.highlighted(
                f"  {hit.message_id:>6}  {hit.time:%Y-%m-%d}  {labelled(hit.tool or _speaker(hit.role), '')}",
                hit.snippet,
            )
    shown = sum(len(group.hits) for group in found.groups)
    yield (
        output.count_line(shown, found.total)
        if found.total
        else sentences(tr("No message matches."), searching.prefix_hint(query))
    )


def _transcript_lines(
    conversation: Conversation, used: Details, messages: list[ChatMessage], shown: Callable[[str], str]
) -> Iterator[str]:
    yield output.styled(conversation.title, bold=True)
    facts = [conversation.id, translate(platform_name(conversation.source)), conversation.model]
    facts.append(tr_n("%(count)s message", "%(count)s messages", conversation.messages))
    facts += [
        labelled(details.TOKEN_LABELS[name], f"{count:,}") for name, count in used.tokens.items() if count
    ]
    yield " · ".join(filter(None, [*facts, f"US${used.cost:.4f}" if used.cost else ""]))
    if used.tools:
        yield labelled(tr("Tools"), output.tally(used.tools.items()))
    for message in messages:
        labels = [
            _speaker(message.role),
            message.tool,
            f"({translate(_STATES[message.state])})" if message.state in _STATES else "",
        ]
        yield ""
        yield output.styled(
            f"[{message.id}] {message.time:%Y-%m-%d %H:%M} {' '.join(filter(None, labels))}", bold=True
        )
        texts = [message.body, *(f"→ {call.name}\n{call.text}" for call in message.calls)]
        yield from (shown(text).replace("\r\n", "\n") for text in texts if text)


def _last_active(conversation: Conversation) -> str:
    return f"{conversation.last_active:%Y-%m-%d %H:%M}" if conversation.active_at else tr("no date")


def _confirm_and_delete(
    console: Console, make_plan: Callable[[], Deletion], file: Path | None, shrink: bool
) -> None:
    """Preview a deletion, ask, export if `file` is given, and delete."""
    plan = make_plan()
    data = {"change": None, "dry_run": console.dry_run, **as_json.deletion(plan)}
    if not plan.conversations:
        console.answer(data, [tr("No conversation matches, so nothing was deleted."), *plan.exceptions()])
        return
    if file:
        exports.check_destination(console.workspace, file)
        export.check_new_file(file)
    notes = [note] if (note := service.check(console.workspace, plan, shrink=shrink)) else []
    if console.dry_run:
        console.answer(data, [*_deletion_lines(plan), *notes, tr("Dry run: nothing was deleted.")])
        return
    if not console.yes:
        advice = [] if file else [tr("To keep a copy, add --export FILE.")]
        output.print_lines([*_deletion_lines(plan), *notes, *advice], err=True)
    count = len(plan.conversations)
    console.confirm(
        msg_n("Delete %(count)s conversation for good?", "Delete %(count)s conversations for good?", count),
        plan.token,
        lambda: make_plan().token,
    )
    if file:
        export.save_many(console.workspace, plan.conversations, file)
    with status_line(tr("Deleting")) as show:
        done = service.delete(console.workspace, plan, shrink=shrink, progress=show)
    data |= {"by_hermes": done.by_hermes, "warnings": [str(warning) for warning in done.warnings]}
    console.answer(data, [done.message, *plan.exceptions()])
    for warning in done.warnings:
        output.warn(warning)


def _deletion_lines(plan: Deletion) -> Iterator[str]:
    yield from _conversation_lines(plan.conversations[:_MAX_CONVERSATIONS_SHOWN])
    if len(plan.conversations) > _MAX_CONVERSATIONS_SHOWN:
        yield output.and_more(len(plan.conversations) - _MAX_CONVERSATIONS_SHOWN)
    sources = deletion.count_by_source(plan.conversations)
    yield labelled(tr("By source"), output.tally((platform_name(name), count) for name, count in sources))
    yield labelled(tr("By age"), output.tally(deletion.count_by_age(plan.conversations)))
    yield from map(translate, plan.consequences())
