"""What can be known of state.db's files without opening them, which would drop this process's locks."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_web.hermes.home import Home


@dataclass(frozen=True)
class Holder:
    """A process that has state.db open."""

    pid: int
    name: str


def file_states(home: Home) -> list[os.stat_result]:
    """The database, then its log if that holds anything."""
    states = []
    for path in _paths(home)[:2]:
        with suppress(OSError):
            states.append(Path(path).stat())
    return [state for state in states if state.st_size]


def holders(home: Home) -> list[Holder]:
    """The other processes that have state.db open, as far as the system lets us see.

    Those of another user or container may be hidden, so a writer must also take SQLite's exclusive lock.
    """
    import psutil  # Only needed before a write; an idle server does without it.

    paths = set(map(os.path.realpath, _paths(home)))
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and any(file.path in paths for file in process.open_files()):
                found.append(Holder(process.pid, process.name()))
    return found


def _paths(home: Home) -> list[str]:
    # SQLite keeps its side files beside the real file, not beside a link to it.
    path = home.state_db
    real = str(path.resolve() if path.is_symlink() else path)
    return [real + suffix for suffix in ("", "-wal", "-shm")]
