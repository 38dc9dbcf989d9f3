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
from pathlib import Path
from typing import Any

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
)
FORGOTTEN = "Orsolya Verhaeghe"
_STORY = (
    'memory add "The orchard API runs PostgreSQL 15."',
    f'memory add "The supplier is {FORGOTTEN}."',
    'memory add "住在杭州，技术问题用中文回答。" --store user',
    'memory replace "PostgreSQL 15" "The orchard API runs PostgreSQL 16."',
    "memory pin 杭州 --store user",
    "memory shelf new work",
    'memory add "Invoices go out on Fridays." --store work',
    'note add "Notepad had saved USER.md as GBK."',
    'skills new release --category ops --description "Release the orchard API."',
    "skills new old-habit",
    "skills archive old-habit",
    'graph link release "PostgreSQL 16" --type depends_on',
    "settings set memory.memory_char_limit 3000",
    "forget --yes",
    f"sync setup {REMOTE} --machine sample",
    "sync",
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


def _build(folder: Path) -> None:
    def run(command: str) -> Any:
        program = [str(Path(sys.executable).with_name("hermes-web")), "--home", "home", "--data-dir", "data"]
        environment = {**os.environ, "GIT_CONFIG_GLOBAL": str(folder / "gitconfig"), "TZ": "UTC"}
        arguments = [*program, *shlex.split(command), "--json"]
        return json.loads(
            subprocess.check_output(arguments, input=FORGOTTEN.encode(), cwd=folder, env=environment)
        )

    (folder / "home" / "memories").mkdir(parents=True)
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
