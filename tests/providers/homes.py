"""Homes with a provider, and Hermes's own plugins at work in them."""

import json
import os
import subprocess

from tests.support.hermes import LATEST

_PLUGIN = """
import json, os, sys
from pathlib import Path
from dotenv import load_dotenv
home = os.environ["HERMES_HOME"]
load_dotenv(Path(home, ".env"), override=True)
name, prelude, calls = json.load(sys.stdin)
exec(prelude)
from plugins.memory import load_memory_provider
plugin = load_memory_provider(name)
assert plugin.is_available()
who = {"platform": "cli", "agent_identity": "default", "agent_workspace": "hermes"}
plugin.initialize("first", hermes_home=home, **who)
answers = [json.loads(plugin.handle_tool_call(tool, arguments)) for tool, arguments in calls]
plugin.shutdown()
print("\\n" + json.dumps(answers), flush=True)
os._exit(0)
"""


def activate(home, name, env=None, files=None):
    (home / "config.yaml").write_text(f"memory:\n  provider: {name}\n")
    if env:
        (home / ".env").write_text("".join(f"{key}={value}\n" for key, value in env.items()))
        (home / ".env").chmod(0o600)
    for path, values in (files or {}).items():
        (home / path).parent.mkdir(exist_ok=True)
        (home / path).write_text(json.dumps(values))


def mem0_library(store):
    """The files for `activate` that run Mem0 inside Hermes."""
    models = {"llm": {"provider": "ollama"}, "embedder": {"config": {"model": "nomic-embed-text"}}}
    return {"mem0.json": {"mode": "oss", "oss": {"vector_store": store, **models}}}


def plugin(home, name, *calls, programs=None, prelude=""):
    """Start Hermes's plugin, call its tools as the agent would, and return their answers as one text."""
    environment = {"HERMES_HOME": str(home), "HOME": str(home.parent), "PATH": os.environ["PATH"]}
    quiet = {"HERMES_DISABLE_LAZY_INSTALLS": "1", "MEM0_TELEMETRY": "False", "DO_NOT_TRACK": "1"}
    done = subprocess.run(
        [(programs or LATEST.bin) / "python", "-P", "-c", _PLUGIN],
        input=json.dumps([name, prelude, calls]),
        env=environment | quiet,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    answers = json.loads(done.stdout.splitlines()[-1])
    assert not any(answer.get("error") for answer in answers), answers
    return json.dumps(answers, ensure_ascii=False)


def texts(cli, *arguments):
    return sorted(item["text"] for item in cli.json("provider", *(arguments or ["list"]))["items"])


def id_of(cli, text):
    return next(item["id"] for item in cli.json("provider", "list")["items"] if item["text"] == text)


def snapshot(folder):
    """SQLite's readers may leave an empty log and its index."""
    files = (file for file in folder.rglob("*") if file.is_file() and not file.name.endswith("-shm"))
    return {file: (file.read_bytes(), file.stat().st_mode) for file in files if file.stat().st_size}


THEIRS, OURS = "The user drinks oolong tea. 用户喜欢喝乌龙茶", "Staging listens on port 5433."


def round_trip(cli, store, recall, wait=lambda condition: condition()):
    """What the plugin stores we list and find, what we add it recalls, and what we delete is gone."""
    assert texts(cli) == []
    store(THEIRS)
    assert wait(lambda: THEIRS in texts(cli))
    assert wait(lambda: THEIRS in texts(cli, "search", "oolong"))
    cli("provider", "add", OURS)
    assert wait(lambda: OURS in recall("staging port"))
    deletion = cli.json("provider", "delete", id_of(cli, OURS), "--yes")["change"]
    assert OURS not in texts(cli)
    assert wait(lambda: OURS not in recall("staging port"))
    cli("history", "revert", deletion)
    assert texts(cli) == sorted([OURS, THEIRS])
