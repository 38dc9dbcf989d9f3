"""The `settings`, `profiles`, `plugin` and `autostart` commands."""

from dataclasses import asdict, replace

import click

from hermes_web.cli import columns, output
from hermes_web.cli.commands import LazyGroup
from hermes_web.cli.console import DRY_RUN, Console, reads, writes
from hermes_web.cli.language import tr, translate
from hermes_web.cli.options import match_store_option
from hermes_web.history.plan import Plan
from hermes_web.message import Message
from hermes_web.plugin.status import FOLDER
from hermes_web.setup import autostart, hermes_settings, plugin_install, profiles
from hermes_web.setup.hermes_settings import CurrentSetting
from memory import queries, stores
from skills import library

_to_option = click.option("--to", required=True, metavar="PROFILE", help="The profile that gets the copy.")


@click.group("settings", cls=LazyGroup)
def settings_group() -> None:
    """Read and change what Hermes's config.yaml says about memory, skills and conversations."""


@click.command("get")
@click.argument("key", required=False)
@reads
def get_setting(console: Console, key: str | None) -> None:
    """Print one setting's value, or list them all.

    \b
    Example: hermes-web settings get memory.memory_char_limit
    """
    workspace = console.workspace
    found = [hermes_settings.find(workspace, key)] if key else hermes_settings.read_all(workspace)
    console.answer(
        {"settings": [c.as_json() for c in found]},
        [found[0].text] if key else columns.table(map(_setting_row, found)),
    )
    for lock in dict.fromkeys(translate(current.lock) for current in found if current.lock):
        output.warn(lock)


@click.command("set")
@click.argument("key")
@click.argument("value")
@writes
def set_setting(console: Console, key: str, value: str) -> None:
    """Set a key to a number, true or false. Comments and other keys stay as they are.

    \b
    Example: hermes-web settings set memory.write_approval true
    """
    _change_setting(console, key, value)


@click.command("unset")
@click.argument("key")
@writes
def unset_setting(console: Console, key: str) -> None:
    """Remove a key, so that Hermes uses its default.

    \b
    Example: hermes-web settings unset memory.nudge_interval
    """
    _change_setting(console, key, None)


@click.group("profiles", cls=LazyGroup)
def profiles_group() -> None:
    """List the home's profiles, and copy between them. --profile says which one to copy from."""


@click.command("list")
@reads
def list_profiles(console: Console) -> None:
    """List the profiles. A star marks the one that commands use.

    \b
    Example: hermes-web profiles list
    """
    home = console.options.home
    found = [home.sibling(name) for name in home.profiles()]
    console.answer(
        {"profiles": [{"name": h.profile, "path": str(h.path), "current": h == home} for h in found]},
        columns.table((f"{'*' if h == home else ' '} {h.profile}", h.path) for h in found),
    )


@click.command("copy-entry")
@click.argument("wanted", metavar="MATCH")
@_to_option
@match_store_option
@click.option("--to-store", metavar="STORE", help="The file that gets it. Default: the same as --store.")
@writes
def copy_entry(console: Console, wanted: str, to: str, store: str | None, to_store: str | None) -> None:
    """Copy an entry to another profile.

    \b
    Example: hermes-web profiles copy-entry "time zone" --store user --to work
    """
    source, target = console.workspace, _console_for_profile(console, to)
    found = queries.store_holding(source, wanted, store)
    text = profiles.find_entry(source, found, wanted)
    destination = stores.find(target.workspace.home, to_store or found.name)
    target.apply(profiles.copy_entry(source, text, target.workspace, destination), profile=to)


@click.command("copy-skill")
@click.argument("skill")
@_to_option
@click.option("--name", default="", help="Another name for the copy.")
@click.option("--overwrite", is_flag=True, help="Replace a skill of the same name there.")
@writes
def copy_skill(console: Console, skill: str, to: str, name: str, overwrite: bool) -> None:
    """Copy a skill, with its files, to another profile.

    \b
    Example: hermes-web profiles copy-skill release-notes --to work
    """
    source, target = console.workspace, _console_for_profile(console, to)
    found = library.load(source).find(skill)
    plan, warnings = profiles.copy_skill(source, found, target.workspace, name=name, overwrite=overwrite)
    target.apply(plan, warnings, profile=to)


@click.group("plugin", cls=LazyGroup)
def plugin_group() -> None:
    """Have Hermes report each write, so that none is missed.

    With the plugin every memory and skill write becomes a change of its own, with its author, even while
    hermes-web is not running. It also puts back a pinned entry that the agent alters.

    \b
    Example: hermes-web plugin install
    """


@click.command("install")
@writes
def install_plugin(console: Console) -> None:
    """Copy the plugin into the home and enable it, or update it.

    \b
    Example: hermes-web plugin install
    """
    workspace = console.workspace
    if console.dry_run:
        _preview_plugin(
            console,
            plugin_install.enable_plan(workspace),
            tr("Would copy the plugin to %(folder)s. In config.yaml:", folder=workspace.home.path / FOLDER),
        )
    else:
        _print_plugin(console, plugin_install.INSTALLED, change=plugin_install.install(workspace))


@click.command("uninstall")
@writes
def uninstall_plugin(console: Console) -> None:
    """Disable the plugin, and remove it with its records.

    \b
    Example: hermes-web plugin uninstall
    """
    workspace = console.workspace
    if console.dry_run:
        _preview_plugin(
            console,
            plugin_install.disable_plan(workspace),
            tr("Would remove %(folder)s. In config.yaml:", folder=workspace.home.path / FOLDER),
        )
    else:
        _print_plugin(console, plugin_install.UNINSTALLED, change=plugin_install.uninstall(workspace))


@click.command("status")
@reads
def plugin_status(console: Console) -> None:
    """Say whether the plugin is installed, enabled and up to date, and whether it has failed lately.

    \b
    Example: hermes-web plugin status
    """
    message = plugin_install.status(console.workspace).message
    _print_plugin(console, plugin_install.UPDATE if message == plugin_install.OUTDATED else message)


@click.group("autostart", cls=LazyGroup)
def autostart_group() -> None:
    """Keep the recorder running from login, with systemd or launchd.

    It runs `hermes-web watch` for this home and its profiles, and opens no port.

    \b
    Example: hermes-web autostart install
    """


@click.command("install")
@writes
def install_autostart(console: Console) -> None:
    """Start the recorder now and at every login.

    \b
    Example: hermes-web autostart install
    """
    service = autostart.manager(console.workspace)
    if console.dry_run:
        text = service.content().decode(errors="replace")
        data = {"path": str(service.file), "text": text}
        console.answer(data, [tr("Would write %(file)s:", file=service.file), "", text, DRY_RUN])
    else:
        _print_autostart(console, autostart.install(service))


@click.command("uninstall")
@writes
def uninstall_autostart(console: Console) -> None:
    """Stop that recorder, and do not start it again.

    \b
    Example: hermes-web autostart uninstall
    """
    service = autostart.manager(console.workspace_as_found)
    if console.dry_run:
        line = (
            tr("Would stop and remove %(file)s.", file=service.file)
            if service.file.exists()
            else tr("Nothing to change.")
        )
        console.answer({"path": str(service.file)}, [line])
    else:
        _print_autostart(console, autostart.uninstall(service))


@click.command("status")
@reads
def autostart_status(console: Console) -> None:
    """Say whether the recorder is set to start, and whether it runs.

    \b
    Example: hermes-web autostart status
    """
    _print_autostart(console, autostart.status(console.workspace_as_found))


def _change_setting(console: Console, key: str, value: str | None) -> None:
    plan = hermes_settings.change(console.workspace, {key: value})
    console.apply(plan)


def _setting_row(current: CurrentSetting) -> tuple[str, str, str]:
    notes = [] if current.is_set else [tr("(default)")]
    notes += [] if current.is_read else [tr("(needs Hermes 0.19)")]
    return current.setting.key, current.text, " ".join([translate(current.setting.label), *notes])


def _console_for_profile(console: Console, profile: str) -> Console:
    return replace(console, location=console.location._replace(profile=profile))


def _print_plugin(console: Console, line: Message, **extra: object) -> None:
    workspace = console.workspace
    places = {"path": str(workspace.home.path / FOLDER), "spool": str(plugin_install.spool_folder(workspace))}
    found = plugin_install.status(workspace)
    problems = [str(problem) for problem in found.problems]
    console.answer({**extra, **asdict(found), "problems": problems, **places}, [line, *found.problems])


def _preview_plugin(console: Console, plan: Plan, heading: str) -> None:
    folder = console.workspace.home.path / FOLDER
    if not console.json:
        console.answer({}, [heading])
    console.apply(plan, path=str(folder))


def _print_autostart(console: Console, found: autostart.Status) -> None:
    data = {
        "installed": found.installed,
        "running": found.running,
        "path": str(found.file) if found.file else None,
        "message": str(found.message),
    }
    console.answer(data, [] if found.failure else [found.message])
    if found.failure:
        output.warn(found.message)
