"""The two halves of a sync: applying what was fetched, and preparing and scanning what is to be pushed.

One side's changes are replayed on top of the other's history, so that each keeps its id and author. The
merge has already decided the result. Replaying only decides which change is credited with which part of
it: the states in between are recorded, and never written to a home.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from hermes_web.errors import Conflict, Invalid, NotFound, Refusal, Unreadable
from hermes_web.history import lineage, unreviewed
from hermes_web.history.allowlist import PROJECTED
from hermes_web.history.facts import Fact
from hermes_web.history.log import FileChange
from hermes_web.history.objects import Blob
from hermes_web.history.plan import DraftCommits, find_moves
from hermes_web.history.remote import Base
from hermes_web.history.trailers import Trailers, new_change_id
from hermes_web.message import Message, msg, msg_n
from hermes_web.privacy import known_values
from hermes_web.saving import save
from hermes_web.sync import forgets, sides
from hermes_web.sync.merge import Reconciled, merge_file, plan_for
from hermes_web.sync.sides import Tip, entries_of, has_entries, is_too_large
from hermes_web.text import secrets
from hermes_web.text.align import align
from hermes_web.text.encoding import decode_text
from hermes_web.text.merge import Referee, interleave, merge_entries
from hermes_web.workspace import Finding, Workspace

MAX_STEPS = 1000
"""Any older ones travel together, as one change."""

Changes = Mapping[str, Blob | None]


@dataclass(frozen=True)
class Step:
    """One change that a side made since the last sync."""

    trailers: Trailers
    """Its lineages are those of the files as the step left them."""
    time: int
    files: Sequence[FileChange]


@dataclass(frozen=True)
class Replayed:
    commit: str
    trailers: Trailers
    files: Sequence[FileChange]


class Replay:
    """Replays steps on top of `onto`, so that they add up to `result`.

    `finish` has the last word on each commit's trailers and time. No version that `is_barred` is stored.
    """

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
        """Store a commit for each step. `closing` takes what no step explains, such as a decided conflict."""
        replayed = [
            [f for f in step.files if f.path not in stopped and self._is_replayed(f.path)] for step in steps
        ]
        last = {file.path: number for number, files in enumerate(replayed) for file in files}
        for number, (step, files) in enumerate(zip(steps, replayed, strict=True)):
            self._commit(
                step,
                {
                    f.path: self._result.get(f.path) if last[f.path] == number else self._merged(f)
                    for f in files
                },
            )
        self._commit(closing, {path: self._result[path] for path in self._changing})
        return self._made

    def _is_replayed(self, path: str) -> bool:
        """Return whether to replay a path.

        An entry that came and went is history too; a file that did is not.
        """
        return path in self._changing or (path in self._onto.files and has_entries(self._workspace, path))

    def _merged(self, file: FileChange) -> Blob | None:
        """Return the file's version in between, after applying one step to it."""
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
        return now if texts == present else workspace.ledger.store(data)

    def _commit(self, step: Step, wanted: Changes) -> None:
        changes = {path: blob for path, blob in wanted.items() if blob != self._files.get(path)}
        changes = {p: b for p, b in changes.items() if b == self._result.get(p) or not self._is_barred(b)}
        if not changes:
            return
        parent = self._made[-1].commit if self._made else self._onto.commit
        self._follow_entries(step, changes)
        listed = {
            p: list(keyed) for p, keyed in self._entries.items() if self._list_every_entry or p in changes
        }
        trailers = replace(step.trailers, lineages=listed, moves=find_moves(self._files, changes))
        files = [FileChange(path, self._files.get(path), blob) for path, blob in changes.items()]
        step = self._finish(Step(trailers, step.time, files))
        commit = self._workspace.ledger.remote.store_change(parent, changes, step.trailers, step.time)
        self._made.append(Replayed(commit, step.trailers, files))
        self._files = {path: blob for path, blob in {**self._files, **changes}.items() if blob}

    def _follow_entries(self, step: Step, changes: Changes) -> None:
        """Assign lineages.

        An entry that is new here takes the one it has there, which its pins and origins name.
        """
        workspace = self._workspace
        found = {path: entries_of(workspace, path, blob) for path, blob in changes.items()}
        new = {path: list(keyed.values()) for path, keyed in self._entries.items()}
        new |= {path: texts for path, texts in found.items() if texts is not None}
        theirs: dict[str, str] = {}
        for file in step.files:
            if keys := step.trailers.lineages.get(file.path):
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
        """Find a step's rewordings by text.

        Homes that began as copies have other lineages for the same entry.
        """
        found: dict[str, str] = {}
        for path, *versions in (file for file in step.files if has_entries(self._workspace, file.path)):
            before, after = (entries_of(self._workspace, path, blob) or [] for blob in versions)
            found |= {new: old for new, old in align(before, after).items() if new != old and old in present}
        return found


@dataclass(frozen=True)
class Outgoing:
    commits: Sequence[Replayed]
    agreed: Base
    """What to agree on once they are pushed."""


def has_news(state: Reconciled) -> bool:
    """Return whether the remote has anything that was not yet applied here."""
    return bool(state.incoming) or state.there.change_id != state.base.received


def apply_incoming(workspace: Workspace, state: Reconciled) -> tuple[list[str], list[Finding]]:
    """Make one write, recorded as the changes that led to it. Raise `Conflict` if it is outdated.

    Returns their ids, and what the write left alone.
    """
    known, now = set(workspace.log.ids()), int(time.time())

    def finish(step: Step) -> Step:
        trailers = replace(
            step.trailers,
            actor="sync",
            target=step.trailers.target if step.trailers.target in known else None,
        )
        # Under an id of our own, no review mark from the remote can keep a script out of the inbox.
        if trailers.id in known or any(sides.is_script(file.path, file.after) for file in step.files):
            trailers = replace(trailers, id=new_change_id())
        known.add(trailers.id)
        return Step(trailers, now, step.files)

    fresh = [step for step in _remote_steps(workspace, state) if step.trailers.id not in known]
    closing = _closing_step(state.there, state.there.machine)
    commits = Replay(workspace, state.here, state.incoming, finish).run(fresh, closing, state.stopped)
    warnings: list[Finding] = []
    if commits:
        plan = replace(plan_for(workspace, state.incoming, state.here.files), past_limit=True)
        try:
            save(workspace, plan, actor="sync", dry_run=True)
        except (Conflict, Invalid, NotFound, Unreadable):
            # A folder cannot be renamed, so its files are copied.
            plan = replace(plan_for(workspace, state.incoming, {}), past_limit=True)
        plan = replace(plan, drafted=DraftCommits(state.here.commit, commits[-1].commit))
        warnings = save(workspace, plan, actor="sync").warnings
    pulled = state.files(lambda outcome: outcome.pulled)
    workspace.ledger.remote.save_base(Base(pulled, state.there.change_id, state.base.sent))
    return [commit.trailers.id for commit in commits], warnings


def prepare_outgoing(workspace: Workspace, state: Reconciled, machine: str) -> Outgoing:
    """Replay this home's changes on top of the remote's. Nothing is pushed yet."""

    def is_barred(blob: Blob | None) -> bool:
        return state.unsendable is not None and forgets.contains_text(workspace, state.unsendable, blob)

    replay = Replay(
        workspace, state.there, state.outgoing, lambda step: step, list_every_entry=True, is_barred=is_barred
    )
    commits = replay.run(
        _local_steps(workspace, state, machine), _closing_step(state.here, machine), state.stopped
    )
    last = commits[-1].trailers.id if commits else state.there.change_id
    return Outgoing(commits, Base(state.files(lambda outcome: outcome.pushed), last, state.here.change_id))


def mark_own_as_reviewed(workspace: Workspace, commits: Sequence[Replayed]) -> None:
    """Mark what needs no review here, being the user's own or undone, so that it needs none elsewhere."""
    named = {key for commit in commits for key in (commit.trailers.id, commit.trailers.target) if key}
    settled = named.intersection(workspace.log.ids()) - set(unreviewed.ids(workspace.ledger))
    unmarked = settled - workspace.log.facts(unreviewed.KIND, list(settled)).keys()
    workspace.ledger.record_facts([Fact(unreviewed.KIND, key, {"as": "own"}) for key in unmarked])


@dataclass(frozen=True, slots=True)  # Without a __dict__, so that `vars` cannot print the value.
class Leak:
    """A secret, or a forgotten text, that a push would send."""

    id: str
    """As `secrets scan` names the same finding."""
    kind: str
    masked: str
    path: str
    value: str = field(default="", repr=False, compare=False)
    """For forgetting it. It is never shown."""

    @property
    def label(self) -> Message:
        return msg("Forgotten text") if self.kind == "forgotten" else secrets.KINDS[self.kind].label

    def as_json(self) -> dict[str, str]:
        return {"id": self.id, "kind": self.kind, "masked": self.masked, "path": self.path}


class WouldLeak(Refusal):
    code = "secret"

    def __init__(self, leaks: Sequence[Leak]) -> None:
        super().__init__(explain_leaks(len(leaks)), findings=[leak.as_json() for leak in leaks])
        self.leaks = leaks


def explain_leaks(count: int) -> Message:
    return msg_n(
        "Nothing was sent: %(count)s secret would leave this machine, in a file or in its history. Forget "
        "it, or choose to send it anyway.",
        "Nothing was sent: %(count)s secrets would leave this machine, in files or in their history. "
        "Forget each, or choose to send it anyway.",
        count,
    )


def scan_outgoing(
    workspace: Workspace, there: Tip, commits: Sequence[Replayed], allowed: Collection[str]
) -> list[Leak]:
    """Find the secrets in the commits, except those that the remote's version of the same file holds."""
    workspace.redactor.require_credentials()
    known, elsewhere = known_values.read_dismissals(workspace), workspace.redactor.known()
    forgotten = workspace.log.tombstones().scrubber()

    def values(path: str, blob: Blob | None) -> Iterator[tuple[str, str]]:
        data = workspace.log.read(blob) or b""
        text = f"{path}\n{decode_text(data)}"
        yield from ((text[secret.start : secret.end], secret.kind) for secret in secrets.find(text))
        yield from ((copy.value, elsewhere.kinds[copy.value]) for copy in elsewhere.copies(text))
        if blob and forgotten.count(data):
            yield blob.id, "forgotten"

    found: dict[str, Leak] = {}
    for path, blob in dict.fromkeys((f.path, f.after) for commit in commits for f in commit.files if f.after):
        if not (held := set(values(path, blob))):
            continue
        for value, kind in held - set(values(path, there.files[path]) if path in there.files else ()):
            masked = secrets.MASK if kind == "forgotten" else secrets.mask_value(value, kind)
            found.setdefault(
                known.id_of(value), Leak(known.id_of(value), kind, masked, secrets.mask(path), value)
            )
    return [leak for key, leak in sorted(found.items()) if key not in allowed and key not in known.ids]


def _local_steps(workspace: Workspace, state: Reconciled, machine: str) -> list[Step]:
    """Return the changes made here since the last push, oldest first."""
    log = workspace.log
    ids = log.ids()
    ids = ids[ids.index(state.here.change_id or "") :]
    ids = ids[: ids.index(state.base.sent)] if state.base.sent in ids else ids
    steps = []
    for change in (log.get(change_id) for change_id in reversed(ids[:MAX_STEPS])):
        if not change.machine:
            trailers = replace(log.trailers(change), actor=change.actor, machine=machine)
            steps.append(Step(trailers, int(change.time.timestamp()), change.files))
    if len(ids) > MAX_STEPS:
        last = log.get(ids[MAX_STEPS])
        steps.insert(
            0, _squashed_step(state, sides.local_tip(workspace, last), int(last.time.timestamp()), machine)
        )
    return steps


def _remote_steps(workspace: Workspace, state: Reconciled) -> list[Step]:
    """Return the remote's changes since the last one that was merged here, oldest first."""
    remote, steps = workspace.ledger.remote, list[Step]()
    commit_id = state.there.commit
    while commit_id and (commit := remote.commit(commit_id)).trailers.id != state.base.received:
        trailers = commit.trailers
        if len(steps) == MAX_STEPS:
            steps.append(
                _squashed_step(state, sides.remote_tip(workspace, commit_id), commit.time, trailers.machine)
            )
            break
        steps.append(Step(trailers, commit.time, remote.compare(commit.parent, commit_id)))
        commit_id = commit.parent
    return steps[::-1]


def _lineages_of(tip: Tip) -> Mapping[str, Sequence[str]]:
    return {path: list(entries) for path, entries in tip.entries.items()}


def _squashed_step(state: Reconciled, tip: Tip, time: int, machine: str | None) -> Step:
    """Return one step that stands for everything from the base to `tip`."""
    trailers = Trailers("sync", "sync", lineages=_lineages_of(tip), id=new_change_id(), machine=machine)
    return Step(trailers, time, list(sides.differences(state.base.files, tip.files)))


def _closing_step(source: Tip, machine: str | None) -> Step:
    trailers = Trailers("sync", "sync", lineages=_lineages_of(source), machine=machine)
    return Step(trailers, int(time.time()), list(sides.differences({}, source.files)))
