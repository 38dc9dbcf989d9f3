"""A home with its data folder, as the command line sees it."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from hermes_web.history.allowlist import PROJECTED, area_of
from tests.support.fronts import Cli

KEY = "kept-out-of-backups-5f1c"
SKILL = "---\nname: tea\ndescription: Brew tea.\n---\n\nSteep for three minutes.\n"


@dataclass
class Place:
    cli: Cli
    home: Path
    data: Path

    def __call__(self, *arguments, status=0):
        return self.cli.json("--home", self.home, "--data-dir", self.data, *arguments, status=status)

    def write(self, path, data, mode=0o600):
        file = self.home / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data.encode() if isinstance(data, str) else data)
        file.chmod(mode)

    def furnish(self):
        self.write(".env", f"API_KEY={KEY}\n")
        self.write("auth.json", f'{{"token": "{KEY}"}}')
        self.write("config.yaml", f"model:\n  api_key: {KEY}\nmemory:\n  memory_char_limit: 3000\n")
        self.write("SOUL.md", b"\xef\xbb\xbfBe brief.\r\n")
        self.write("memories/USER.md", "用户喜欢绿茶".encode("gbk"))
        self.write("skills/home/tea/SKILL.md", SKILL)
        self.write("skills/home/tea/.env", KEY)
        self.write("skills/home/tea/scripts/计时.sh", "#!/bin/sh\nsleep 180\n", 0o700)
        self.write("skills/home/tea/assets/cup.bin", bytes(range(256)))
        self("memory", "add", "The kettle is in the attic.")
        self("memory", "add", "部署在周五进行。")
        self("memory", "replace", "kettle", "The kettle is in the kitchen.")
        return self

    def files(self):
        """The bytes and executable bit of every file that is tracked whole."""
        found = {
            file.relative_to(self.home).as_posix(): file for file in self.home.rglob("*") if file.is_file()
        }
        return {
            path: (file.read_bytes(), bool(file.stat().st_mode & 0o100))
            for path, file in found.items()
            if area_of(path) and path not in PROJECTED
        }

    def changes(self):
        return self("history", "list", "--limit", "1000")["changes"]

    @contextmanager
    def workspace(self):
        opened = wiring.open_workspace(Home(self.home), self.data)
        try:
            yield opened
        finally:
            opened.ledger.close()

    def refs(self):
        with self.workspace() as workspace:
            return workspace.ledger._repo.run("for-each-ref")
