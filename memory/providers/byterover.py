"""ByteRover: Markdown files that its command curates. We read the files, since `brv` starts a daemon."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from hermes_web.errors import Invalid
from hermes_web.fs import make_folder
from hermes_web.message import Message, msg
from hermes_web.text import secrets
from memory.providers.base import MAX_ITEMS, SLOW_TIMEOUT, Item, Page, ProviderError, Stored, UnpagedProvider
from memory.providers.server import timeout_error
from memory.providers.settings import Changes, Choice, Json, Settings, non_empty

_SUMMARY_SUFFIXES = ("_index.md", ".abstract.md", ".overview.md", ".full.md")


class ByteRover(UnpagedProvider):
    name, title = "byterover", "ByteRover"
    abilities = ("list", "search", "add")
    is_on_disk = True
    rewords = True

    def __init__(self, settings: Settings, scope: str = "") -> None:
        super().__init__(settings)
        self._folder = settings.home.path / "byterover"
        self._tree = self._folder / ".brv" / "context-tree"
        self.address = str(self._tree)

    @classmethod
    def changes(cls, settings: Settings, choice: Choice) -> Changes:
        return Changes(non_empty(BRV_API_KEY=choice.key))

    def problems(self) -> list[Message]:
        return [] if self._command() else [msg("ByteRover needs its brv command. Install byterover-cli.")]

    def everything(self) -> Page:
        files = [
            file for file in sorted(self._tree.rglob("*.md")) if not file.name.endswith(_SUMMARY_SUFFIXES)
        ]
        if len(files) > MAX_ITEMS:
            raise self.too_many()
        items = [self._item(file) for file in files if file.is_file() and not file.is_symlink()]
        return Page.whole(items)

    def add(self, text: str) -> Stored:
        """Have `brv` reword the text into one file or several. It can fail and still exit with 0."""
        before = self.everything().items
        outcome = self._curate(text)
        if outcome.get("event") != "completed" or outcome.get("pendingReview"):
            cause = secrets.mask(str(outcome.get("error") or outcome.get("message") or "-"))[:200].rstrip(".")
            raise ProviderError(
                msg("ByteRover has not stored it: %(cause)s. Run brv status and brv review.", cause=cause)
            )
        known = {(item.id, item.text) for item in before}
        changed = [item for item in self.everything().items if (item.id, item.text) not in known]
        return Stored(changed[0].id if changed else "")

    def leftovers(self) -> Message:
        return msg(
            "ByteRover keeps summaries and logs in %(path)s. Check them yourself.", path=str(self._folder)
        )

    def _curate(self, text: str) -> Json:
        if not (command := self._command()):
            raise Invalid(self.problems()[0])
        if command.lower().endswith((".cmd", ".bat")) and any(char in text for char in '"%&|<>^!\n'):
            raise Invalid(msg("Windows would misread this text on its way to brv. Add it with brv itself."))
        make_folder(self._folder)
        path = os.pathsep.join([str(Path(command).parent), self.settings.env("PATH")])
        # Not a pipe, which the daemon would keep open after the command has ended.
        with tempfile.TemporaryFile() as output:
            try:
                subprocess.run(
                    [command, "curate", "--format", "json", "--", text],
                    cwd=self._folder,
                    env=self.settings.environment | {"PATH": path, "DO_NOT_TRACK": "1"},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.DEVNULL,
                    timeout=SLOW_TIMEOUT,
                    check=False,
                )
            except subprocess.TimeoutExpired:
                raise timeout_error(self.title, SLOW_TIMEOUT) from None
            output.seek(0)
            for line in reversed(output.read().splitlines()):
                with suppress(ValueError, KeyError, TypeError):
                    return dict(json.loads(line)["data"])
        return {}

    def _command(self) -> str | None:
        usual = [Path.home() / ".brv-cli" / "bin", "/usr/local/bin", Path.home() / ".npm-global" / "bin"]
        return shutil.which("brv", path=os.pathsep.join(map(str, [self.settings.env("PATH"), *usual])))

    def _item(self, file: Path) -> Item:
        text = file.read_text(encoding="utf-8-sig", errors="replace").strip()
        name, time = file.relative_to(self._tree), datetime.fromtimestamp(file.stat().st_mtime).astimezone()
        return Item(name.as_posix(), text, time, name.parent.as_posix().strip("."), deletable=False)
