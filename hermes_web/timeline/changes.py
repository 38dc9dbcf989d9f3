"""Recorded changes for the fronts: choosing them from what a user types, and summarising them."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from hermes_web.cron import wording
from hermes_web.cron.service import jobs_changed
from hermes_web.errors import Ambiguous, Invalid, NotFound, Refusal
from hermes_web.history import combining, formats
from hermes_web.history.allowlist import (
    JOBS,
    OWN_FOLDER,
    PROJECTED,
    is_bookkeeping,
    is_project_file,
    is_within,
)
from hermes_web.history.lineage import EntryEvent
from hermes_web.history.log import Change, Filter
from hermes_web.history.project_files import history_path
from hermes_web.message import Message, msg, msg_n
from hermes_web.providers import record
from hermes_web.setup import config_format
from hermes_web.text import inputs, secrets
from hermes_web.text.encoding import unix_newlines
from hermes_web.workspace import Workspace
from memory import stores
from memory.queries import entry_id
from skills import records

_SWITCH_ACTIONS = ("enable", "disable", "pin-skill", "unpin-skill")

ACTORS = {
    "you": msg("You"),
    "agent": msg("Agent"),
    "review": msg("Background review"),
    "curator": msg("Curator"),
    "sync": msg("Sync"),
    "mcp": msg("MCP client"),
    "guard": msg("Pin guard"),
    "bulletin": msg("Bulletin"),
    "baseline": msg("Already there"),
    "outside": msg("Outside edit"),
    "mixed": msg("Several authors"),
}
_BOOKKEEPING_NAMES = {
    "skills": msg("the state of skills"),
    f"{OWN_FOLDER}/notes": msg("the notes"),
    f"{OWN_FOLDER}/pins": msg("the pins"),
    f"{OWN_FOLDER}/graph": msg("the graph's links"),
    f"{OWN_FOLDER}/lessons": msg("the lessons"),
    f"{OWN_FOLDER}/expiry": msg("the expiry dates"),
    f"{OWN_FOLDER}/tidy": msg("the dismissed suggestions"),
}
_ACTION_SUMMARIES = {
    "tidy": msg("%(who)s tidied %(what)s"),
    "to-skill": msg("%(who)s turned an entry into a skill"),
    "new-shelf": msg("%(who)s made the shelf %(what)s"),
    "remove-shelf": msg("%(who)s removed the shelf %(what)s"),
    "shelf-recall": msg("%(who)s changed how shelves are recalled"),
    "expiry": msg("%(who)s changed an entry's expiry date"),
    "dismiss": msg("%(who)s dismissed a suggestion"),
    "undismiss": msg("%(who)s brought a suggestion back"),
    "link": msg("%(who)s added to the graph's links"),
    "unlink": msg("%(who)s removed a link from the graph"),
    "set-type": msg("%(who)s corrected a type in the graph"),
    "publish-bulletin": msg("%(who)s published the bulletin"),
    "withdraw-bulletin": msg("%(who)s withdrew the bulletin"),
    "refresh-bulletin": msg("The bulletin was brought up to date"),
    "overflow-on": msg("%(who)s switched overflow on"),
    "overflow-off": msg("%(who)s switched overflow off"),
    "lesson-mark": msg("%(who)s marked a message as wrong"),
    "lesson-fixed": msg("%(who)s marked a lesson as fixed"),
    "lesson-merge": msg("%(who)s merged two lessons"),
    "lesson-split": msg("%(who)s split a lesson"),
    "lesson-dismiss": msg("%(who)s dismissed a lesson"),
    "lesson-undismiss": msg("%(who)s brought a lesson back"),
    "pin": msg("%(who)s pinned an entry"),
    "unpin": msg("%(who)s unpinned an entry"),
    "put-back": msg("%(who)s put a pinned entry back in %(what)s"),
    "approve": msg("%(who)s approved the agent's change to %(what)s"),
    "reject": msg("%(who)s rejected a change that the agent proposed"),
    "enable": msg("%(who)s enabled %(what)s"),
    "disable": msg("%(who)s disabled %(what)s"),
    "pin-skill": msg("%(who)s pinned %(what)s"),
    "unpin-skill": msg("%(who)s unpinned %(what)s"),
    "unarchive": msg("%(who)s restored %(what)s from the archive"),
    formats.FINISHED: msg("Hermes removed %(what)s after the last run"),
    "import": msg("%(who)s imported %(what)s"),
}
_SUPPORT_FOLDERS = ("references", "templates", "scripts", "assets")

DEFAULT_LIMIT = 50


def build_filter(
    workspace: Workspace, path: str = "", actor: str = "", since: str = "", until: str = ""
) -> Filter:
    """Return the filter for what a user typed. Raises `Invalid` for an unknown actor or date."""
    if actor and actor not in ACTORS:
        names = ", ".join(ACTORS)
        raise Invalid(msg("There is no actor “%(name)s”. Choose one of: %(names)s.", name=actor, names=names))
    return Filter(
        paths=[resolve_path(workspace, path)] if path else (),
        actors=[actor] if actor else (),
        since=inputs.parse_time(since) if since else None,
        until=inputs.parse_time(until, end_of_day=True) if until else None,
    )


def resolve_path(workspace: Workspace, typed: str) -> str:
    """Return a typed path relative to the home. MEMORY.md is the one Hermes loads, ./MEMORY.md the other."""
    with suppress(ValueError, RuntimeError):
        in_project = history_path(Path(os.path.realpath(Path(typed).expanduser())))
        if in_project and workspace.log.ids(Filter(paths=[in_project]), 1):
            return in_project
    short = {stores.file_name(path): path for path in stores.LIMIT_KEYS}
    path = typed.replace("\\", "/").removeprefix(f"{workspace.home.path.as_posix()}/")
    return short.get(typed) or path.removeprefix("./").rstrip("/")


def find_event(change: Change, wanted: str) -> EntryEvent:
    """Return the change's event for an entry, given its lineage, its id, or words from either text."""
    wanted = unix_newlines(wanted).strip()
    places = [(event, place) for event in change.events for place in (event.before, event.after) if place]
    by_id = [event for event, place in places if wanted in (event.lineage, entry_id(place.path, place.text))]
    found = list(
        dict.fromkeys(by_id or [event for event, place in places if wanted and wanted in place.text])
    )
    if not found:
        raise NotFound(msg("No entry in that change matches. Look at the change for its entries."))
    if len(found) > 1:
        raise Ambiguous(
            msg("Several entries in that change match. Give more of the text, or the id."),
            matches=[
                {"id": entry_id(*event.place), "text": secrets.mask(event.place.text)} for event in found
            ],
        )
    return found[0]


def actor_name(actor: str, client: str | None = None) -> Message:
    if actor == "mcp" and client:
        return msg("MCP client “%(name)s”", name=client)
    return ACTORS.get(actor, ACTORS["outside"])


def summarise(change: Change) -> Message:
    """Return a sentence about the change. It names files and skills, and never quotes an entry."""
    who = actor_name(change.actor, change.client)
    if change.is_baseline:
        return msg_n(
            "Recording began with %(count)s file", "Recording began with %(count)s files", len(change.files)
        )
    if change.action == "forget":
        return msg("%(who)s had a text forgotten", who=who)
    if not change.files and not change.moves:
        return msg("%(who)s changed only text that was later forgotten", who=who)
    if about_provider := record.sentence(change, who):
        return about_provider
    what = _subject(change)
    if change.action == "revert":
        return msg("%(who)s undid a change to %(what)s", who=who, what=what)
    if change.action == "restore":
        return msg("%(who)s restored %(what)s to an earlier state", who=who, what=what)
    if change.action == "repair":
        return msg("%(who)s repaired %(what)s", who=who, what=what)
    if change.action in _ACTION_SUMMARIES:
        return replace(_ACTION_SUMMARIES[change.action], values={"who": who, "what": what})
    if change.paths == [JOBS] and (jobs := _changed_jobs(change)):
        return wording.summarise(jobs, who)
    if change.events:
        return _summarise_entries_and_files(change, who)
    if change.moves and all(is_within(move.destination, "skills/.archive") for move in change.moves):
        return msg("%(who)s archived %(what)s", who=who, what=what)
    if change.moves:
        return msg("%(who)s moved %(what)s", who=who, what=what)
    main_files = [
        p for p in change.paths if p.endswith("/SKILL.md") or p.startswith("scripts/") or "/" not in p
    ]
    has_main_file = change.leaves_home or (main_files and "config.yaml" not in change.paths)
    if has_main_file and not any(file.before for file in change.files):
        return msg("%(who)s created %(what)s", who=who, what=what)
    if has_main_file and not any(file.after for file in change.files):
        return msg("%(who)s deleted %(what)s", who=who, what=what)
    return msg("%(who)s changed %(what)s", who=who, what=what)


def as_json(change: Change) -> dict[str, object]:
    return {
        "id": change.id,
        "time": change.time.isoformat(),
        "actor": change.actor,
        "action": change.action,
        "summary": str(summarise(change)),
        "paths": change.paths,
        "session_id": change.session_id,
        "target": change.target,
        "machine": change.machine,
        "client": change.client,
    }


def list_as_json(changes: list[Change]) -> dict[str, object]:
    return {"changes": [as_json(change) for change in changes]}


def _summarise_entries_and_files(change: Change, who: Message) -> Message:
    """Name the files that hold the entries, and apart from them whatever else changed."""
    paths = combining.entry_paths(change.events)
    holding = replace(change, files=[file for file in change.files if file.path in paths], moves=[])
    others = replace(change, files=[file for file in change.files if file.path not in paths])
    entries = _summarise_entries(change, who, _subject(holding))
    if all(map(is_bookkeeping, others.paths)):
        return entries
    own = [file for file in others.files if not is_bookkeeping(file.path)]
    if not any(file.before for file in own) and any(file.path.endswith("/SKILL.md") for file in own):
        return msg("%(entries)s, and created %(what)s", entries=entries, what=_subject(others))
    return msg("%(entries)s, and changed %(what)s", entries=entries, what=_subject(others))


def _summarise_entries(change: Change, who: Message, what: Message | str) -> Message:
    kinds = Counter(event.kind for event in change.events)
    count, kind = len(change.events), next(iter(kinds)) if len(kinds) == 1 else None
    destinations = {event.place.path for event in change.events}
    if kind == "moved" and len(destinations) == 1:
        what = stores.file_name(destinations.pop())
        return msg_n(
            "%(who)s moved %(count)s entry to %(what)s",
            "%(who)s moved %(count)s entries to %(what)s",
            count,
            who=who,
            what=what,
        )
    if kind == "added":
        return msg_n(
            "%(who)s added %(count)s entry to %(what)s",
            "%(who)s added %(count)s entries to %(what)s",
            count,
            who=who,
            what=what,
        )
    if kind == "removed":
        return msg_n(
            "%(who)s removed %(count)s entry from %(what)s",
            "%(who)s removed %(count)s entries from %(what)s",
            count,
            who=who,
            what=what,
        )
    if kind == "replaced":
        return msg_n(
            "%(who)s replaced %(count)s entry in %(what)s",
            "%(who)s replaced %(count)s entries in %(what)s",
            count,
            who=who,
            what=what,
        )
    return msg_n(
        "%(who)s changed %(count)s entry in %(what)s",
        "%(who)s changed %(count)s entries in %(what)s",
        count,
        who=who,
        what=what,
    )


def _subject(change: Change) -> Message | str:
    """Return what the change is about. Our own bookkeeping counts only if nothing else changed."""
    if names := _switched_skills(change):
        return _name_skills(names)
    paths = [path for path in change.paths if not is_bookkeeping(path)]
    paths = [p for p in paths if not any(is_within(p, move.source) for move in change.moves)]
    if not paths:
        return _name_bookkeeping(change.paths)
    if paths == [JOBS] and (jobs := _changed_jobs(change)):
        return wording.name_jobs(jobs)
    if change.moves:  # The jobs only follow a skill that is renamed.
        paths = [path for path in paths if path != JOBS] or paths
    if all(is_within(path, "scripts") for path in paths):
        if len(paths) == 1:
            return msg("the script %(name)s", name=paths[0].removeprefix("scripts/"))
        return msg_n("%(count)s script", "%(count)s scripts", len(paths))
    if all(is_within(path, "skills") for path in paths):
        folders = {PurePosixPath(path).parent for path in paths if path.endswith("/SKILL.md")}
        skills = {_skill_folder(PurePosixPath(path), folders) for path in paths}
        if len(skills) == 1:
            return msg("the skill %(name)s", name=skills.pop().name)
        return msg_n("%(count)s skill", "%(count)s skills", len(folders) or len(skills))
    if paths == [config_format.PATH]:
        return msg("Hermes's settings")
    if len(paths) == 1 and is_project_file(paths[0]):
        return msg("a project's %(name)s", name=stores.file_name(paths[0]))
    if len(paths) == 2:
        return msg(
            "%(first)s and %(second)s", first=stores.file_name(paths[0]), second=stores.file_name(paths[1])
        )
    return (
        stores.file_name(paths[0])
        if len(paths) == 1
        else msg_n("%(count)s file", "%(count)s files", len(paths))
    )


def _changed_jobs(change: Change) -> list[wording.JobChange]:
    with suppress(Refusal, ValueError):  # A damaged history must not hide the rest of the list.
        return jobs_changed(change)
    return []


def _switched_skills(change: Change) -> list[str]:
    """Return the skills that a change enabled, disabled, pinned or unpinned, by name and sorted.

    Such a change touches none of the skills' own files.
    """
    differing: set[tuple[str, str]] = set()
    if change.action in _SWITCH_ACTIONS:
        with suppress(Refusal, ValueError):  # A damaged history must not hide the rest of the list.
            for path, before, after in change.files:
                if path in PROJECTED:
                    differing |= set(_switches(change.read(before))) ^ set(_switches(change.read(after)))
    return sorted({secrets.mask(name) for _, name in differing})


def _switches(data: bytes | None) -> Iterator[tuple[str, str]]:
    """Yield each switch that is set, with the skill's name."""
    values = formats.decode_values(data)
    yield from (("disabled", name) for name in records.names(values.get(records.DISABLED)))
    for platform, names in records.disabled_by_platform(values.get(records.PLATFORM_DISABLED)).items():
        yield from ((f"disabled on {platform}", name) for name in names)
    yield from (("pinned", key.removesuffix(".pinned")) for key in values if key.endswith(".pinned"))


def _name_skills(names: list[str]) -> Message:
    if len(names) == 1:
        return msg("the skill %(name)s", name=names[0])
    if len(names) == 2:
        return msg("the skills %(first)s and %(second)s", first=names[0], second=names[1])
    return msg_n("%(count)s skill", "%(count)s skills", len(names))


def _name_bookkeeping(paths: list[str]) -> Message:
    for folder, name in _BOOKKEEPING_NAMES.items():
        if all(is_within(path, folder) for path in paths):
            return name
    return msg("your choices about memory and skills")


def _skill_folder(path: PurePosixPath, known: set[PurePosixPath]) -> PurePosixPath:
    above_support = (folder.parent for folder in path.parents if folder.name in _SUPPORT_FOLDERS)
    fallback = next(above_support, path.parent if len(path.parts) > 2 else path)
    return next((folder for folder in path.parents if folder in known), fallback)
