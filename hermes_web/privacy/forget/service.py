"""Previewing, running and finishing a forget. It cannot be undone, so the fronts ask first."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from hermes_web.errors import NotFound, Refusal, Unwritable
from hermes_web.history import rewrite
from hermes_web.history.log import Filter
from hermes_web.history.objects import Commit
from hermes_web.history.plan import Actor
from hermes_web.history.tombstones import Tombstones
from hermes_web.history.trailers import Trailers
from hermes_web.jobs import Progress, no_progress
from hermes_web.message import Message, msg
from hermes_web.privacy.forget import beyond, places, targets, unfinished
from hermes_web.privacy.forget.beyond import Unreached
from hermes_web.privacy.forget.place import Copy, Job, Place
from hermes_web.privacy.forget.report import Holding, Outcome, Preview
from hermes_web.privacy.forget.unfinished import Run
from hermes_web.text.cut_short import CutShort
from hermes_web.text.scrub import Known, Scrubber
from hermes_web.workspace import Workspace

_FORGETS = Filter(actions=["forget"])


def scrubber_for(texts: Sequence[str]) -> Scrubber:
    """Finds all that `forget` would remove."""
    return Scrubber([*map(Known, texts), *map(CutShort, texts)])


def preview(
    workspace: Workspace, scrubber: Scrubber, progress: Progress = no_progress, *, files: Collection[str] = ()
) -> Preview:
    """`files` are credential files that are to leave the history."""
    workspace.ledger.catch_up()
    return Preview(_look(workspace, scrubber, progress, files), lambda: beyond.survey(workspace, scrubber))


def preview_adoption(workspace: Workspace, stones: Tombstones) -> Preview:
    """Find what `adopt` would change here, and the copies in places that it leaves."""
    workspace.ledger.catch_up()
    holdings = _look(workspace, stones.scrubber(), no_progress, stones.files)
    reason = msg("A forget from another machine does not change this. Forget the text here too.")
    others = [holding for holding in holdings if holding.place.key not in places.ADOPTED]
    return Preview(
        [holding for holding in holdings if holding.place.key in places.ADOPTED],
        lambda: [Unreached(h.place.key, reason, copy.name, True) for h in others for copy in h.copies],
        is_common=targets.is_too_common(workspace, stones),
    )


def forget(
    workspace: Workspace, texts: Sequence[str], skip: Collection[str] = (), progress: Progress = no_progress
) -> Outcome:
    """`texts` come from `targets`, which refuses unsafe ones."""
    places.chosen(skip)
    workspace.ledger.catch_up()
    earlier = workspace.log.latest(_FORGETS)
    cut = [CutShort(text) for text in texts]
    before = _look(workspace, Scrubber([*map(Known, texts), *cut]), progress)
    # A tombstone knows only whole texts, so each copy that was cut short gets its own.
    texts = [*texts, *sorted({copy for needle in cut for copy in needle.seen})]
    run = unfinished.begin(workspace, Tombstones.of(texts), sorted(skip))
    outcome = _carry_out(workspace, [run], Scrubber.of(*texts), before, progress)
    if not any(holding.copies for holding in before):
        return replace(outcome, was_found=False)
    latest = workspace.log.latest(_FORGETS)
    is_recorded = latest is not None and not (earlier and earlier.id == latest.id)
    return replace(outcome, change=latest.id if latest and is_recorded else _record(workspace))


def apply_stones(
    workspace: Workspace, stones: Tombstones, skip: Sequence[str], progress: Progress = no_progress
) -> Outcome:
    """Clean the places that are not skipped, and report only those that refused."""
    run = unfinished.begin(workspace, stones, skip)
    if not (problems := _clean(workspace, Job(stones, stones.scrubber(), progress=progress), skip)):
        run.end()
    return Outcome([], [], [Unreached(key, why) for key, why in problems.items()], change=None)


def unfinished_stones(workspace: Workspace) -> Tombstones:
    """What the unfinished runs were removing. Raises `NotFound` if there are none."""
    stones = frozenset(stone for run in unfinished.read_all(workspace) for stone in run.stones.stones)
    if not stones:
        raise NotFound(msg("No forget is waiting to be finished."))
    return Tombstones(stones)


def unfinished_skips(workspace: Workspace) -> set[str]:
    """The places that no unfinished run is to clean."""
    return set(places.KEYS).intersection(*(run.skip for run in unfinished.read_all(workspace)))


def finish(workspace: Workspace, skip: Collection[str] = (), progress: Progress = no_progress) -> Outcome:
    """Every place is cleaned again, since a Hermes that kept running may have saved the text again."""
    places.chosen(skip)
    scrubber = unfinished_stones(workspace).scrubber()
    workspace.ledger.catch_up()
    runs = [replace(run, skip=[*run.skip, *skip]) for run in unfinished.read_all(workspace)]
    return _carry_out(workspace, runs, scrubber, _look(workspace, scrubber, progress), progress)


def adopt(workspace: Workspace, stones: Tombstones, actor: Actor = "sync") -> None:
    """Apply what was forgotten on another machine to the files and the history. Safe to repeat."""
    job = Job(stones, stones.scrubber(), actor)
    for place in places.PLACES:
        if stones and place.key in places.ADOPTED:
            place.clean(workspace, job)


def _carry_out(
    workspace: Workspace,
    runs: Sequence[Run],
    scrubber: Scrubber,
    before: Sequence[Holding],
    progress: Progress,
) -> Outcome:
    problems: dict[str, Message] = {}
    for run in runs:
        job = Job(run.stones, scrubber if len(runs) == 1 else run.stones.scrubber(), progress=progress)
        refused = _clean(workspace, job, run.skip)
        problems |= refused
        if not refused:
            run.end()
    skipped = {key for run in runs for key in run.skip}
    after = _look(workspace, scrubber, progress)
    left = [item for h in after if h.place.key not in problems for item in h.left(skipped, is_cleaned=True)]
    return Outcome(
        removed=[gone for pair in zip(before, after, strict=True) if (gone := _removed(*pair)).copies],
        unreached=[*left, *beyond.survey(workspace, scrubber)],
        waiting=[
            Unreached(
                h.place.key, msg("%(place)s: %(why)s", place=h.place.label, why=why), found=bool(h.copies)
            )
            for h in after
            if (why := problems.get(h.place.key))
        ],
        change=None,
    )


def _clean(workspace: Workspace, job: Job, skip: Collection[str]) -> dict[str, Message]:
    problems = {}
    for place in (place for place in places.PLACES if place.key not in skip):
        job.progress(msg("Cleaning: %(place)s", place=place.label))
        try:
            place.clean(workspace, job)
        except (Refusal, OSError) as error:
            problems[place.key] = _reason(error, job.scrubber)
    return problems


def _look(
    workspace: Workspace, scrubber: Scrubber, progress: Progress, files: Collection[str] = ()
) -> list[Holding]:
    def holding(place: Place) -> Holding:
        progress(msg("Searching: %(place)s", place=place.label))
        try:
            found = list(place.look(workspace, scrubber))
            if files and place.key == "history":
                recorded = rewrite.credential_files(workspace.ledger.repo).intersection(files)
                found += [Copy(path, 1, unit="files") for path in sorted(recorded)]
        except (Refusal, OSError) as error:
            return Holding(place, problem=_reason(error, scrubber))
        binaries = [copy for copy in found if copy.is_binary]
        return Holding(place, [copy for copy in found if not copy.is_binary], binaries=binaries)

    with workspace.redactor.active():  # Excerpts and titles hide the home's other secrets.
        return [holding(place) for place in places.PLACES]


def _reason(error: Refusal | OSError, scrubber: Scrubber) -> Message:
    message = (Unwritable.because(error) if isinstance(error, OSError) else error).message
    values = {name: scrubber.text(v) if isinstance(v, str) else v for name, v in message.values.items()}
    return replace(message, values=values)


def _removed(before: Holding, after: Holding) -> Holding:
    left = {copy.name: copy.count for copy in after.copies}
    gone = (replace(copy, count=copy.count - left.get(copy.name, 0)) for copy in before.copies)
    return Holding(before.place, [] if after.problem else [copy for copy in gone if copy.count > 0])


def _record(workspace: Workspace) -> str:
    """No file changed, so a change without files says that a forget took place."""
    repo, stamp = workspace.ledger.repo, Trailers("you", "forget")
    with workspace.ledger.exclusive():
        if head := repo.head():
            commit = Commit(repo.commit(head).tree, (head,), int(time.time()), stamp.encode([]))
            repo.advance(repo.store_commit(commit), head)
    return stamp.id
