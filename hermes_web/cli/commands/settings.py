"""`hermes-web settings`"""

import click

from hermes_web.cli import output
from hermes_web.cli.console import Console, reads, writes
from hermes_web.setup import hermes_settings
from hermes_web.setup.hermes_settings import CurrentSetting


@click.group("settings")
def command() -> None:
    """Read and change what Hermes's config.yaml says about memory, skills and conversations."""


@command.command()
@click.argument("key", required=False)
@reads
def get(console: Console, key: str | None) -> None:
    """Print one setting's value, or list them all.

    \b
    Example: hermes-web settings get memory.memory_char_limit
    """
    workspace = console.workspace
    found = [hermes_settings.find(workspace, key)] if key else hermes_settings.read_all(workspace)
    console.answer({"settings": [c.as_json() for c in found]}, [found[0].text] if key else map(_line, found))
    for lock in dict.fromkeys(str(current.lock) for current in found if current.lock):
        output.warn(lock)


@command.command("set")
@click.argument("key")
@click.argument("value")
@writes
def set_value(console: Console, key: str, value: str) -> None:
    """Set a key to a number, true or false. Comments and other keys stay as they are.

    \b
    Example: hermes-web settings set memory.write_approval true
    """
    _change(console, key, value)


@command.command()
@click.argument("key")
@writes
def unset(console: Console, key: str) -> None:
    """Remove a key, so that Hermes uses its default.

    \b
    Example: hermes-web settings unset memory.nudge_interval
    """
    _change(console, key, None)


def _change(console: Console, key: str, value: str | None) -> None:
    plan = hermes_settings.change(console.workspace, {key: value})
    console.apply(plan)


def _line(current: CurrentSetting) -> str:
    notes = "" if current.is_set else " (default)"
    notes += "" if current.is_read else " (needs Hermes 0.19)"
    return f"{current.setting.key:<32}{current.text:<8}{current.setting.label}{notes}"
