"""Finds the keys of each JSON answer, by running the commands and MCP tools on the demo's home."""

import json
import shlex
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from click.testing import CliRunner

from hermes_web.app import wiring
from hermes_web.cli.root import root
from hermes_web.demo import build
from hermes_web.hermes.home import Home
from hermes_web.mcp import tools

# The keys of these objects are data, such as ids or actors.
_MAPS = frozenset({"changes", "counts", "left_out", "spared", "tools", "totals"})
# The reference describes these once, so their keys are not repeated in every answer.
_COMMON = frozenset({"warnings", "problems"})
_FACT = "The walrus enclosure is cleaned on Mondays."
_KEY = "walrus-7Qx92LmT4vB8"
_READS = (
    "autostart status",
    "bulletin",
    "doctor",
    "graph show",
    "history list",
    "inbox list",
    "inbox notices",
    "inbox schedule",
    "lessons list",
    "memory importance",
    "memory list",
    "memory overflow status",
    "memory past",
    "memory pins",
    "memory recall 'When is the walrus enclosure cleaned?'",
    "memory refused",
    "memory shelf list",
    "memory suggest",
    "model status",
    "note list",
    "plugin status",
    "profiles list",
    "prompt",
    "report --days 366",
    "search the",
    "search the --best",
    "secrets scan",
    "sessions index",
    "sessions search the",
    "settings get",
    "skills check",
    "skills deleted",
    "skills draft",
    "skills forecast",
    "skills list",
    "skills match deploy",
    "skills overlaps",
)


@dataclass
class Runner:
    """Runs commands on one home, and keeps their answers by the command's name."""

    scratch: Path
    home: Home
    data_root: Path
    answers: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))

    def run(self, line: str, *more: object, stdin: str | None = None) -> Any:
        """Run the command with --json, and return its answer."""
        words = [*shlex.split(line), *map(str, more)]
        place = ["--home", str(self.home.path), "--data-dir", str(self.data_root)]
        elsewhere = {"HOME": str(self.scratch), "XDG_CONFIG_HOME": str(self.scratch / "config")}
        result = CliRunner(env=elsewhere).invoke(
            root, [*place, *words, "--json"], input=stdin, catch_exceptions=False
        )
        answer = json.loads(result.stdout or "{}")
        if not answer or "error" in answer:
            raise RuntimeError(f"`{line}` failed: {result.output}")
        self.answers[_command_name(words)].append(answer)
        return answer


def collect() -> tuple[dict[str, str], dict[str, str]]:
    """Return the outline of the answer of each command that was run, and of each MCP tool."""
    with TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        runner = Runner(scratch, *build.build(scratch, wiring.open_workspace))
        _run_reads(runner)
        of_tools = {tool: outline([answer]) for tool, answer in _call_tools(runner)}
        _run_writes(runner)
        runner.home = Home(scratch / "small")
        _run_on_small_home(runner)
    return {command: outline(answers) for command, answers in sorted(runner.answers.items())}, of_tools


def outline(values: Sequence[Any], key: str = "") -> str:
    """Return the keys that any of the values has, as in `{total, items: [{id}]}`. Plain values give ''."""
    if key in _COMMON:
        return ""
    if lists := [value for value in values if isinstance(value, list)]:
        inner = outline([item for each in lists for item in each])
        return inner and f"[{inner}]"
    objects = [value for value in values if isinstance(value, dict)]
    if not objects or key in _MAPS:
        return ""
    names = sorted({name for each in objects for name in each})
    parts = ((name, outline([each[name] for each in objects if name in each], name)) for name in names)
    return "{" + ", ".join(f"{name}: {inner}" if inner else name for name, inner in parts) + "}"


def _command_name(words: Sequence[str]) -> str:
    command: Any = root
    for count, word in enumerate(words):
        if not (command := hasattr(command, "get_command") and command.get_command(None, word)):
            return " ".join(words[:count])
    return " ".join(words)


def _run_reads(runner: Runner) -> None:
    run = runner.run
    run("memory shelf new zoo")
    run("memory shelf set zoo --recall relevant")
    added = run("memory add --store zoo", _FACT)["change"]
    run("memory add --store zoo", f"The API token is {_KEY}. Call Mei on +86 138 0013 8000.")
    run("note add", "Made a shelf.")
    for line in _READS:
        run(line)
    stores = runner.answers.pop("memory list")[0]
    runner.answers["memory list"] = [{"STORE": store} for store in stores.values()]
    run("memory why", stores["memory"]["entries"][0]["id"])
    run("history show", added)
    run("skills show", runner.answers["skills list"][0]["skills"][0]["path"])
    run("sessions list")
    worth_a_skill = runner.answers["skills draft"][0]["sessions"][0]["id"]
    run("sessions show", worth_a_skill)
    run("sessions summarize --no-model", worth_a_skill)
    run("skills draft --no-model", worth_a_skill)


def _run_writes(runner: Runner) -> None:
    run = runner.run
    run("sessions delete --yes", runner.answers["skills draft"][0]["sessions"][0]["id"])
    run("memory prune --aggressive --yes")
    run("memory replace-everywhere Mondays Tuesdays --yes")
    run("endpoint set http://model.invalid/v1 --model any")
    run("endpoint status")
    run("memory advise --dry-run")


def _run_on_small_home(runner: Runner) -> None:
    """Run the commands whose time grows with the history."""
    run, scratch = runner.run, runner.scratch
    runner.home.memories.mkdir(parents=True)
    run("memory add", f"The API token is {_KEY}.")
    run("forget --yes", stdin=_KEY)
    run("backup create", scratch / "backup.zip")
    run("backup restore --yes", scratch / "backup.zip")
    subprocess.run(["git", "init", "--quiet", "--bare", scratch / "remote.git"], check=True)
    run("sync setup", scratch / "remote.git")
    run("sync --yes")
    run("sync status")
    run("provider setup holographic")
    run("provider add", _FACT)
    run("provider list")
    run("provider status")
    before = runner.home.path
    runner.home = Home(before.rename(scratch / "moved"))
    run("backup follow", before)
    run("erase --yes")


def _call_tools(runner: Runner) -> Iterator[tuple[str, Any]]:
    skill = "---\nname: walrus\ndescription: Feed the walrus.\n---\n\nGive it fish.\n"
    arguments: dict[str, tuple[str, ...]] = {
        "search": ("deploy",),
        "memory_history": (_FACT, "zoo"),
        "memory_add": ("Walruses eat clams.", "zoo"),
        "memory_replace": ("clams", "Walruses eat mussels.", "zoo"),
        "memory_remove": ("mussels", "zoo"),
        "skill_read": (runner.answers["skills match"][0]["skills"][0]["path"],),
        "skill_create": ("walrus", skill),
        "skill_patch": ("walrus", "fish", "clams"),
    }
    workspace = wiring.open_workspace(runner.home, runner.data_root)
    with closing(workspace.ledger):
        for tool in tools.TOOLS:
            name = tool.function.__name__
            yield name, tool.function(tools.Caller(workspace, "reference"), *arguments.get(name, ()))
