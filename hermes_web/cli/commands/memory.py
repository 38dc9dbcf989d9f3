"""The `memory` commands that list, edit and pin entries.

`memory list` must start quickly, so import nothing here that it does not need.
"""

import dataclasses
from collections.abc import Iterator, Sequence

import click

from hermes_web.cli import columns, output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.language import sentences, tr
from hermes_web.cli.options import WholeNumber, match_store_option, reveal_option, store_option
from memory import pins, queries, rules, service, stores
from memory.queries import MemoryFile


@click.group("memory", cls=LazyGroup)
def memory_group() -> None:
    """Read and edit MEMORY.md and USER.md.

    MATCH is an entry's id, or text that only it contains.
    """


@click.command("list")
@click.option("--store", metavar="STORE", help="Only this file: memory, user or a shelf.")
@reveal_option
@reads
def list_entries(console: Console, store: str | None, reveal: bool) -> None:
    """List the entries, with each file's size and problems.

    \b
    Example: hermes-web memory list --store user
    """
    workspace = console.workspace
    files = (
        [queries.read(workspace, stores.find(workspace.home, store))]
        if store
        else queries.read_all(workspace)
    )
    console.answer(queries.as_json(files), _file_lines(files, reveal), raw=console.json)


@click.command("add")
@click.argument("text")
@store_option
@writes
def add(console: Console, text: str, store: str) -> None:
    """Add an entry at the end.

    \b
    Example: hermes-web memory add "Prefers metric units." --store user
    """
    workspace = console.workspace
    console.apply(service.add_entry(workspace, stores.find(workspace.home, store), text))


@click.command("replace")
@click.argument("match")
@click.argument("text")
@match_store_option
@writes
def replace(console: Console, match: str, text: str, store: str | None) -> None:
    """Replace the whole of the matching entry with TEXT.

    \b
    Example: hermes-web memory replace "PostgreSQL 15" "The API runs PostgreSQL 16."
    """
    workspace = console.workspace
    found = queries.store_holding(workspace, match, store, is_removal=True)
    console.apply(service.replace_entry(workspace, found, match, text))


@click.command("remove")
@click.argument("match")
@match_store_option
@writes
def remove(console: Console, match: str, store: str | None) -> None:
    """Remove the matching entry.

    \b
    Example: hermes-web memory remove "Staging is frozen"
    """
    workspace = console.workspace
    found = queries.store_holding(workspace, match, store, is_removal=True)
    console.apply(service.remove_entry(workspace, found, match))


@click.command("move")
@click.argument("match")
@click.option("--to", required=True, metavar="STORE", help="memory, user or a shelf.")
@match_store_option
@writes
def move(console: Console, match: str, to: str, store: str | None) -> None:
    """Move the matching entry to another file.

    \b
    Example: hermes-web memory move "Hangzhou" --to user
    """
    workspace = console.workspace
    found = queries.store_holding(workspace, match, store, is_removal=True)
    console.apply(service.move_entry(workspace, found, match, stores.find(workspace.home, to)))


@click.command("reorder")
@click.argument("match")
@click.argument("position", type=WholeNumber(1))
@match_store_option
@writes
def reorder(console: Console, match: str, position: int, store: str | None) -> None:
    """Put the matching entry at POSITION, counting from 1.

    \b
    Example: hermes-web memory reorder "Never deploy" 1
    """
    workspace = console.workspace
    found = queries.store_holding(workspace, match, store)
    console.apply(service.reorder_entry(workspace, found, match, position))


@click.command("repair")
@store_option
@click.option(
    "--encoding", metavar="NAME", help="For a file that is not UTF-8, if the first guess reads wrong."
)
@writes
def repair(console: Console, store: str, encoding: str | None) -> None:
    """Put a messy file into the form that Hermes expects. Preview it with --dry-run.

    \b
    Example: hermes-web memory repair --store user --dry-run
    """
    workspace = console.workspace
    plan = service.repair_file(workspace, stores.find(workspace.home, store), encoding)
    console.show_and_apply(plan)


@click.command("prompt")
@reads
def prompt(console: Console) -> None:
    """Print memory exactly as a new conversation gets it.

    \b
    Example: hermes-web memory prompt
    """
    text = queries.prompt_text(console.workspace)
    console.answer({"text": text}, [text] if text else [], raw=True)
    for file in queries.read_all(console.workspace):
        if not (file.readable or file.store.is_shelf):
            output.warn(file.problems[0].message)


@click.command("pin")
@click.argument("match")
@click.option("--put-back", is_flag=True, help="Put the entry back by itself if anything else changes it.")
@click.option("--command", "commands", multiple=True, metavar="PATTERN", help="Refuse such a command.")
@click.option("--path", "paths", multiple=True, metavar="PATTERN", help="Refuse changes to such a file.")
@match_store_option
@writes
def pin(
    console: Console,
    match: str,
    put_back: bool,
    commands: Sequence[str],
    paths: Sequence[str],
    store: str | None,
) -> None:
    """Pin the matching entry. The inbox tells you first if anything else changes it.

    With patterns, the plugin also refuses the calls that match; --dry-run lists the past ones. That stops
    mistakes, not a hostile agent. Patterns replace the pin's earlier ones, and --command '' removes all.

    \b
    Example: hermes-web memory pin "Never force-push" --command "git push --force"
    """
    workspace = console.workspace
    found = queries.store_holding(workspace, match, store)
    if not (commands or paths):
        console.apply(pins.pin_entry(workspace, found, match, put_back=put_back))
        return
    from hermes_web.inbox.rules import preview  # Slow to load, and only patterns need them.
    from hermes_web.setup import plugin_install

    patterns, pinned = rules.parse_patterns(commands, paths), pins.pin_for(workspace, found, match)
    past, plugin = preview(workspace, patterns), plugin_install.status(workspace)
    if patterns and not console.json:
        calls = (f"  {call.time:%Y-%m-%d %H:%M}  {call.tool}  {call.text}" for call in past.calls)
        output.print_lines([past.summary, *calls, rules.LIMIT])
    if patterns and not plugin.works:
        output.warn(sentences(plugin.message, tr("No rule is enforced without it.")))
    if not console.dry_run:
        rules.approve(workspace, pinned, patterns)
    pinned = dataclasses.replace(pinned, put_back=put_back or pinned.put_back)
    console.apply(rules.set_patterns(workspace, pinned, patterns), preview=past.as_json())


@click.command("unpin")
@click.argument("match")
@match_store_option
@writes
def unpin(console: Console, match: str, store: str | None) -> None:
    """Take the pin off the matching entry.

    \b
    Example: hermes-web memory unpin Fridays
    """
    workspace = console.workspace

    def pinned_in(file: stores.Store) -> list[str]:
        return [pin.text for pin in pins.read_all(workspace) if pin.path == file.path]

    found = queries.store_holding(workspace, match, store, texts_of=pinned_in)
    console.apply(pins.unpin_entry(workspace, found, match))


@click.command("pins")
@reveal_option
@reads
def list_pins(console: Console, reveal: bool) -> None:
    """List the pinned entries.

    \b
    Example: hermes-web memory pins --json
    """
    found, broken = pins.read_all(console.workspace), pins.broken(console.workspace)
    listed = [
        {key: value for key, value in vars(p).items() if key != "patterns"}
        | {"id": p.entry_id, "text": output.masked(p.text, reveal=reveal), "broken": p in broken}
        | {"commands": p.texts("command"), "paths": p.texts("path")}
        | {"waiting": [pattern.text for pattern in rules.unapproved(console.workspace, p)]}
        | {"refused": rules.count_refusals(console.workspace, p).total}
        for p in found
    ]
    lines = []
    for pin, shown in zip(found, listed, strict=True):
        mark = f"[{tr('changed since it was pinned')}] " if pin in broken else ""
        lines.append(f"{pin.entry_id}  {stores.file_name(pin.path)}  {mark}{shown['text']}")
        lines += ["  " + tr("refuses the command: %(text)s", text=text) for text in pin.texts("command")]
        lines += ["  " + tr("refuses the path: %(text)s", text=text) for text in pin.texts("path")]
        if shown["waiting"]:
            lines.append("  " + tr("Some patterns wait in the inbox."))
        if pin.patterns:
            lines.append("  " + tr("Calls refused: %(count)s", count=shown["refused"]))
    console.answer({"pins": listed}, lines or [tr("No entry is pinned.")])


def _file_lines(files: Sequence[MemoryFile], reveal: bool) -> Iterator[str]:
    for number, file in enumerate(files):
        if number:
            yield ""
        yield output.styled(f"{file.store.file_name}  {size_text(file)}", bold=True)
        yield from map(output.finding_line, file.problems)
        for entry in file.entries:
            text = output.masked(entry.text, reveal=reveal) + (
                f"\n[{tr('hidden from the agent')}]" if entry.hidden else ""
            )
            yield columns.hanging(f"{entry.id}  ", text)


def size_text(file: MemoryFile) -> str:
    if not file.readable:
        return tr("cannot be read")
    if file.store.is_shelf:
        return tr(
            "%(chars)s characters (shelf “%(name)s”; Hermes does not load it)",
            chars=f"{file.chars:,}",
            name=file.store.name,
        )
    return tr(
        "%(chars)s/%(limit)s characters (%(percent)s%%)",
        chars=f"{file.chars:,}",
        limit=f"{file.store.limit:,}",
        percent=file.percent,
    )
