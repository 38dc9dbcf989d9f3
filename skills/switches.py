"""Edits to what Hermes keeps about a skill by name: whether it is disabled, pinned, stale or archived."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from hermes_web.errors import Unreadable
from hermes_web.hermes import version
from hermes_web.hermes.version import Release
from hermes_web.history import formats
from hermes_web.history.plan import Edit
from hermes_web.workspace import Workspace
from skills import records, usage

_CONFIG = "config.yaml"
_ADDING_SCHEMA = 16
"""Of Hermes 0.17, the first to add a platform's list of disabled skills to the general one."""
_SEPARATORS = re.compile(r"[][,，]")


def disabled_edits(workspace: Workspace, add: Collection[str] = (), drop: Collection[str] = ()) -> list[Edit]:
    """Return the edit that disables `add` and enables `drop`, the latter on each platform too."""
    seen = workspace.ledger.read(_CONFIG)
    values, changes = formats.decode_values(seen), dict[str, object]()
    before = intended_names(values.get(records.DISABLED))
    after = list(dict.fromkeys([*(name for name in before if name not in drop), *add]))
    is_requested = bool(add) or set(after) != set(before)
    if is_requested and set(after) != set(records.names(values.get(records.DISABLED))):
        changes[records.DISABLED] = after or None
    platforms = records.disabled_by_platform(values.get(records.PLATFORM_DISABLED))
    kept = {key: [name for name in names if name not in drop] for key, names in platforms.items()}
    if kept != platforms:
        changes[records.PLATFORM_DISABLED] = kept
    return [formats.set_values(_CONFIG, seen, changes)] if changes else []


def switch_off_edits(workspace: Workspace, names: Collection[str], platform: str = "") -> list[Edit]:
    """Return the edit that disables the skills on one platform, or without one on all.

    Up to Hermes 0.16 a platform's list replaces the general one. There a new list starts as a copy of it,
    and a skill that is to be off everywhere goes into every list.
    """
    if not names:
        return []
    seen = workspace.ledger.read(_CONFIG)
    values, changes = formats.decode_values(seen), dict[str, object]()
    general = intended_names(values.get(records.DISABLED))
    lists = records.disabled_by_platform(values.get(records.PLATFORM_DISABLED))
    identity = version.identify(workspace.home)
    replaces = identity.release < Release.V0_19 or (identity.schema or _ADDING_SCHEMA) < _ADDING_SCHEMA
    if platform:
        widened = {platform: lists.get(platform, general if replaces else [])}
    else:
        changes[records.DISABLED] = list(dict.fromkeys([*general, *names]))
        widened = lists if replaces else {}
    if widened:
        longer = {key: list(dict.fromkeys([*intended_names(off), *names])) for key, off in widened.items()}
        changes[records.PLATFORM_DISABLED] = lists | longer
    return [formats.set_values(_CONFIG, seen, changes)]


def intended_names(value: object) -> list[str]:
    """Return the names of a list, also where several were written as one string, which Hermes 0.19 ignores.

    `hermes config set` stores a list that way.
    """
    parts = (part for name in records.names(value) for part in _SEPARATORS.split(name))
    return [name for part in parts if (name := part.strip(" \"'"))]


def disabled_list_repair(workspace: Workspace) -> list[Edit]:
    """Return the edit that turns each list of disabled skills that is written as a string into a list."""
    seen = workspace.ledger.read(_CONFIG)
    values, changes = formats.decode_values(seen), dict[str, object]()
    if (meant := intended_names(values.get(records.DISABLED))) != records.names(values.get(records.DISABLED)):
        changes[records.DISABLED] = meant or None
    platforms = records.disabled_by_platform(values.get(records.PLATFORM_DISABLED))
    if (lists := {key: intended_names(names) for key, names in platforms.items()}) != platforms:
        changes[records.PLATFORM_DISABLED] = lists
    return [formats.set_values(_CONFIG, seen, changes)] if changes else []


def pin_edits(workspace: Workspace, names: Collection[str], pinned: bool) -> list[Edit]:
    return _usage_edit(workspace, {f"{name}.pinned": pinned or None for name in names})


def state_edits(workspace: Workspace, states: Mapping[str, str]) -> list[Edit]:
    """Return the edit that sets skills' states in .usage.json.

    A damaged file is left as it is: where the folder lies decides what Hermes loads.
    """
    with suppress(Unreadable):
        changes = {f"{name}.state": None if state == "active" else state for name, state in states.items()}
        return _usage_edit(workspace, changes)
    return []


def rename_edits(workspace: Workspace, old: str, new: str, state: str | None = None) -> list[Edit]:
    """Return the edits that keep a skill pinned and disabled under its new name.

    The old name keeps its switches, for a namesake.
    """
    edits = []
    with suppress(Unreadable):
        changes: dict[str, object] = {f"{new}.state": None if state == "active" else state} if state else {}
        if formats.decode_values(workspace.ledger.read(usage.PATH)).get(f"{old}.pinned"):
            changes[f"{new}.pinned"] = True
        edits += _usage_edit(workspace, changes)
    with suppress(Unreadable):
        seen = workspace.ledger.read(_CONFIG)
        values, changes = formats.decode_values(seen), {}
        names = records.names(values.get(records.DISABLED))
        platforms = records.disabled_by_platform(values.get(records.PLATFORM_DISABLED))
        if old in names and new not in names:
            changes[records.DISABLED] = [*names, new]
        wider = {key: [*off, new] if old in off and new not in off else off for key, off in platforms.items()}
        if wider != platforms:
            changes[records.PLATFORM_DISABLED] = wider
        edits += [formats.set_values(_CONFIG, seen, changes)] if changes else []
    return edits


def _usage_edit(workspace: Workspace, changes: Mapping[str, object]) -> list[Edit]:
    seen = workspace.ledger.read(usage.PATH)
    edit = formats.set_values(usage.PATH, seen, changes)
    return [edit] if edit.data != seen else []
