"""`python -m scripts.release_sample NAME` keeps what this version stores, for later versions to open.

It writes tests/released/NAME.zip, with a home, its data folder, a backup, a sync remote and the answers
that this version gives. It also adds any new command, flag or route to tests/released/interface.txt.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hermes_web.app.wiring import open_workspace
from hermes_web.demo import state_db
from hermes_web.demo.state_db import Chat, agent, user
from hermes_web.hermes.home import Home
from hermes_web.history.allowlist import JOBS
from hermes_web.history.formats import set_values
from hermes_web.history.plan import Edit, Plan
from hermes_web.saving import save
from scripts import reference

FOLDER = Path(__file__).resolve().parents[1] / "tests" / "released"
REMOTE = "sample:remote.git"
QUESTIONS = (
    "history list",
    "memory list",
    "memory pins",
    "note list",
    "skills list --all",
    "inbox list",
    "graph show",
    "memory overflow status",
    "memory shelf list",
    "memory recall 'When do invoices go out?'",
    "lessons list",
)
FORGOTTEN = "Orsolya Verhaeghe"
_SCRIPT = Edit("scripts/stock.py", None, b"print(open('stock.tsv').read())\n")
_JOB = {
    "name": "Count the stock",
    "paused": True,
    "prompt": "Say what is running low.",
    "schedule": {"kind": "cron", "expr": "0 8 * * *", "display": "0 8 * * *"},
    "script": "stock.py",
}
_STORY = (
    'memory add "The orchard API runs PostgreSQL 15."',
    f'memory add "The supplier is {FORGOTTEN}."',
    'memory add "住在杭州，技术问题用中文回答。" --store user',
    'memory replace "PostgreSQL 15" "The orchard API runs PostgreSQL 16."',
    "memory pin 杭州 --store user",
    "memory shelf new work",
    'memory add "Invoices go out on Fridays." --store work',
    "memory shelf set work --recall relevant",
    "memory overflow on",
    "memory expire PostgreSQL 2099-12-31",
    'memory add "Never force a push."',
    'memory pin "Never force" --command "git push --force*"',
    "plugin uninstall --yes",
    "lessons mark sample 3",
    'note add "Notepad had saved USER.md as GBK."',
    'skills new release --category ops --description "Release the orchard API."',
    "skills new old-habit",
    "skills archive old-habit",
    'graph link release "PostgreSQL 16" --type depends_on',
    "settings set memory.memory_char_limit 3000",
    f"sync setup {REMOTE} --machine sample",
    "sync",
    "forget --yes",
    "sync --replace-history --yes",
)


def interface() -> list[str]:
    names = [f"hermes-web {name}" for name, _ in reference.commands()]
    flags = [
        f"hermes-web {n} {flag}"
        for n, c in reference.commands()
        for f in reference.flags(c)
        for flag in f.opts
    ]
    return sorted([*names, *flags, *reference.routes()])


def remote_at(folder: Path) -> str:
    """A git configuration under which the sample's remote is found, wherever it was unpacked."""
    return f'[url "{folder.as_posix()}/"]\ninsteadOf = sample:\n'


def _write_as_the_agent(folder: Path) -> None:
    """Give the home what no command makes: a conversation, a job and its script."""
    home = Home(folder / "home")
    home.memories.mkdir(parents=True)
    workspace = open_workspace(home, folder / "data")
    lines = [user("Plan the harvest."), agent("It starts on Monday."), user("No, we never pick on Mondays.")]
    with closing(workspace.ledger):
        state_db.store(workspace, Chat("The harvest", "cli", lines), "sample", datetime.now(UTC))
        save(workspace, Plan([set_values(JOBS, None, {"5f1c09a7be42": _JOB}), _SCRIPT]))


def _build(folder: Path) -> None:
    def run(command: str) -> Any:
        program = [str(Path(sys.executable).with_name("hermes-web")), "--home", "home", "--data-dir", "data"]
        environment = {**os.environ, "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"), "TZ": "UTC"}
        arguments = [*program, *shlex.split(command), "--json"]
        return json.loads(
            subprocess.check_output(arguments, input=FORGOTTEN.encode(), cwd=folder, env=environment)
        )

    _write_as_the_agent(folder)
    (folder / "gitconfig").write_text(remote_at(folder), encoding="utf-8")
    subprocess.run(["git", "init", "--quiet", "--bare", "--template=", folder / "remote.git"], check=True)
    for command in _STORY:
        run(command)
    for text in ("Be brief.", "Be brief and kind."):
        (folder / "home" / "SOUL.md").write_text(text, encoding="utf-8")
        run(f"inbox keep {run('history list')['changes'][0]['id']}" if text == "Be brief." else "sync")
    run("backup create backup.zip")
    answers = {question: run(question) for question in QUESTIONS}
    (folder / "answers.json").write_text(json.dumps(answers, ensure_ascii=False, indent=1), encoding="utf-8")
    (folder / "gitconfig").unlink()


def _keep(name: str) -> None:
    with tempfile.TemporaryDirectory(prefix="hermes-web-sample-") as scratch:
        _build(Path(scratch))
        shutil.make_archive(str(FOLDER / name), "zip", scratch)
    promised = FOLDER / "interface.txt"
    known = promised.read_text(encoding="utf-8").splitlines() if promised.exists() else []
    promised.write_text("\n".join(sorted({*known, *interface()})) + "\n", encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2 or (FOLDER / f"{sys.argv[1]}.zip").exists():
        sys.exit("Give a new name for the sample, such as the version. A released sample is never replaced.")
    _keep(sys.argv[1])
