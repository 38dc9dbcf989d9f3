"""Merging one unit: memory by entry, a skill by file and line, settings by key."""

from collections.abc import Mapping, Sequence

from hermes_web.history import projection
from hermes_web.history.allowlist import PROJECTED
from hermes_web.history.objects import Blob
from hermes_web.setup import config_format
from hermes_web.sync.outcome import Held, Outcome, key_of
from hermes_web.sync.sides import Files, entries_of, has_entries
from hermes_web.sync.units import Unit
from hermes_web.text.merge import Clash, Referee, Side, interleave
from hermes_web.workspace import Workspace

Choices = Mapping[str, Side]
# These name folders, programs and services of one machine.
_ONLY_HERE = ("memory.provider", "skills.external_dirs", "plugins.enabled", "plugins.disabled")


def merge(workspace: Workspace, unit: Unit, choices: Choices) -> Outcome:
    if unit.path == config_format.PATH:
        return _settings(workspace, unit, choices)
    if unit.here in (unit.base, unit.there):
        return Outcome.settled(unit, unit.there)
    if unit.there == unit.base:
        return Outcome.settled(unit, unit.here)
    if has_entries(workspace, unit.path):
        return _entries(workspace, unit, choices)
    return _whole(workspace, unit, choices)


def merge_file(
    workspace: Workspace, referee: Referee, base: Blob | None, ours: Blob | None, theirs: Blob | None
) -> Blob | None:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    read = workspace.log.read
    data = workspace.ledger.formats.merge(read(base), read(ours), read(theirs), referee)
    was, ours_is, theirs_is = (bool(blob and blob.executable) for blob in (base, ours, theirs))
    return (
        None
        if data is None
        else Blob(workspace.ledger.repo.store(data), theirs_is if ours_is == was else ours_is)
    )


def _merge_files(workspace: Workspace, unit: Unit, choices: Choices) -> tuple[Files, list[Clash]]:
    """Where a clash is still open, the result has the remote's version."""
    clashes: list[Clash] = []
    merged = {
        path: merge_file(
            workspace,
            Referee(path, choices, clashes),
            *(s.get(path) for s in (unit.base, unit.here, unit.there)),
        )
        for path in unit.paths
    }
    return {path: blob for path, blob in merged.items() if blob}, clashes


def _whole(workspace: Workspace, unit: Unit, choices: Choices) -> Outcome:
    """Half of a skill is of no use, so one clash holds all of it."""
    merged, clashes = _merge_files(workspace, unit, {})
    is_gone_on_one_side = bool(unit.base) and not (unit.here and unit.there)
    if unit.path in PROJECTED or not (clashes or is_gone_on_one_side):
        return Outcome.settled(unit, merged)
    key = key_of(unit, "conflict")
    if (side := choices.get(key)) is None:
        return Outcome.stopped(unit, Held(key, "conflict", unit))
    if is_gone_on_one_side:
        return Outcome.settled(unit, unit.here if side == "ours" else unit.there)
    return Outcome.settled(unit, _merge_files(workspace, unit, {clash.key: side for clash in clashes})[0])


def _entries(workspace: Workspace, unit: Unit, choices: Choices) -> Outcome:
    """Only the entries that clash wait; the rest of the file flows both ways."""
    there, clashes = _merge_files(workspace, unit, choices)
    if not clashes:
        return Outcome.settled(unit, there)
    ours: dict[str, Side] = {clash.key: "ours" for clash in clashes}
    here, _ = _merge_files(workspace, unit, {**choices, **ours})
    pulled, pushed = (_with_old_base(workspace, unit, files, clashes) for files in (unit.there, there))
    return Outcome(unit, here, there, pulled, pushed, [Held(c.key, "conflict", unit, c) for c in clashes])


def _with_old_base(workspace: Workspace, unit: Unit, files: Files, clashes: Sequence[Clash]) -> Files:
    old, new = (entries_of(workspace, unit.path, side.get(unit.path)) or [] for side in (unit.base, files))
    back = {clash.theirs: clash.base for clash in clashes}
    texts = [kept for text in new if (kept := back.get(text, text))]
    texts = [t for t in interleave(texts, old) if t in texts or any(t == clash.base for clash in clashes)]
    data = workspace.ledger.formats.of(unit.path).from_entries(texts)
    return {unit.path: Blob(workspace.ledger.repo.store(data))}


def _settings(workspace: Workspace, unit: Unit, choices: Choices) -> Outcome:
    """Ours go out unasked. Theirs wait, and one that is declined stays different on this machine."""
    base, here, there = (
        dict(projection.decode(workspace.log.read(side.get(unit.path))))
        for side in (unit.base, unit.here, unit.there)
    )
    pulled, pushed, held = dict(base), dict(base), []
    for key, is_valid in config_format.KEYS.items():
        ours, theirs = here.get(key), there.get(key)
        if key in _ONLY_HERE or not (theirs is None or is_valid(theirs)):
            continue
        clash = Clash(unit.path, key, _shown(key, ours), _shown(key, theirs))
        choice_key = Clash(unit.path, key, None, clash.theirs).key
        if ours == theirs or choices.get(choice_key) == "theirs":
            here[key] = pulled[key] = pushed[key] = theirs
        elif theirs == base.get(key):
            there[key] = pushed[key] = ours
        elif choice_key not in choices:
            held.append(Held(choice_key, "setting", unit, clash))

    def stored(values: projection.Values) -> Files:
        data, was = projection.encode(values), unit.here.get(unit.path)
        return (
            {unit.path: Blob(workspace.ledger.repo.store(data), bool(was and was.executable))} if data else {}
        )

    return Outcome(unit, stored(here), stored(there), stored(pulled), stored(pushed), held)


def _shown(key: str, value: object) -> str | None:
    return None if value is None else (projection.encode({key: value}) or b"").decode().strip("{}\n ")
