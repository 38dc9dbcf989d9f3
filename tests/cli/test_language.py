"""What is printed for the user follows their language. What is printed for a program does not."""

import ast
import os
import pty
import re
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import get_args

import click
import pytest
from click.testing import CliRunner

import hermes_web.cli
from hermes_web.app import wiring
from hermes_web.cli import help as command_help
from hermes_web.cli.commands import COMMANDS
from hermes_web.cli.language import language
from hermes_web.cli.root import root
from hermes_web.demo import build
from hermes_web.message import Message
from hermes_web.setup.overflow import WhenFull
from scripts import reference
from tests.support.fronts import COMMAND
from tests.support.homes import KEY, entries_on_disk, write_entries

VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
HAN = re.compile("[\u4e00-\u9fff]")
# These hold click's own sentences, and the words that users type.
NOT_PRINTED = {"language.py", "near_misses.py"}
# The manual promises scripts the last line of `memory prune`.
PROMISED = {" entries, retained ", "Dry run: would have pruned ", "Pruned "}
NEVER_END_OR_REACH_OUT = {"serve", "demo", "watch", "mcp", "git", "endpoint test", "provider setup"}
DOCUMENTS = {"snapshot", "report"}


def speak(monkeypatch, **variables):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "en"),
        ({"LANG": "zh_CN.UTF-8"}, "zh_Hans"),
        ({"LANG": "zh_SG"}, "zh_Hans"),
        ({"LANG": "zh_TW.Big5"}, "zh_Hant"),
        ({"LANG": "zh-Hans-HK"}, "zh_Hans"),
        ({"LANG": "fr_FR.UTF-8"}, "en"),
        ({"LANG": "en_US.UTF-8", "LC_MESSAGES": "zh_HK"}, "zh_Hant"),
        ({"LANG": "zh_CN.UTF-8", "LANGUAGE": "en:zh_CN"}, "en"),
        ({"LANGUAGE": "fr:zh_TW:en"}, "zh_Hant"),
        ({"LANGUAGE": "zh_CN", "LC_ALL": "C"}, "en"),
    ],
)
def test_the_language_comes_from_the_locale(monkeypatch, variables, expected):
    speak(monkeypatch, **variables)
    assert language() == expected


def unmarked_sentences(source, helps=()):
    """Return the literals that read as English, other than docstrings, help, and those in the catalogue."""
    nodes, marked = list(ast.walk(ast.parse(source))), set()
    for node in nodes:
        if isinstance(node, ast.Expr):
            marked.add(node.value)
        elif isinstance(node, ast.keyword) and node.arg == "help":
            marked.update(ast.walk(node.value))
        elif isinstance(node, ast.Call):
            name = ast.unparse(node.func)
            marked.update(node.args[: {"msg": 1, "tr": 1, "msg_n": 2, "tr_n": 2, "TypeVar": 1}.get(name, 0)])
    command_words = {word for words in COMMANDS for word in words.split()} | {*get_args(WhenFull)}

    def is_english(text):
        words = re.sub(r"--store \w+|--[\w-]+", "", text).split()
        prose = [word for word in words if re.fullmatch(r"[A-Za-z][a-z']+[.,:?]?", word)]
        return bool({*prose} - command_words) and (" " in text or text.istitle())

    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in marked]
    return [text for text in texts if isinstance(text, str) and text not in helps and is_english(text)]


@pytest.mark.parametrize(
    "line", ['say("Checking")', 'say(f"{count} items wait.")', 'say(f"{key} stays: {why}")']
)
def test_a_bare_sentence_is_noticed(line):
    assert unmarked_sentences(line)


def test_no_command_holds_a_sentence_that_is_not_in_the_catalogue():
    helps = {*command_help.texts(root), *PROMISED, "Example: "}
    files = [
        file for file in Path(hermes_web.cli.__file__).parent.rglob("*.py") if file.name not in NOT_PRINTED
    ]
    found = {file: unmarked_sentences(file.read_text(encoding="utf-8"), helps) for file in files}
    assert {name: texts for name, texts in found.items() if texts} == {}


@pytest.fixture
def every_command(tmp_path, monkeypatch, managers, cli):
    """Each command with arguments that exist on the demo home. None of them changes it."""
    demo = tmp_path / "demo"
    demo.mkdir()
    home, data_root = build.build(demo, wiring.open_workspace)
    monkeypatch.setenv("HERMES_HOME", str(home.path))
    monkeypatch.setenv("HERMES_WEB_DATA", str(data_root))
    monkeypatch.chdir(tmp_path)
    change = cli.json("history", "list")["changes"][0]["id"]
    session = cli.json("sessions", "list")["sessions"][0]["id"]
    items = {item["kind"]: item for item in cli.json("inbox", "list")["items"]}.values()
    given = {"SKILL": "frost-alert", "MATCH": "Release steps", "SESSION_ID": session, "CHANGE_ID": change}
    runs = []
    for name, command in reference.commands():
        if name in NEVER_END_OR_REACH_OUT:
            continue
        needed = [p for p in command.params if isinstance(p, click.Argument) and p.required]
        words = [
            given.get(p.name.upper()) or given.get((p.metavar or "").rstrip("."), "backup") for p in needed
        ]
        runs.append(
            [*name.split(), *words, *["--dry-run"] * any(p.name == "dry_run" for p in command.params)]
        )
    for item in items:
        runs += [
            ["inbox", "show", item["id"]],
            *(["inbox", verb, item["id"], "--dry-run"] for verb in item["actions"]),
        ]
    return [*runs, ["inbox", "keep", "--all", "--dry-run"], ["doctor", "--fix", "--dry-run"]]


def run(words):
    return CliRunner().invoke(root, words, catch_exceptions=False)


def test_no_command_prints_a_message_without_translating_it(every_command, monkeypatch):
    """`str(message)`, which an f-string calls too, is English. Here it leaves a mark."""
    english = Message.__str__
    monkeypatch.setattr(Message, "__str__", lambda message: f"⟦{english(message)}")
    speak(monkeypatch, LANG="zh_CN.UTF-8")
    printed = {" ".join(words): run(words).output for words in every_command}
    assert {name: re.findall("⟦.*", text) for name, text in printed.items() if "⟦" in text} == {}
    assert "仅预览" in printed["skills archive frost-alert --dry-run"]


def test_json_and_exit_statuses_are_the_same_in_chinese(every_command, monkeypatch):
    def answer(words, locale):
        speak(monkeypatch, LANG=locale)
        result = run([*words, "--json"])
        return result.exit_code, re.sub(r"[0-9a-f]{8,}|\d+", "", result.stdout)  # Without new ids and times.

    for words in every_command:
        if words[0] not in DOCUMENTS:
            assert answer(words, "zh_TW.UTF-8") == answer(words, "en_US.UTF-8"), words


@pytest.mark.parametrize(
    ("locale", "undo", "error"), [("zh_CN", "要撤销", "错误："), ("zh_TW", "要復原", "錯誤：")]
)
def test_a_write_and_a_refusal_are_told_in_chinese(cli, home, monkeypatch, locale, undo, error):
    write_entries(home, "Likes tea.")
    refused = cli.json("memory", "remove", "coffee", status=1)
    speak(monkeypatch, LANG=f"{locale}.UTF-8")

    said = cli("memory", "add", "Keeps bees.").stdout
    assert undo in said
    cli(*re.search("hermes-web (.*)", said)[1].split())
    assert entries_on_disk(home) == ["Likes tea."]
    assert cli("memory", "remove", "coffee", status=1).stderr.startswith(error)
    assert cli.json("memory", "remove", "coffee", status=1) == refused
    assert not HAN.search(cli("history", "list", "--json").stdout)


@pytest.mark.parametrize(
    "typed",
    [
        "memory add",
        "memory add 1 2",
        "memory list --stor",
        "memory list --store",
        "memory list --json=1",
        "memory shelf budget 多",
        "sessions list --limit 0",
        "sessions list --limit 多",
        "sessions list --kind 多",
        "memory reorder tea 多",
        "snapshot -o .",
        "--home 文件 doctor",
        "provider import 没有",
        "memory status",
    ],
)
def test_a_usage_error_has_no_english_word(cli, tmp_path, monkeypatch, typed):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "文件").touch()
    speak(monkeypatch, LANG="zh_CN.UTF-8")
    error = cli(*typed.split(), status=2).stderr.rpartition("\n\n")[2]
    assert error.startswith("错误：")
    assert not re.search("[A-Za-z]", re.sub("'.*?'|hermes-web .*|memory status", "", error)), error


def on_terminal(encoding, locale, *words):
    """Return what the real command shows on a terminal that has this encoding."""
    ours, theirs = pty.openpty()
    settings = {"LANGUAGE": locale, "LC_ALL": "", "PYTHONIOENCODING": encoding, "NO_COLOR": "1"}
    shown = b""
    with subprocess.Popen([COMMAND, *words], stdout=theirs, stderr=theirs, env=os.environ | settings):
        os.close(theirs)
        with suppress(OSError):  # How Linux says that the other end has closed.
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    return shown.decode(encoding)


@pytest.mark.parametrize(
    ("encoding", "locale", "said"),
    [("gbk", "zh_CN", "+ 记忆文件"), ("big5", "zh_TW", "+ 記憶檔"), ("latin-1", "zh_CN", "+ Memory files")],
)
def test_a_terminal_gets_only_what_it_can_show(home, encoding, locale, said):
    write_entries(home, "Likes tea.")
    shown = on_terminal(encoding, locale, "doctor", "--check", "memory")
    assert said in shown
    assert "\\u" not in shown


def test_an_entry_that_the_terminal_cannot_show_is_escaped(home):
    write_entries(home, f"茶 {KEY}")
    assert re.search(r"\\u8336 \S*\*{4}", on_terminal("latin-1", "en", "memory", "list"))
