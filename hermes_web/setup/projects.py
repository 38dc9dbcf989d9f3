"""Finding the context files of the user's projects, and switching their history on and off."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_web.errors import Invalid, NotFound, Unwritable
from hermes_web.fs import replace_file
from hermes_web.hermes import calls, context_files
from hermes_web.history import allowlist
from hermes_web.history.project_files import history_path, project_folder
from hermes_web.message import Message, msg
from hermes_web.plugin.files import PROJECTS_FILE
from hermes_web.stored import json_files
from hermes_web.workspace import Workspace
from sessions import folders, state_db


@dataclass(frozen=True)
class ContextFile:
    file: Path
    path: str
    """What history calls it."""
    is_on: bool
    has_history: bool
    conversations: int
    """How many ran where Hermes looks for this file."""
    problem: Message | None
    """Why it is not being recorded, although it is switched on."""

    @property
    def folder(self) -> Path:
        return project_folder(self.file)

    @property
    def name(self) -> str:
        return self.file.relative_to(self.folder).as_posix()

    def as_json(self) -> dict[str, object]:
        return {
            "file": str(self.file),
            "path": self.path,
            "on": self.is_on,
            "conversations": self.conversations,
            "problem": str(self.problem) if self.problem else None,
        }


def list_files(workspace: Workspace) -> list[ContextFile]:
    """Return the files that were ever switched on, and those found where conversations ran. None is read."""
    ledger = workspace.ledger
    ledger.catch_up(["projects"])
    choices = ledger.projects.choices()
    counts = Counter({choice.file: 0 for choice in choices.values()})
    with suppress(state_db.NoDatabase), state_db.connect(workspace.home) as db:
        for folder, count in folders.count_folders(db).items():
            found = {_real(file) for file in context_files.find(_real(folder))}
            counts.update({file: count for file in found if not _why_unfit(workspace, file)})
    return [
        ContextFile(
            file,
            path,
            path in choices and choices[path].is_on,
            workspace.log.version(path) is not None or path in choices,
            counts[file],
            problem_of(workspace, file),
        )
        for file in sorted(counts, key=lambda file: (project_folder(file), file))
        if (path := history_path(file))
    ]


def switch_on(workspace: Workspace, typed: str, *, dry_run: bool = False) -> Path:
    """Start to record one file, and return where it really is. What it holds now is its first record."""
    ledger, file = workspace.ledger, _real(typed)
    if reason := _why_unfit(workspace, file):
        raise Invalid(reason)
    ledger.catch_up(["projects"])
    path = history_path(file) or ""
    is_known = path in ledger.projects.choices() or workspace.log.version(path)
    if not (file.is_file() or (is_known and project_folder(file).is_dir())):
        raise NotFound(msg("There is no file %(path)s. Check the path.", path=str(file)))
    if not dry_run:
        with ledger.exclusive():
            ledger.projects.switch_on(file)
        ledger.catch_up(["projects"])
        publish(workspace)
    return file


def switch_off(workspace: Workspace, typed: str, *, dry_run: bool = False) -> Path:
    """Stop recording one file, and return where it is. The file and its history stay."""
    ledger = workspace.ledger
    choices = ledger.projects.choices()
    # As typed first: the file may have become a link since it was switched on.
    candidates = (Path(os.path.abspath(os.path.expanduser(typed))), _real(typed))  # noqa: PTH100, PTH111
    path = next((path for path in map(history_path, candidates) if path in choices), None)
    if not path:
        raise NotFound(msg("%(path)s is not switched on. Check the path.", path=allowlist.printable(typed)))
    if not dry_run:
        ledger.catch_up(["projects"])
        with ledger.exclusive():
            ledger.projects.switch_off(path)
        publish(workspace)
    return choices[path].file


def problem_of(workspace: Workspace, file: Path) -> Message | None:
    """Return why a file that is switched on could not be recorded just now."""
    return workspace.ledger.skipped(["projects"]).get(history_path(file) or "")


def publish(workspace: Workspace) -> None:
    """Tell the plugin, if it is installed, which files to watch. Its copy of the list permits nothing."""
    target = workspace.home.path / PROJECTS_FILE
    try:
        with workspace.ledger.exclusive():
            files = {path: str(c.file) for path, c in workspace.ledger.projects.switched_on().items()}
            if not files:
                target.unlink(missing_ok=True)
            elif target.parent.is_dir():
                replace_file(target, json_files.encode(1, {"files": files}))
    except OSError as error:
        raise Unwritable.because(error) from error


def _real(path: str | Path) -> Path:
    try:
        return Path(os.path.realpath(Path(path).expanduser()))
    except (ValueError, RuntimeError) as error:
        raise Invalid(msg("That is not a path. Give the full path of the file.")) from error


def _why_unfit(workspace: Workspace, file: Path) -> Message | None:
    """Return why the file, given without links, cannot be switched on."""
    if not history_path(file):
        return msg(
            "%(path)s is not a context file. Give the path of an AGENTS.md, AGENTS.override.md, HERMES.md, "
            ".hermes.md, CLAUDE.md, .cursorrules or .cursor/rules/*.mdc.",
            path=allowlist.printable(str(file)),
        )
    if allowlist.area_of(calls.in_home(workspace.home.path, str(file)) or ""):
        return msg("%(path)s is part of the home, so history has it already.", path=str(file))
    return None
