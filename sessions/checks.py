"""Doctor's checks of state.db, the search index and the space that the home takes."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hermes_web.errors import Refusal
from hermes_web.fs import is_link
from hermes_web.hermes.home import Home
from hermes_web.message import listed, msg
from hermes_web.workspace import Finding, Workspace
from sessions import indexer, queries, search_index, space, state_db
from sessions.platforms import platform_name
from sessions.space import format_bytes
from sessions.state_db import StateDb, file_stats

_PATH = "state.db"
_LARGE_DATABASE = 1_000_000_000
_LARGE_LOG = 100_000_000
_LARGE_FOLDER = 50_000_000
_MAX_CHECKED_SIZE = 500_000_000
_SECONDS_PER_FOLDER = 0.5
_UNSAFE_FILE_SYSTEMS = (
    "nfs",
    "nfs4",
    "cifs",
    "smbfs",
    "smb3",
    "9p",
    "virtiofs",
    "fuse.sshfs",
    "fuse.grpcfuse",
)


def run(workspace: Workspace) -> Iterator[Finding]:
    """Yield the findings of every check. A database that cannot be read is a finding too."""
    try:
        with state_db.connect(workspace.home) as db:
            findings = list(_check_database(db))
        yield from findings
        yield _check_index(workspace)
    except state_db.NoDatabase as refusal:
        yield Finding("info", "sessions_missing", refusal.message, _PATH)
    except Refusal as refusal:
        yield Finding("error", f"sessions_{refusal.code}", refusal.message, _PATH)
    yield from _check_log(workspace.home)
    yield from _check_file_system(workspace.home)
    yield from _check_folder_sizes(workspace.home)


def shared_file_system(path: Path) -> str | None:
    """Return the type of the file system that holds `path`, if SQLite's locks are unreliable on it."""
    import psutil  # An idle server does without it.

    real = path.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return mount.fstype if mount and mount.fstype in _UNSAFE_FILE_SYSTEMS else None


def _check_database(db: StateDb) -> Iterator[Finding]:
    used = space.measure(db)
    if used.total <= _MAX_CHECKED_SIZE:
        verdicts = {db.rows(f"PRAGMA quick_check({table})")[0][0] for table in ("sessions", "messages")}
        if verdicts != {"ok"}:
            raise state_db.damaged(db.home, " ".join(min(verdicts - {"ok"}).split())[:200])
    summary = msg(
        "The conversation database takes %(size)s. Conversations: %(conversations)s. Messages: %(messages)s.",
        size=format_bytes(used.total),
        conversations=f"{len(queries.read_all(db)):,}",
        messages=f"{db.rows('SELECT count(*) FROM messages')[0][0]:,}",
    )
    yield Finding("ok", "sessions_size", summary, _PATH)
    if used.by_source:
        parts = msg(
            "Messages take about %(messages)s (%(sources)s), of which tool output is %(tools)s. Hermes's "
            "search indexes take %(indexes)s, system prompts %(prompts)s, and %(free)s is unused.",
            messages=format_bytes(used.messages),
            sources=listed(
                [
                    msg("%(label)s: %(text)s", label=platform_name(name), text=format_bytes(size))
                    for name, size in list(used.by_source.items())[:4]
                ]
            ),
            tools=format_bytes(used.tool_output),
            indexes=format_bytes(used.indexes),
            prompts=format_bytes(used.prompts),
            free=format_bytes(used.free),
        )
        yield Finding("ok", "sessions_space", parts, _PATH)
    if used.total > _LARGE_DATABASE:
        advice = msg(
            "The conversation database is large, and most of its text is from “%(source)s”. To see what "
            "deleting old conversations would free, run “hermes-web sessions prune --older-than 90 "
            "--dry-run”.",
            source=platform_name(next(iter(used.by_source), "unknown")),
        )
        yield Finding("info", "sessions_large", advice, _PATH)


def _check_index(workspace: Workspace) -> Finding:
    coverage = indexer.coverage(workspace)
    if coverage.complete:
        size = format_bytes(search_index.size(workspace))
        return Finding(
            "ok", "sessions_index", msg("The search index is complete and takes %(size)s.", size=size)
        )
    message = msg(
        "The search index is %(percent)s%% built. The dashboard or the next search will finish it.",
        percent=coverage.percent,
    )
    return Finding("info", "sessions_index_partial", message)


def _check_log(home: Home) -> Iterator[Finding]:
    for stat in file_stats(home)[1:]:
        if stat.st_size > _LARGE_LOG:
            message = msg(
                "The log of the conversation database has grown to %(size)s, which happens when a program "
                "keeps reading it. Restart the programs that open it. Never delete the log: it holds "
                "recent messages.",
                size=format_bytes(stat.st_size),
            )
            yield Finding("warning", "sessions_large_log", message, f"{_PATH}-wal")


def _check_file_system(home: Home) -> Iterator[Finding]:
    if (kind := shared_file_system(home.state_db)) and file_stats(home):
        message = msg(
            "The conversation database is on a shared file system (%(kind)s), where two programs cannot "
            "use it safely. Run hermes-web on the same machine or in the same container as Hermes.",
            kind=kind,
        )
        yield Finding("warning", "sessions_file_system", message, _PATH)


def _check_folder_sizes(home: Home) -> Iterator[Finding]:
    folders = [folder for folder in home.path.glob("*/") if not is_link(folder)]
    for (size, is_complete), folder in sorted(
        ((_folder_size(folder), folder) for folder in folders), reverse=True
    ):
        if size >= _LARGE_FOLDER:
            name = f"{folder.name}/"
            message = (
                msg("The folder %(name)s takes %(size)s.", name=name, size=format_bytes(size))
                if is_complete
                else msg("The folder %(name)s takes more than %(size)s.", name=name, size=format_bytes(size))
            )
            yield Finding("info", "large_folder", message, folder.name)


def _folder_size(folder: Path) -> tuple[int, bool]:
    """Return the folder's size in bytes, and whether there was time to count all of it."""
    size, deadline = 0, time.monotonic() + _SECONDS_PER_FOLDER
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                size += os.lstat(f"{parent}/{name}").st_size
        if time.monotonic() > deadline:
            return size, False
    return size, True
