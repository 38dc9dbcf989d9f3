"""Previewing, running and finishing a forget. It cannot be undone, so the fronts ask first.

It also takes credential files that an earlier release recorded out of history. Those stay on disk, here and
on every machine that syncs.
"""

import json
import secrets
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hermes_web.backup import history_swap
from hermes_web.errors import HistoryDamaged, Invalid, NotFound, Refusal, Unreadable, Unwritable
from hermes_web.history import allowlist, rewrite
from hermes_web.history.log import Filter
from hermes_web.history.plan import Actor
from hermes_web.history.tombstones import Tombstones
from hermes_web.jobs import Progress, no_progress
from hermes_web.message import Message, msg
from hermes_web.privacy import forget_places, forget_report, forget_targets
from hermes_web.privacy.forget_copies import Cleanup, Copy, Place
from hermes_web.privacy.forget_report import Holding, Outcome, Preview, Unreached
from hermes_web.redaction import file_state
from hermes_web.stored.json_files import MALFORMED, StateFile
from hermes_web.text.scrub import Scrubber, TruncatedText, WholeText
from hermes_web.workspace import Finding, Workspace

FORMAT = 1
_PATTERN = "forgetting-*.json"


_FORGETS = Filter(actions=["forget"])

CREDENTIAL_FILES_ADVICE = msg(
    "Backups and exports made earlier still hold these files, and the sync folder does until you let sync "
    "replace its history. Change the passwords and keys in any file that left this machine."
)
_HISTORIES = ("history", "set_aside")


@dataclass(frozen=True)
class Run:
    """The record of a forget that has begun and not ended. It holds tombstones, never the text."""

    file: Path
    stones: Tombstones
    skip: Sequence[str]

    def end(self) -> None:
        self.file.unlink(missing_ok=True)


def begin_run(workspace: Workspace, stones: Tombstones, skip: Sequence[str]) -> Run:
    file = workspace.folder / _PATTERN.replace("*", secrets.token_hex(4))
    record = {"skip": list(skip), "tombstones": json.loads(stones.encode())}
    StateFile(file, FORMAT).write(record)
    return Run(file, stones, skip)


def has_unfinished(workspace: Workspace) -> bool:
    return next(workspace.folder.glob(_PATTERN), None) is not None


def check_unfinished(workspace: Workspace) -> Iterator[Finding]:
    """Report an unfinished forget to the doctor."""
    if has_unfinished(workspace):
        message = msg(
            "Forgetting a text is not finished. Stop Hermes, then run “hermes-web forget --finish”."
        )
        yield Finding("warning", "forget_unfinished", message)


def unfinished_runs(workspace: Workspace) -> list[Run]:
    return [_read_run(file) for file in sorted(workspace.folder.glob(_PATTERN))]


def _read_run(file: Path) -> Run:
    try:
        record = StateFile(file, FORMAT).read()
        stones = Tombstones.decode(json.dumps(record["tombstones"]).encode())
        return Run(file, stones, [str(key) for key in record["skip"]])
    except (*MALFORMED, Unreadable) as error:
        raise Unreadable(
            msg(
                "%(path)s describes an unfinished forget that this version cannot read. "
                "Upgrade hermes-web, or delete that file and forget the text again.",
                path=str(file),
            )
        ) from error


def scrubber_for(texts: Sequence[str]) -> Scrubber:
    """Return a scrubber that finds all that `forget` would remove."""
    return Scrubber([*map(WholeText, texts), *map(TruncatedText, texts)])


def preview(
    workspace: Workspace, scrubber: Scrubber, progress: Progress = no_progress, *, files: Collection[str] = ()
) -> Preview:
    """Search every place. `files` are credential files that are to leave the history."""
    workspace.ledger.catch_up()
    return Preview(
        _search_places(workspace, scrubber, progress, files),
        lambda: forget_report.find_unreached(workspace, scrubber),
    )


def preview_adoption(workspace: Workspace, stones: Tombstones) -> Preview:
    """Find what `adopt` would change here, and the copies in places that it leaves."""
    workspace.ledger.catch_up()
    holdings = _search_places(workspace, stones.scrubber(), no_progress, stones.files)
    reason = msg("A forget from another machine does not change this. Forget the text here too.")
    others = [holding for holding in holdings if holding.place.key not in forget_places.ADOPTED]
    return Preview(
        [holding for holding in holdings if holding.place.key in forget_places.ADOPTED],
        lambda: [Unreached(h.place.key, reason, copy.name, True) for h in others for copy in h.copies],
        is_common=forget_targets.is_too_common(workspace, stones),
    )


def forget(
    workspace: Workspace, texts: Sequence[str], skip: Collection[str] = (), progress: Progress = no_progress
) -> Outcome:
    """Remove the texts from every place not skipped.

    They come from `forget_targets`, which refuses unsafe ones.
    """
    forget_places.places_to_clean(skip)
    workspace.ledger.catch_up()
    earlier = workspace.log.latest(_FORGETS)
    cut = [TruncatedText(text) for text in texts]
    before = _search_places(workspace, Scrubber([*map(WholeText, texts), *cut]), progress)
    # A tombstone knows only whole texts, so each copy that was cut short gets its own.
    texts = [*texts, *sorted({copy for needle in cut for copy in needle.seen})]
    run = begin_run(workspace, Tombstones.of(texts), sorted(skip))
    outcome = _execute_runs(workspace, [run], Scrubber.of(*texts), before, progress)
    if not any(holding.copies for holding in before):
        return replace(outcome, was_found=False)
    latest = workspace.log.latest(_FORGETS)
    is_recorded = latest is not None and not (earlier and earlier.id == latest.id)
    return replace(
        outcome,
        change=latest.id if latest and is_recorded else workspace.ledger.record_empty_change("forget"),
    )


def apply_tombstones(
    workspace: Workspace, stones: Tombstones, skip: Sequence[str], progress: Progress = no_progress
) -> Outcome:
    """Clean the places that are not skipped, and report only those that refused."""
    run = begin_run(workspace, stones, skip)
    if not (
        problems := _clean_places(workspace, Cleanup(stones, stones.scrubber(), progress=progress), skip)
    ):
        run.end()
    return Outcome([], [], [Unreached(key, why) for key, why in problems.items()], change=None)


def unfinished_tombstones(workspace: Workspace) -> Tombstones:
    """Return what the unfinished runs were removing. Raises `NotFound` if there are none."""
    stones = frozenset(stone for run in unfinished_runs(workspace) for stone in run.stones.stones)
    if not stones:
        raise NotFound(msg("No forget is waiting to be finished."))
    return Tombstones(stones)


def unfinished_skips(workspace: Workspace) -> set[str]:
    """Return the places that no unfinished run is to clean."""
    return set(forget_places.PLACE_KEYS).intersection(*(run.skip for run in unfinished_runs(workspace)))


def finish(workspace: Workspace, skip: Collection[str] = (), progress: Progress = no_progress) -> Outcome:
    """Finish the runs. Every place is cleaned again, since a running Hermes may have saved the text again."""
    forget_places.places_to_clean(skip)
    scrubber = unfinished_tombstones(workspace).scrubber()
    workspace.ledger.catch_up()
    runs = [replace(run, skip=[*run.skip, *skip]) for run in unfinished_runs(workspace)]
    return _execute_runs(workspace, runs, scrubber, _search_places(workspace, scrubber, progress), progress)


def adopt(workspace: Workspace, stones: Tombstones, actor: Actor = "sync") -> None:
    """Apply what was forgotten on another machine to the files and the history. Safe to repeat."""
    cleanup = Cleanup(stones, stones.scrubber(), actor)
    for place in forget_places.PLACES:
        if stones and place.key in forget_places.ADOPTED:
            place.clean(workspace, cleanup)


def _execute_runs(
    workspace: Workspace,
    runs: Sequence[Run],
    scrubber: Scrubber,
    before: Sequence[Holding],
    progress: Progress,
) -> Outcome:
    problems: dict[str, Message] = {}
    for run in runs:
        cleanup = Cleanup(
            run.stones, scrubber if len(runs) == 1 else run.stones.scrubber(), progress=progress
        )
        refused = _clean_places(workspace, cleanup, run.skip)
        problems |= refused
        if not refused:
            run.end()
    skipped = {key for run in runs for key in run.skip}
    after = _search_places(workspace, scrubber, progress)
    left = [item for h in after if h.place.key not in problems for item in h.left(skipped, is_cleaned=True)]
    return Outcome(
        removed=[gone for pair in zip(before, after, strict=True) if (gone := _removed(*pair)).copies],
        unreached=[*left, *forget_report.find_unreached(workspace, scrubber)],
        waiting=[
            Unreached(
                h.place.key, msg("%(place)s: %(why)s", place=h.place.label, why=why), found=bool(h.copies)
            )
            for h in after
            if (why := problems.get(h.place.key))
        ],
        change=None,
    )


def _clean_places(workspace: Workspace, cleanup: Cleanup, skip: Collection[str]) -> dict[str, Message]:
    """Clean the places not skipped, and return why each that refused did so."""
    problems = {}
    for place in (place for place in forget_places.PLACES if place.key not in skip):
        cleanup.progress(msg("Cleaning: %(place)s", place=place.label))
        try:
            place.clean(workspace, cleanup)
        except (Refusal, OSError) as error:
            problems[place.key] = _scrubbed_reason(error, cleanup.scrubber)
    return problems


def _search_places(
    workspace: Workspace, scrubber: Scrubber, progress: Progress, files: Collection[str] = ()
) -> list[Holding]:
    def holding(place: Place) -> Holding:
        progress(msg("Searching: %(place)s", place=place.label))
        try:
            found = list(place.look(workspace, scrubber))
            if files and place.key == "history":
                recorded = rewrite.credential_files(workspace.ledger.path).intersection(files)
                found += [Copy(path, 1, unit="files") for path in sorted(recorded)]
        except (Refusal, OSError) as error:
            return Holding(place, problem=_scrubbed_reason(error, scrubber))
        binaries = [copy for copy in found if copy.is_binary]
        return Holding(place, [copy for copy in found if not copy.is_binary], binaries=binaries)

    with workspace.redactor.active():  # Excerpts and titles hide the home's other secrets.
        return [holding(place) for place in forget_places.PLACES]


def _scrubbed_reason(error: Refusal | OSError, scrubber: Scrubber) -> Message:
    message = (Unwritable.because(error) if isinstance(error, OSError) else error).message
    values = {name: scrubber.text(v) if isinstance(v, str) else v for name, v in message.values.items()}
    return replace(message, values=values)


def _removed(before: Holding, after: Holding) -> Holding:
    left = {copy.name: copy.count for copy in after.copies}
    gone = (replace(copy, count=copy.count - left.get(copy.name, 0)) for copy in before.copies)
    return Holding(before.place, [] if after.problem else [copy for copy in gone if copy.count > 0])


@dataclass(frozen=True)
class RecordedFile:
    path: str
    on_disk: bool
    """If not, history has the last copy."""


def find_credential_files(workspace: Workspace) -> list[RecordedFile]:
    """List the credential files in any version of the history, or of one that was set aside."""
    paths = _credential_files_in_history(workspace)
    for folder in history_swap.set_aside_histories(workspace):
        # Damage is one reason for setting a history aside, and must not stop the doctor.
        with suppress(HistoryDamaged):
            paths |= rewrite.credential_files(folder)
    return [RecordedFile(path, (workspace.home.path / path).is_file()) for path in sorted(paths)]


def _credential_files_in_history(workspace: Workspace) -> set[str]:
    """Read every commit, unless these very commits were found clean by these very rules."""
    history, clean = workspace.ledger.path, StateFile(workspace.folder / "history-clean.json", 1)
    state = {"refs": rewrite.ref_targets(history), "rules": str(file_state(Path(allowlist.__file__)))}
    if clean.read_or(dict, None) == state:
        return set()
    paths = rewrite.credential_files(history)
    if not paths and rewrite.ref_targets(history) == state["refs"]:
        with suppress(OSError):
            clean.write(state)
    return paths


def exclude_kept_files(found: Sequence[RecordedFile], keep: Collection[str]) -> list[RecordedFile]:
    """Leave out the files to keep. A path that matches none is refused: a typo must not remove its file."""
    if unknown := sorted(set(keep) - {file.path for file in found}):
        raise Invalid(msg("History holds no credential file %(path)s. Check the path.", path=unknown[0]))
    return [file for file in found if file.path not in keep]


def remove_credential_files(
    workspace: Workspace, files: Sequence[RecordedFile], progress: Progress = no_progress
) -> Outcome:
    """Remove every version of the files. Like a forget, it reaches other machines and can be finished."""
    stones = Tombstones.of_files(file.path for file in files)
    skip = [key for key in forget_places.PLACE_KEYS if key not in _HISTORIES]
    return apply_tombstones(workspace, stones, skip, progress)


def check_credential_files(workspace: Workspace) -> Iterator[Finding]:
    """Name each file for the doctor."""
    for file in find_credential_files(workspace):
        message = msg(
            "History holds %(path)s, which is named like a file of passwords or keys, so backups and the "
            "sync folder may hold it too. “hermes-web forget --credential-files” removes it from history; "
            "the file on disk stays.",
            path=allowlist.printable(file.path),
        )
        yield Finding("warning", "credential_file_in_history", message, file.path)
