"""Where a text may stay: the rest of the home, which is only searched, and what is out of reach."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hermes_web.features.forget import loose, provider, tracked
from hermes_web.hermes import config
from hermes_web.message import Message, msg
from hermes_web.plugin.spooling import FOLDER as SPOOL
from hermes_web.text.scrub import Scrubber
from hermes_web.workspace import Workspace

MAX_FILES = 20_000
MAX_BYTES = 1024**3
_CHUNK = 8 * 1024 * 1024
_OVERLAP = 256 * 1024

_BACKUPS = ("backups/*", "state-snapshots/*", "checkpoints/*", "skills/.curator_backups/*", "state.db.*")
_PROGRAMS = ("hermes-agent", "node", "bin", "mcp-installs")
_PASSED_OVER = {*_PROGRAMS, "profiles", "backups", "state-snapshots", "checkpoints", SPOOL}
_PASSED_OVER_ANYWHERE = {"node_modules", "site-packages", "__pycache__", ".curator_backups"}
_SETTINGS = (".env", "auth.json", "config.yaml")


@dataclass(frozen=True)
class Unreached:
    place: str
    reason: Message
    name: str = ""
    found: bool = False
    """The text was seen there. Otherwise it may be there, and we cannot tell."""

    def as_json(self) -> dict[str, object]:
        return {"place": self.place, "name": self.name, "found": self.found, "reason": str(self.reason)}


def survey(workspace: Workspace, scrubber: Scrubber) -> list[Unreached]:
    seen = list(_rest_of_home(workspace, scrubber))
    if any((workspace.home.path / "logs").glob("*")) and not any(item.place == "logs" for item in seen):
        seen.append(
            Unreached("logs", msg("Logs are left on purpose, and may hold the start of the text."), "logs")
        )
    return [*seen, *_unsearched(workspace), *_elsewhere()]


def _rest_of_home(workspace: Workspace, scrubber: Scrubber) -> Iterator[Unreached]:
    home, size = workspace.home.path, 0
    cleaned = {path for path, _ in tracked.text_files(workspace)}
    cleaned |= {path for place in loose.ALL for path, _ in place.contents(workspace)}
    for count, file in enumerate(_walk(home)):
        path = file.relative_to(home).as_posix()
        name = scrubber.text(path)
        if name != path:
            yield Unreached(
                "name", msg("The text is in its name. Rename it; history keeps the old name."), name, True
            )
        if count >= MAX_FILES or size > MAX_BYTES:
            yield Unreached(
                "home", msg("The home is too large to search whole. The search ended here."), name
            )
            return
        try:
            if path not in cleaned and file.is_file() and not _is_state_db(workspace, file):
                size += file.stat().st_size
                if _holds(file, scrubber):
                    yield Unreached(*_why_left(path), name, True)
        except OSError as error:
            yield Unreached("home", msg("It could not be read: %(cause)s.", cause=error.strerror), name)


def _walk(home: Path) -> Iterator[Path]:
    """The top level comes first, so that `.env` is searched however large the home is."""
    for folder, folders, names in os.walk(home):
        unwanted = _PASSED_OVER_ANYWHERE | (_PASSED_OVER if folder == str(home) else set())
        folders[:] = sorted(set(folders) - unwanted, key=lambda name: (name != "logs", name))
        yield from (Path(folder, name) for name in sorted(names))


def _is_state_db(workspace: Workspace, file: Path) -> bool:
    """Opening it as a plain file would drop this process's locks on it."""
    real = os.path.realpath(workspace.home.state_db)
    return os.path.realpath(file) in (real, f"{real}-wal", f"{real}-shm", f"{real}-journal")


def _holds(file: Path, scrubber: Scrubber) -> bool:
    with file.open("rb") as stream:
        tail, left = b"", MAX_BYTES
        while left > 0 and (chunk := stream.read(_CHUNK)):
            if scrubber.count(tail + chunk):
                return True
            tail, left = chunk[-_OVERLAP:], left - _CHUNK
    return False


def _why_left(path: str) -> tuple[str, Message]:
    if path.rpartition("/")[2] in _SETTINGS:
        return "settings", msg(
            "Left on purpose: Hermes needs its settings. Put the new value there yourself."
        )
    if path.startswith("logs/") or path == ".hermes_history":
        return "logs", msg("Left on purpose: it is a log. Delete it while Hermes is stopped.")
    return "home", msg("hermes-web does not change this file. Edit or delete it yourself.")


def _unsearched(workspace: Workspace) -> Iterator[Unreached]:
    home = workspace.home
    reason = msg("Backups are neither searched nor changed. Delete those that may hold the text.")
    for pattern in _BACKUPS:
        if next(home.path.glob(pattern), None):
            yield Unreached("backups", reason, pattern.removesuffix("/*"))
    if others := [name for name in home.profiles() if name != home.profile]:
        yield Unreached(
            "profiles", msg("Each profile is a home of its own. Forget it there too."), ", ".join(others)
        )
    settings = config.read(home)
    if settings.get("skills.external_dirs", None):
        yield Unreached(
            "external_skills", msg("Skills outside the home are not changed."), "skills.external_dirs"
        )
    if leftovers := provider.leftovers(workspace):
        yield Unreached("provider", leftovers, str(settings.get("memory.provider")))


def _elsewhere() -> Iterator[Unreached]:
    yield Unreached(
        "running",
        msg(
            "A running conversation or an open editor still has the text, and can save it again. Close them."
        ),
    )
    yield Unreached(
        "remotes",
        msg("Sync remotes, exports and backup archives keep their copies, and so may the model's provider."),
    )
