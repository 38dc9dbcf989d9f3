"""`hermes-web autostart`"""

import click

from hermes_web.cli import output
from hermes_web.cli.console import DRY_RUN, Console, reads, writes
from hermes_web.setup import autostart


@click.group("autostart")
def command() -> None:
    """Keep the recorder running from login, with systemd or launchd.

    It runs `hermes-web watch` for this home and its profiles, and opens no port.

    \b
    Example: hermes-web autostart install
    """


@command.command()
@writes
def install(console: Console) -> None:
    """Start the recorder now and at every login.

    \b
    Example: hermes-web autostart install
    """
    service = autostart.manager(console.workspace)
    if console.dry_run:
        text = service.content().decode(errors="replace")
        data = {"path": str(service.file), "text": text}
        console.answer(data, [f"Would write {service.file}:", "", text, DRY_RUN])
    else:
        _answer(console, autostart.install(service))


@command.command()
@writes
def uninstall(console: Console) -> None:
    """Stop that recorder, and do not start it again.

    \b
    Example: hermes-web autostart uninstall
    """
    service = autostart.manager(console.workspace_as_found)
    if console.dry_run:
        line = f"Would stop and remove {service.file}." if service.file.exists() else "Nothing to change."
        console.answer({"path": str(service.file)}, [line])
    else:
        _answer(console, autostart.uninstall(service))


@command.command()
@reads
def status(console: Console) -> None:
    """Say whether the recorder is set to start, and whether it runs.

    \b
    Example: hermes-web autostart status
    """
    _answer(console, autostart.status(console.workspace_as_found))


def _answer(console: Console, found: autostart.Status) -> None:
    data = {
        "installed": found.installed,
        "running": found.running,
        "path": str(found.file) if found.file else None,
        "message": str(found.message),
    }
    console.answer(data, [] if found.failure else [str(found.message)])
    if found.failure:
        output.warn(found.message)
