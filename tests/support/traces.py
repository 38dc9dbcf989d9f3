"""Looking for a text the way that someone who distrusts us would: in raw bytes, with git itself."""

import os
import subprocess

KEY = "sk-or-v1-" + "7f3a9c1e5b8d2f604a1c9e7b3d5f8a20"
OTHER_KEY = "sk-or-v1-" + "c41d08be97a35f62d0e8b1a7493c6f5e"


def git(repository, *arguments):
    environment = {"PATH": os.environ["PATH"], "GIT_DIR": str(repository), "HOME": str(repository)}
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    return subprocess.run(
        ["git", *identity, *arguments], env=environment, check=True, capture_output=True
    ).stdout


def every_object(repository):
    git(repository, "fsck", "--strict", "--full")
    return git(repository, "cat-file", "--batch-all-objects", "--batch")


def files_holding(folder, text):
    wanted = text if isinstance(text, bytes) else text.encode()
    found = (file for file in folder.rglob("*") if file.is_file() and wanted in file.read_bytes())
    return sorted(file.relative_to(folder).as_posix() for file in found)


def write_memory(workspace, *entries):
    (workspace.home.memories / "MEMORY.md").write_text("\n§\n".join(entries), encoding="utf-8")
    workspace.ledger.catch_up()
