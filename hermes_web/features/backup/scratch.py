"""Room for work in progress. It is in the data folder: private, and on a disk rather than in memory."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hermes_web.errors import Unwritable
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from sessions.space import in_words

_PREFIX = "backup-"
_ABANDONED_AFTER = 86_400


@contextmanager
def folder(workspace: Workspace) -> Iterator[Path]:
    for old in workspace.folder.glob(f"{_PREFIX}*/"):
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _ABANDONED_AFTER:
                shutil.rmtree(old)
    with tempfile.TemporaryDirectory(
        prefix=_PREFIX, dir=workspace.folder, ignore_cleanup_errors=True
    ) as name:
        yield Path(name)


def require_room(place: Path, needed: int) -> None:
    """Filling the disk would stop Hermes too."""
    existing = next(path for path in (place, *place.parents) if path.is_dir())
    if (free := shutil.disk_usage(existing).free) < needed:
        raise Unwritable(
            msg(
                "This needs about %(needed)s of free space in %(path)s, and there is %(free)s. "
                "Free some first.",
                needed=in_words(needed),
                path=str(existing),
                free=in_words(free),
            )
        )
