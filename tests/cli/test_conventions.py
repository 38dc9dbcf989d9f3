"""What holds for every command."""

import inspect
import pkgutil
import re
import shlex
import subprocess
import sys
from importlib import import_module

import click
import pytest

from hermes_web.cli import commands, output
from hermes_web.cli.commands import COMMANDS, load_command
from hermes_web.cli.output import status_line
from hermes_web.cli.root import root
from scripts import reference
from tests.support.fronts import eventually
from tests.support.homes import KEY, entries_on_disk, write_entries
from tests.support.shelf import text_of


def test_help_ends_with_an_example_of_that_command_which_is_never_wrapped():
    for name, command in reference.commands():
        last = inspect.cleandoc(command.help).split("\n\n")[-1]
        assert re.match(rf"\x08\nExample: .*hermes-web .*{name}", last), name
        assert not command.epilog, name


def test_the_table_offers_every_command_under_its_own_name():
    modules = pkgutil.walk_packages(commands.__path__, f"{commands.__name__}.")
    values = (value for module in modules for value in vars(import_module(module.name)).values())
    defined = {value for value in values if isinstance(value, click.Command)}
    assert {load_command(words) for words in COMMANDS} == defined
    for words in COMMANDS:
        command = root
        for word in words.split():
            command = command.get_command(None, word)
        assert command.name == word


def test_two_words_in_one_argument_name_no_command(cli):
    assert "No such command" in cli("memory list", status=2).output


@pytest.mark.parametrize("command", [["memory", "remove", "tea"], ["doctor", "--fix"]])
def test_a_suggested_undo_acts_on_the_home_that_was_named(cli, tmp_path, command):
    other = tmp_path / "another home"
    write_entries(other, "\ufeffLikes tea.", "Keeps bees.")
    said = cli("--home", other, "--data-dir", tmp_path / "kept", *command).stdout
    cli(*shlex.split(re.search("Undo with: hermes-web (.*)", said)[1]))
    assert (other / "memories/MEMORY.md").read_text(encoding="utf-8").startswith("\ufeffLikes tea.")


def test_a_flag_before_a_subcommand_of_sync_is_refused_rather_than_ignored(cli, tmp_path):
    cli("sync", "--dry-run", "setup", tmp_path / "remote.git", status=2)
    assert not list((tmp_path / "data").rglob("sync*"))


@pytest.mark.parametrize(
    "command", [["sync", "off"], ["inbox", "reopen"], ["endpoint", "reset"], ["snapshot"]]
)
def test_a_dry_run_says_so_in_json(cli, command):
    assert cli.json(*command, "--dry-run")["dry_run"] is True


@pytest.mark.parametrize("command", [["history", "list", "--path"], ["forget", "--entry"], ["memory", "add"]])
def test_text_from_a_terminal_in_another_encoding_is_refused(cli, home, command):
    write_entries(home, "Likes tea.")
    assert cli.json(*command, "\udcb2\udce8", status=1)["error"]["code"] == "invalid"
    assert entries_on_disk(home) == ["Likes tea."]


@pytest.mark.parametrize("command", ["snapshot", "report"])
def test_a_dash_for_the_output_prints_it(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert cli(command, "-o", "-").stdout.count("\n") > 1
    assert not (tmp_path / "-").exists()


def test_no_color_drops_every_escape_code(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\033" in output.styled("Error", fg="red")
    monkeypatch.setenv("NO_COLOR", "1")
    assert output.styled("Error", fg="red", bold=True) == "Error"


def test_a_stage_is_shown_although_the_work_says_nothing_more(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with status_line() as show:
        show("Packing", 0.5)
        assert eventually(lambda: capsys.readouterr().err) == "\r\033[KPacking: 50%"
    assert capsys.readouterr().err == "\r\033[K"


def test_listing_memory_loads_no_worker_check_or_web_framework(home):
    code = (
        "import sys; from hermes_web.cli.root import root;"
        "root(['memory', 'list'], standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    unneeded = (
        r"django|watchfiles|httpx|"
        r"hermes_web\.(llm|sync|upkeep\.graph|doctor|timeline\.(changes|differences))"
    )
    assert "MEMORY.md" in run.stdout
    assert [name for name in run.stderr.split() if re.match(unneeded, name)] == []


def test_no_listing_prints_a_secret_unless_asked(cli, home, shelf):
    write_entries(home, f"The key is {KEY}", f"The key is {KEY}.")
    shelf.put("water", text_of("water", f"Use {KEY}\n", f"With {KEY}"))
    cli("memory", "pin", f"{KEY}.")
    cli("note", "add", f"Removed {KEY}")
    for command in (
        *(f"memory {verb}" for verb in ("list", "pins", "suggest", "importance", "compact --dry-run")),
        *(f"skills {verb}" for verb in ("list", "check", "show water", "history water --diff")),
        *("note list", "inbox list", "graph show", "secrets scan", "search key", "doctor"),
        *("bulletin", "report", "snapshot -o -"),
    ):
        assert KEY[13:29] not in cli(*command.split()).output, command
