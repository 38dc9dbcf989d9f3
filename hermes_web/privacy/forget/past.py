"""Our own copies: the history, histories that were set aside, temporary files and the plugin's spool."""

import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from hermes_web.backup import history_swap
from hermes_web.history import rewrite, spool
from hermes_web.history.repo import Repo
from hermes_web.message import Message, msg
from hermes_web.plugin.spooling import FOLDER as SPOOL
from hermes_web.privacy.forget.place import Copy, Job
from hermes_web.text.scrub import Scrubber, is_binary
from hermes_web.workspace import Workspace


class History:
    key = "history"
    label = msg("History")
    unseen: Message | None = msg("This also stops another machine from syncing the text back.")

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        paths = dict(workspace.ledger.sidecar.query("SELECT new, path FROM files"))
        return _versions(workspace.ledger.repo, scrubber, paths)

    def clean(self, workspace: Workspace, job: Job) -> None:
        def show(done: int, total: int) -> None:
            job.progress(msg("Rewriting history: %(percent)s%%", percent=100 * done // total))

        workspace.ledger.catch_up()
        rewrite.rewrite(workspace.ledger, job.stones, scrubber=job.scrubber, progress=show)


class SetAside:
    key = "set_aside"
    label = msg("Histories that restoring a backup set aside")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for path in history_swap.set_aside_histories(workspace):
            with closing(Repo(path)) as repo:
                yield from _versions(repo, scrubber, {})

    def clean(self, workspace: Workspace, job: Job) -> None:
        for path in history_swap.set_aside_histories(workspace):
            with closing(Repo(path)) as repo:
                rewrite.rewrite_copy(repo, workspace.ledger.formats, job.stones)


class Scratch:
    """Skills uploaded but not imported, and what a backup was working on. They are compressed, and can go."""

    key = "scratch"
    label = msg("Temporary files of hermes-web")
    unseen: Message | None = msg(
        "Skill uploads that await review and half-made backups cannot be searched, so any are deleted."
    )

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        return iter(())

    def clean(self, workspace: Workspace, job: Job) -> None:
        for folder in (*workspace.folder.glob("backup-*/"), *workspace.folder.glob("uploads/")):
            shutil.rmtree(folder)


class Spool:
    key = "spool"
    label = msg("What the plugin has yet to hand over")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for file in self._files(workspace):
            record = spool.read(file)
            versions = [
                data for seen in (record.files if record else ()) for data in (seen.before, seen.after)
            ]
            if count := sum(bool(data and scrubber.count(data)) for data in versions):
                yield Copy(f"{SPOOL}/{file.name}", count, unit="versions")

    def clean(self, workspace: Workspace, job: Job) -> None:
        """Catching up moves all that is usable into history, which is cleaned after this."""
        waiting = self._files(workspace)
        workspace.ledger.catch_up()
        for file in waiting:
            file.unlink(missing_ok=True)

    def _files(self, workspace: Workspace) -> list[Path]:
        folder = workspace.home.path / SPOOL
        return [] if folder.is_symlink() else sorted(file for file in folder.glob("*") if file.is_file())


def _versions(repo: Repo, scrubber: Scrubber, paths: Mapping[str, str]) -> Iterator[Copy]:
    """Count the versions of each file that hold the text. `paths` names the objects that are indexed."""
    found = list(rewrite.holding(repo, scrubber))
    if any(object_id not in paths for object_id in found):
        listing = (line.partition(" ") for line in repo.run("rev-list", "--objects", "--all").split("\n"))
        paths = {**{object_id: path for object_id, _, path in listing if path}, **paths}
    counts = Counter(
        (path, is_binary(repo.read(object_id), path))
        for object_id in found
        for path in [paths.get(object_id, repo.path.name)]
    )
    for (path, binary), count in sorted(counts.items()):
        yield Copy(scrubber.text(path), count, unit="versions", is_binary=binary)
