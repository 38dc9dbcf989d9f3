"""`hermes-web snapshot`"""

from pathlib import Path

import click

from hermes_web import exports
from hermes_web.cli.console import Console, writes
from hermes_web.cli.options import output_option
from hermes_web.doctor import snapshot


@click.command("snapshot")
@output_option(snapshot.FILE_NAME)
@click.option("--no-redact", is_flag=True, help="Keep secrets and personal details.")
@writes
def command(console: Console, file: Path | None, no_redact: bool) -> None:
    """Export a report on memory: its folder, its check, its entries and the problems solved.

    \b
    Example: hermes-web snapshot -o report.txt
    """
    text = snapshot.build(console.workspace, redact=not no_redact)
    if console.dry_run or file is None:
        console.answer({"path": None, "text": text}, [text.rstrip()], raw=no_redact)
        return
    exports.save(console.workspace, file, text.encode())
    console.answer({"path": str(file.resolve())}, [f"Wrote {file}. Read it before you share it."])
