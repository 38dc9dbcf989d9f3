"""The doctor's checks of memory."""

import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import replace

from hermes_web.errors import Unreadable
from hermes_web.message import msg, msg_n
from hermes_web.workspace import Finding, Workspace
from memory import advice, problems, queries, service, setting_checks, stores
from memory.queries import MemoryFile


def run(workspace: Workspace) -> Iterator[Finding]:
    files = queries.read_all(workspace)
    findings = [
        *(finding for file in files for finding in (*_form(workspace, file), *_content(file))),
        *_soul(workspace),
        *setting_checks.run(workspace.home),
        *_permissions(workspace),
        *_backups(workspace, files),
        *advice.ignored(workspace),
    ]
    if not any(finding.level == "error" for finding in findings):
        yield Finding("ok", "memory_ok", msg("Memory files loaded successfully"))
        yield from (_usage(file) for file in files if file.store.limit and not file.is_nearly_full)
    yield from findings


def _usage(file: MemoryFile) -> Finding:
    message = msg_n(
        "%(file)s: %(count)s entry, %(chars)s of %(limit)s characters",
        "%(file)s: %(count)s entries, %(chars)s of %(limit)s characters",
        len(file.entries),
        file=file.store.file_name,
        chars=f"{file.chars:,}",
        limit=f"{file.store.limit:,}",
    )
    return Finding("ok", "usage", message, file.store.path)


def _form(workspace: Workspace, file: MemoryFile) -> Iterator[Finding]:
    fix = service.repair_file(workspace, file.store) if file.is_repairable else None
    return (replace(p, fix=fix) if p.code in problems.REPAIRABLE else p for p in file.problems)


def _content(file: MemoryFile) -> Iterator[Finding]:
    name, path = file.store.file_name, file.store.path
    if file.is_nearly_full and file.chars <= (file.store.limit or 0):
        message = msg(
            "%(file)s is %(percent)s%% full. When it fills, the agent must drop something to learn more. "
            "Free some space.",
            file=name,
            percent=file.percent,
        )
        yield Finding("warning", "nearly_full", message, path)
    is_marked = any(problem.code == "bom" for problem in file.problems)
    for number, entry in enumerate(file.entries, 1):
        if entry.hidden and not (number == 1 and is_marked):
            message = msg(
                "Hermes hides entry %(number)s of %(file)s from the agent. %(reason)s",
                number=number,
                file=name,
                reason=entry.threats[0].reason,
            )
            yield Finding("warning", "hidden", message, path, entry_id=entry.id)
        if entry.has_secret:
            message = msg(
                "Entry %(number)s of %(file)s seems to hold a credential. Remove it, and replace the "
                "credential if it is real.",
                number=number,
                file=name,
            )
            yield Finding("warning", "secret", message, path, entry_id=entry.id)


def _soul(workspace: Workspace) -> Iterator[Finding]:
    try:
        fix = service.repair_soul(workspace)
    except Unreadable as refusal:
        yield Finding("error", "unreadable", refusal.message, stores.SOUL)
        return
    if fix.edits:
        yield Finding("error", "encoding", service.soul_not_utf8().message, stores.SOUL, fix)


def _permissions(workspace: Workspace) -> Iterator[Finding]:
    home = workspace.home
    if sys.platform == "win32" or not home.path.is_dir():
        return
    root = home.path.stat()
    is_open = bool(root.st_mode & stat.S_IXOTH)
    for path in ("memories", *stores.LIMIT_KEYS):
        file = home.path / path
        if not os.access(file, os.F_OK):
            continue
        status = file.stat()
        if status.st_uid != root.st_uid:
            message = msg(
                "%(path)s belongs to user %(owner)s, but the home to user %(expected)s. Hermes may take it "
                "for empty and write over it. Give it back with chown.",
                path=path,
                owner=status.st_uid,
                expected=root.st_uid,
            )
            yield Finding("warning", "owner", message, path)
        if not os.access(file, os.W_OK) or not status.st_mode & stat.S_IWUSR:
            message = msg(
                "%(path)s is read-only, so saving may fail. Allow writing with chmod u+w.", path=path
            )
            yield Finding("warning", "read_only", message, path)
        if file.is_dir():
            is_open = is_open and bool(status.st_mode & stat.S_IXOTH)
        elif is_open and status.st_mode & (stat.S_IROTH | stat.S_IWOTH):
            message = msg(
                "Other users of this computer can open %(path)s. Close it with chmod 600.", path=path
            )
            yield Finding(
                "warning" if status.st_mode & stat.S_IWOTH else "info", "permissions", message, path
            )


def _backups(workspace: Workspace, files: list[MemoryFile]) -> Iterator[Finding]:
    for file in files:
        if not file.store.is_shelf and (copies := list(workspace.home.path.glob(f"{file.store.path}.bak.*"))):
            message = msg_n(
                "Hermes refused a write to %(file)s and left %(count)s copy (%(file)s.bak.*). "
                "Look in it for text that you miss, then delete it.",
                "Hermes refused writes to %(file)s and left %(count)s copies (%(file)s.bak.*). "
                "Look in them for text that you miss, then delete them.",
                len(copies),
                file=file.store.file_name,
            )
            yield Finding("warning", "drift_backups", message, file.store.path)
