"""A command that does not exist names the one that was meant."""

import click
import pytest

from hermes_web.cli import near_misses
from hermes_web.cli.commands import COMMANDS, load_command
from hermes_web.cli.root import root
from tests.support.homes import KEY, entries_on_disk, write_entries


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("session list", ["sessions list"]),
        ("skill list", ["skills list"]),
        ("memory status", ["memory list", "provider status"]),
        ("memory setup", ["provider setup"]),
        ("memories ls", ["memory list"]),
        ("list skills", ["skills list"]),
        ("memory-list", ["memory list"]),
        ("docter", ["doctor"]),
        ("history undo", ["history revert"]),
        ("curator status", ["skills forecast"]),
        ("dashboard", ["serve"]),
        ("xylophone", []),
    ],
)
def test_the_right_command_is_named(cli, typed, meant):
    commands = [f"hermes-web {words}" for words in meant]
    said = cli(*typed.split(), status=2).stderr
    assert [line.strip() for line in said.splitlines() if line.startswith("  ")] == commands
    error = cli.json(*typed.split(), status=2)["error"]
    assert (error["code"], error["suggestions"]) == ("usage", commands)


def test_a_command_of_hermes_is_sent_there(cli):
    assert "Hermes itself has this command: hermes gateway" in cli("gateway", "start", status=2).stderr


def test_every_other_name_leads_to_a_real_command_and_flag():
    for suggestion in ", ".join(near_misses._OTHER_NAMES.values()).split(", "):
        words, _, flags = (part.strip() for part in suggestion.partition("--"))
        assert not words or words in COMMANDS, suggestion
        command = load_command(words) if words else root
        known = {flag for option in command.get_params(click.Context(command)) for flag in option.opts}
        assert not flags or f"--{flags.split()[0]}" in known, suggestion


def test_the_command_is_not_run_and_its_arguments_are_not_repeated(cli, home):
    write_entries(home, "Likes tea.")
    said = cli("memory", "delete", "tea", KEY, status=2).output
    assert "hermes-web memory remove" in said
    assert "tea" not in said
    assert KEY not in said
    assert entries_on_disk(home) == ["Likes tea."]


def test_a_suggestion_acts_on_the_home_that_was_named(cli, home):
    assert f"hermes-web --home {home} skills list" in cli("--home", home, "skill", "list", status=2).stderr
