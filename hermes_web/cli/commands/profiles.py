"""`hermes-web profiles`"""

from dataclasses import replace

import click

from hermes_web.cli.console import Console, reads, writes
from hermes_web.cli.options import match_store_option
from hermes_web.setup import profiles
from memory import queries, stores
from skills import library

_to_option = click.option("--to", required=True, metavar="PROFILE", help="The profile that gets the copy.")


@click.group("profiles")
def command() -> None:
    """List the home's profiles, and copy between them. --profile says which one to copy from."""


@command.command("list")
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
        (f"{'*' if h == home else ' '} {h.profile:<16}  {h.path}" for h in found),
    )


@command.command("copy-entry")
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
    source, target = console.workspace, _console_of(console, to)
    found = queries.store_holding(source, wanted, store)
    text = profiles.find_entry(source, found, wanted)
    destination = stores.find(target.workspace.home, to_store or found.name)
    target.apply(profiles.copy_entry(source, text, target.workspace, destination), profile=to)


@command.command("copy-skill")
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
    source, target = console.workspace, _console_of(console, to)
    found = library.load(source).find(skill)
    plan, warnings = profiles.copy_skill(source, found, target.workspace, name=name, overwrite=overwrite)
    target.apply(plan, warnings, profile=to)


def _console_of(console: Console, profile: str) -> Console:
    return replace(console, location=console.location._replace(profile=profile))
