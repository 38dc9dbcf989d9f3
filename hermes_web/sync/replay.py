"""Telling one side's changes again on top of the other's history, so that each keeps its id and author.

The merge has already decided the result. Replaying only decides which change is credited with which part
of it: the states in between are recorded, and never written to a home.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from hermes_web.errors import Refusal
from hermes_web.history import lineage
from hermes_web.history.allowlist import PROJECTED
from hermes_web.history.change import FileChange
from hermes_web.history.moves import find_moves
from hermes_web.history.objects import Blob, Commit
from hermes_web.history.stamp import Stamp
from hermes_web.sync.merge import merge_file
from hermes_web.sync.sides import Tip, entries_of, has_entries, is_too_large
from hermes_web.sync.steps import Step
from hermes_web.text.align import align
from hermes_web.text.merge import Referee, interleave, merge_entries
from hermes_web.workspace import Workspace

Changes = Mapping[str, Blob | None]


@dataclass(frozen=True)
class Replayed:
    commit: str
    stamp: Stamp
    files: Sequence[FileChange]


class Replay:
    """`finish` has the last word on each commit's stamp and time. No version that `is_barred` is stored."""

    def __init__(
        self,
        workspace: Workspace,
        onto: Tip,
        result: Sequence[FileChange],
        finish: Callable[[Step], Step],
        *,
        list_every_entry: bool = False,
        is_barred: Callable[[Blob | None], bool] = lambda blob: False,
    ) -> None:
        self._workspace, self._onto, self._finish = workspace, onto, finish
        self._list_every_entry, self._is_barred = list_every_entry, is_barred
        self._changing = {file.path for file in result}
        self._result = {**onto.files, **{file.path: file.after for file in result}}
        self._files, self._entries = dict(onto.files), dict(onto.entries)
        self._made: list[Replayed] = []

    def run(self, steps: Sequence[Step], closing: Step, stopped: Collection[str]) -> list[Replayed]:
        """`closing` takes whatever no step explains, such as a conflict that was decided."""
        told = [[f for f in step.files if f.path not in stopped and self._is_told(f.path)] for step in steps]
        last = {file.path: number for number, files in enumerate(told) for file in files}
        for number, (step, files) in enumerate(zip(steps, told, strict=True)):
            self._commit(
                step,
                {
                    f.path: self._result.get(f.path) if last[f.path] == number else self._merged(f)
                    for f in files
                },
            )
        self._commit(closing, {path: self._result[path] for path in self._changing})
        return self._made

    def _is_told(self, path: str) -> bool:
        """An entry that came and went since the last sync is history too. A file that did stays out."""
        return path in self._changing or (path in self._onto.files and has_entries(self._workspace, path))

    def _merged(self, file: FileChange) -> Blob | None:
        workspace, now = self._workspace, self._files.get(file.path)
        if file.path in PROJECTED or any(is_too_large(workspace, blob) for blob in (file.before, file.after)):
            return now
        if not has_entries(workspace, file.path):
            return merge_file(workspace, Referee(file.path), file.before, file.after, now)
        versions = (file.before, file.after, now, self._result.get(file.path))
        before, after, present, final = (entries_of(workspace, file.path, blob) for blob in versions)
        if before is None or after is None or present is None:
            return now
        merged = merge_entries(before, after, present, Referee(file.path))
        # What this side had all along, and keeps, must not seem to leave and return.
        staying = set(self._onto.entries.get(file.path, {}).values()).intersection(final or ())
        texts = [text for text in interleave(merged, present) if text in merged or text in staying]
        try:
            data = workspace.ledger.formats.of(file.path).from_entries(texts)
        except Refusal:
            return now
        return now if texts == present else Blob(workspace.ledger.repo.store(data))

    def _commit(self, step: Step, wanted: Changes) -> None:
        changes = {path: blob for path, blob in wanted.items() if blob != self._files.get(path)}
        changes = {p: b for p, b in changes.items() if b == self._result.get(p) or not self._is_barred(b)}
        if not changes:
            return
        repo, parent = self._workspace.ledger.repo, self._made[-1].commit if self._made else self._onto.commit
        self._follow_entries(step, changes)
        listed = {
            p: list(keyed) for p, keyed in self._entries.items() if self._list_every_entry or p in changes
        }
        stamp = replace(step.stamp, lineages=listed, moves=find_moves(self._files, changes))
        files = [FileChange(path, self._files.get(path), blob) for path, blob in changes.items()]
        step = self._finish(Step(stamp, step.time, files))
        tree = repo.store_tree(repo.tree_of(parent), changes)
        commit = Commit(tree, (parent,) if parent else (), step.time, step.stamp.encode(list(changes)))
        self._made.append(Replayed(repo.store_commit(commit), step.stamp, files))
        self._files = {path: blob for path, blob in {**self._files, **changes}.items() if blob}

    def _follow_entries(self, step: Step, changes: Changes) -> None:
        """An entry that is new here takes the lineage it has there, which its pins and origins name."""
        workspace = self._workspace
        found = {path: entries_of(workspace, path, blob) for path, blob in changes.items()}
        new = {path: list(keyed.values()) for path, keyed in self._entries.items()}
        new |= {path: texts for path, texts in found.items() if texts is not None}
        theirs: dict[str, str] = {}
        for file in step.files:
            if keys := step.stamp.lineages.get(file.path):
                theirs.update(zip(entries_of(workspace, file.path, file.after) or (), keys, strict=False))
        old = {path: self._entries.get(path, {}) for path in new}
        ours = {key: text for keyed in old.values() for key, text in keyed.items()}
        rewordings = self._rewordings(step, set(ours.values())) | {
            t: ours[k] for t, k in theirs.items() if k in ours
        }
        ids = lineage.assign(
            old, new, rewordings, lambda text: [(theirs[text], False)] if text in theirs else []
        )
        self._entries = {path: dict(zip(ids[path], new[path], strict=True)) for path in new}

    def _rewordings(self, step: Step, present: set[str]) -> dict[str, str]:
        """Homes that began as copies have different lineages for the same entry, so the texts must tell."""
        found: dict[str, str] = {}
        for path, *versions in (file for file in step.files if has_entries(self._workspace, file.path)):
            before, after = (entries_of(self._workspace, path, blob) or [] for blob in versions)
            found |= {new: old for new, old in align(before, after).items() if new != old and old in present}
        return found
