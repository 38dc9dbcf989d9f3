"""`hermes-web note`"""

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.doctor import snapshot


@click.group("note")
def command() -> None:
    """Keep notes on memory problems that you solved. They appear in the snapshot."""


@command.command()
@click.argument("text")
@writes
def add(console: Console, text: str) -> None:
    """Add a note.

    \b
    Example: hermes-web note add "Notepad had saved USER.md as GBK; converted it."
    """
    console.apply(snapshot.add_note(text))


@command.command("list")
@reads
def list_notes(console: Console) -> None:
    """List the notes, oldest first.

    \b
    Example: hermes-web note list
    """
    found = snapshot.read_notes(console.workspace)
    console.answer(
        {"notes": [{"id": note.id, "time": note.time.isoformat(), "text": note.text} for note in found]},
        (f"{note.id}  {note.time:%Y-%m-%d %H:%M}  {output.masked(note.text)}" for note in found),
    )


@command.command()
@click.argument("note_id", metavar="ID")
@writes
def remove(console: Console, note_id: str) -> None:
    """Remove a note.

    \b
    Example: hermes-web note remove 9d2c41e07ab3
    """
    console.apply(snapshot.remove_note(console.workspace, note_id))
