"""`hermes-web plugin`"""

from dataclasses import asdict

import click

from hermes_web.cli.console import Console, reads, writes
from hermes_web.history.plan import Plan
from hermes_web.plugin.witness import FOLDER
from hermes_web.setup import plugin_install


@click.group("plugin")
def command() -> None:
    """Have Hermes report each write, so that none is missed.

    With the plugin every memory and skill write becomes a change of its own, with its author, even while
    hermes-web is not running. It also refuses to let the agent alter a pinned entry.

    \b
    Example: hermes-web plugin install
    """


@command.command()
@writes
def install(console: Console) -> None:
    """Copy the plugin into the home and enable it, or update it.

    \b
    Example: hermes-web plugin install
    """
    workspace = console.workspace
    if console.dry_run:
        _preview(console, plugin_install.enable_plan(workspace), "Would copy the plugin to")
    else:
        _answer(console, str(plugin_install.INSTALLED), change=plugin_install.install(workspace))


@command.command()
@writes
def uninstall(console: Console) -> None:
    """Disable the plugin, and remove it and its spool.

    \b
    Example: hermes-web plugin uninstall
    """
    workspace = console.workspace
    if console.dry_run:
        _preview(console, plugin_install.disable_plan(workspace), "Would remove")
    else:
        _answer(console, str(plugin_install.UNINSTALLED), change=plugin_install.uninstall(workspace))


@command.command()
@reads
def status(console: Console) -> None:
    """Say whether the plugin is installed, enabled and up to date.

    \b
    Example: hermes-web plugin status
    """
    _answer(console, str(plugin_install.status(console.workspace).message))


def _answer(console: Console, line: str, **extra: object) -> None:
    workspace = console.workspace
    places = {"path": str(workspace.home.path / FOLDER), "spool": str(plugin_install.spool_folder(workspace))}
    console.answer({**extra, **asdict(plugin_install.status(workspace)), **places}, [line])


def _preview(console: Console, plan: Plan, what: str) -> None:
    folder = console.workspace.home.path / FOLDER
    if not console.json:
        console.answer({}, [f"{what} {folder}. In config.yaml:"])
    console.apply(plan, path=str(folder))
