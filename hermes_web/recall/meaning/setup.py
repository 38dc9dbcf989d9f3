"""Installing the model for a page, in the background, and removing it with all that it made."""

from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from hermes_web.jobs import Job, JobRunner, Progress
from hermes_web.llm import vectors
from hermes_web.llm.embedding import install, model
from hermes_web.workspace import Workspace


def start(workspace: Workspace, source: str) -> None:
    def work(_: ExitStack, progress: Progress) -> bool:
        return install.install(workspace.folder.parent, source, progress)

    _jobs().start(workspace, work)


def job(workspace: Workspace) -> Job | None:
    """The installation that is under way, or that failed a short while ago."""
    current = _jobs().current(workspace)
    return current if current and current.result is None else None


def lend(data_root: Path, to: Path) -> None:
    """Lets a scratch data folder use the model, if it is there. Removing it then removes only the link."""
    folder, link = model.folder_in(data_root), model.folder_in(to)
    if model.is_installed(folder):
        with suppress(OSError):  # Windows may not allow links.
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(folder, target_is_directory=True)


def remove(data_root: Path) -> bool:
    """Every home's vectors go too, since nothing would keep them in step any more."""
    removed = install.remove(data_root)
    for folder in data_root.glob("*/"):
        if vectors.path(folder).exists():
            vectors.discard(folder)
    return removed


@cache
def _jobs() -> JobRunner:
    return JobRunner()
