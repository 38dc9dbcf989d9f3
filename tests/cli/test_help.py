"""The help: commands grouped by job, in each language, and fitted to the terminal."""

import re

import pytest

from hermes_web.cli import columns
from hermes_web.cli.commands import COMMANDS, subcommands
from hermes_web.cli.help import jobs

GROUPS = ["", *filter(subcommands, COMMANDS)]


def test_every_command_stands_under_one_heading():
    for group in GROUPS:
        assert sorted(name for _, names in jobs(group) for name in names) == subcommands(group), group


@pytest.mark.parametrize(
    ("group", "first"), [([], "Every day:"), (["memory"], "Read and edit:"), (["note"], "Commands:")]
)
def test_the_jobs_come_before_the_options(cli, group, first):
    headings = re.findall(r"(?m)^\S.*:$", cli(*group, "--help").stdout)
    assert (headings[0], headings[-1]) == (first, "Options:")


@pytest.mark.parametrize("language", ["en", "zh_CN", "zh_TW"])
def test_all_help_fits_the_terminal(cli, monkeypatch, language):
    monkeypatch.setenv("LANGUAGE", language)
    for words in ["", *COMMANDS]:
        lines = cli(*words.split(), "--help").stdout.splitlines()
        prose = [line for line in lines if "hermes-web " not in line and not line.endswith("]")]
        assert [line for line in prose if columns.width(line) > 80] == [], words


@pytest.mark.parametrize("language", ["zh_CN", "zh_TW"])
def test_no_help_is_left_in_english(cli, monkeypatch, language):
    english = {words: cli(*words.split(), "--help").stdout for words in ["", *COMMANDS]}
    monkeypatch.setenv("LANGUAGE", language)
    for words, text in english.items():
        chinese = cli(*words.split(), "--help").stdout
        prose = re.sub(r"(?m)^.*(?:hermes-web |\[OPTIONS\]).*$", "", text)
        phrases = re.findall(r"\b[A-Z][a-z]+ [a-z]+\b|\b[A-Z][a-z]+:", prose)
        assert [phrase for phrase in phrases if phrase in chinese] == [], words


def test_the_bounds_of_a_number_are_given_only_when_it_breaks_them(cli):
    assert "[default: 20]" in cli("sessions", "list", "--help").stdout
    assert [words for words in COMMANDS if re.search("x[<>]=", cli(*words.split(), "--help").stdout)] == []
    assert "from 0 to 65,535" in cli("serve", "--port", "70000", status=2).stderr


def test_a_han_character_takes_two_columns_of_a_table():
    assert columns.table([("终端", "a"), ("Telegram", "b")]) == ["终端      a", "Telegram  b"]


def test_chinese_wraps_anywhere_but_before_a_closing_mark():
    assert columns.wrap("记忆已满，请用 --past-limit。", 8) == ["记忆已", "满，请用", "--past-limit。"]
