"""Findings about memory: the doctor's checks of its files and settings, and the warnings about a save."""

import os
import re
import stat
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace

from hermes_web.errors import Unreadable
from hermes_web.hermes import config, threats, version
from hermes_web.hermes.config import Config
from hermes_web.hermes.home import Home
from hermes_web.history.plan import Effect
from hermes_web.message import Message, msg, msg_n
from hermes_web.plugin import overflow
from hermes_web.text import secret_alarms, secrets
from hermes_web.workspace import Finding, Workspace
from memory import pins, queries, repair, service, stores
from memory.format import decode
from memory.queries import MemoryFile

_CONFIG = "config.yaml"
_ABOUT_SIZE = re.compile(r"char|limit|max.?(?:size|len|tokens)|capacity", re.IGNORECASE)
_ABOUT_STORE = re.compile(r"memory|user", re.IGNORECASE)
_LIMIT_NAME = re.compile(r"(?:memory|user).?char.?limit", re.IGNORECASE)
# Checked against Hermes 0.19. Each `hermes-PLATFORM` set but the webhook's has the tool too.
_WITH_MEMORY_TOOL = re.compile(r"memory|coding|all|\*|hermes-(?!webhook).+")
_REPLACEMENTS = {
    "enable": msg(
        "Memory is on by default; its switches are memory.memory_enabled and memory.user_profile_enabled."
    ),
    "files": msg(
        "Hermes loads only memories/MEMORY.md and memories/USER.md. Use profiles to keep topics apart."
    ),
    "auto_save_threshold": msg(
        "To have the agent save less, raise “Messages between memory reviews” in Settings, or switch on "
        "“Ask before changing memory”."
    ),
    "flush_min_turns": msg(
        "To have the agent save more often, lower “Messages between memory reviews” in Settings."
    ),
}
_IGNORED_KEYS = (*(f"memory.{name}" for name in _REPLACEMENTS), "auto_save_threshold", "flush_min_turns")
_HARMLESS_KEYS = ("memory.flush_min_turns", "flush_min_turns")
"""From Hermes's own former example of config.yaml, so the user did not choose them."""
_QUOTED_CHARS = 50


def run(workspace: Workspace) -> Iterator[Finding]:
    """Yield the doctor's findings about the memory files, SOUL.md and the memory keys of config.yaml."""
    files = queries.read_all(workspace)
    findings = [
        *(
            finding
            for file in files
            for finding in (*_check_form(workspace, file), *_check_content(workspace, file))
        ),
        *_check_soul(workspace),
        *_check_settings(workspace.home),
        *_check_permissions(workspace),
        *_check_drift_backups(workspace, files),
        *_check_ignored_advice(workspace),
    ]
    if not any(finding.level == "error" for finding in findings):
        yield Finding("ok", "memory_ok", msg("Memory files loaded successfully"))
        yield from (_usage_finding(file) for file in files if file.store.limit and not file.is_nearly_full)
    yield from findings


def _usage_finding(file: MemoryFile) -> Finding:
    message = msg_n(
        "%(file)s: %(count)s entry, %(chars)s of %(limit)s characters",
        "%(file)s: %(count)s entries, %(chars)s of %(limit)s characters",
        len(file.entries),
        file=file.store.file_name,
        chars=f"{file.chars:,}",
        limit=f"{file.store.limit:,}",
    )
    return Finding("ok", "usage", message, file.store.path)


def _check_form(workspace: Workspace, file: MemoryFile) -> Iterator[Finding]:
    """Return the file's problems, with the repair attached to those that it solves."""
    try:
        fix = service.repair_file(workspace, file.store) if file.is_repairable else None
    except Unreadable:  # Its encoding is uncertain, so the user has to choose one in the repair.
        fix = None
    return (replace(p, fix=fix) if p.code in repair.REPAIRABLE else p for p in file.problems)


def _check_content(workspace: Workspace, file: MemoryFile) -> Iterator[Finding]:
    name, path = file.store.file_name, file.store.path
    if (
        file.is_nearly_full
        and file.chars <= (file.store.limit or 0)
        and not overflow.is_on(workspace.home.path)
    ):
        message = msg(
            "%(file)s is %(percent)s%% full. When it fills, the agent must drop something to learn more. "
            "Free some space, or keep what does not fit with “hermes-web memory overflow on”.",
            file=name,
            percent=file.percent,
        )
        yield Finding("warning", "nearly_full", message, path)
    has_bom = any(problem.code == "bom" for problem in file.problems)
    for number, entry in enumerate(file.entries, 1):
        if entry.hidden and not (number == 1 and has_bom):
            message = msg(
                "Hermes hides entry %(number)s of %(file)s from the agent. %(reason)s",
                number=number,
                file=name,
                reason=entry.threats[0].reason,
            )
            yield Finding("warning", "hidden", message, path, entry_id=entry.id)
        if entry.has_secret:
            message = _secret_advice(entry.text, number, name)
            yield Finding("warning", "secret", message, path, entry_id=entry.id)


def _secret_advice(text: str, number: int, file: str) -> Message:
    if secret_alarms.holds_credential(text):
        return msg(
            "Entry %(number)s of %(file)s seems to hold a password or key. Remove it, and change it if it "
            "is real.",
            number=number,
            file=file,
        )
    return msg(
        "Entry %(number)s of %(file)s seems to hold a card or ID number, which goes to the model provider "
        "with every conversation. Remove it unless the agent needs it.",
        number=number,
        file=file,
    )


def _check_soul(workspace: Workspace) -> Iterator[Finding]:
    try:
        fix = service.repair_soul(workspace)
    except Unreadable as refusal:
        yield Finding("error", "unreadable", refusal.message, stores.SOUL)
        return
    if fix.edits:
        yield Finding("error", "encoding", service.soul_not_utf8().message, stores.SOUL, fix)


def _check_permissions(workspace: Workspace) -> Iterator[Finding]:
    home = workspace.home
    if sys.platform == "win32" or not home.path.is_dir():
        return
    root = home.path.stat()
    is_open = bool(root.st_mode & stat.S_IXOTH)
    for path in ("memories", *stores.LIMIT_KEYS):
        file = home.path / path
        if not os.access(file, os.F_OK):
            continue
        status = file.stat()
        if status.st_uid != root.st_uid:
            message = msg(
                "%(path)s belongs to user %(owner)s, but the home to user %(expected)s. Hermes may take it "
                "for empty and write over it. Give it back with chown.",
                path=path,
                owner=status.st_uid,
                expected=root.st_uid,
            )
            yield Finding("warning", "owner", message, path)
        if not os.access(file, os.W_OK) or not status.st_mode & stat.S_IWUSR:
            message = msg(
                "%(path)s is read-only, so saving may fail. Allow writing with chmod u+w.", path=path
            )
            yield Finding("warning", "read_only", message, path)
        if file.is_dir():
            is_open = is_open and bool(status.st_mode & stat.S_IXOTH)
        elif is_open and status.st_mode & (stat.S_IROTH | stat.S_IWOTH):
            message = msg(
                "Other users of this computer can open %(path)s. Close it with chmod 600.", path=path
            )
            yield Finding(
                "warning" if status.st_mode & stat.S_IWOTH else "info", "permissions", message, path
            )


def _check_drift_backups(workspace: Workspace, files: list[MemoryFile]) -> Iterator[Finding]:
    """Report the copies that Hermes leaves when it refuses to write a file that it cannot round-trip."""
    for file in files:
        if not file.store.is_shelf and (copies := list(workspace.home.path.glob(f"{file.store.path}.bak.*"))):
            message = msg_n(
                "Hermes refused a write to %(file)s and left %(count)s copy (%(file)s.bak.*). "
                "Look in it for text that you miss, then delete it.",
                "Hermes refused writes to %(file)s and left %(count)s copies (%(file)s.bak.*). "
                "Look in them for text that you miss, then delete them.",
                len(copies),
                file=file.store.file_name,
            )
            yield Finding("warning", "drift_backups", message, file.store.path)


def _check_settings(home: Home) -> Iterator[Finding]:
    """Report why config.yaml may give the agent less memory than the user set up."""
    settings = config.read(home)
    if settings.problem:
        yield Finding("error", "config_unreadable", settings.problem, _CONFIG)
    yield from _check_limits_and_switches(settings)
    for key in dict.fromkeys(key for layer in settings.layers for key in _misplaced_limits(layer)):
        message = msg(
            "Hermes ignores %(key)s in config.yaml. The limit is set by %(right)s, indented under “memory:”.",
            key=key,
            right="user_char_limit" if "user" in key.lower() else "memory_char_limit",
        )
        yield Finding("warning", "ignored_limit", message, _CONFIG)
    yield from _check_memory_tool(settings)


def _check_limits_and_switches(settings: Config) -> Iterator[Finding]:
    for path, key in stores.LIMIT_KEYS.items():
        if (value := settings.get(key)) is not None and (type(value) is not int or value <= 0):
            message = msg(
                "%(key)s in config.yaml is not a positive whole number, so the agent's writes may fail. "
                "Write it as digits without quotes.",
                key=key,
            )
            yield Finding("warning", "bad_limit", message, _CONFIG)
        if not settings.get(stores.SWITCH_KEYS[path], True):
            message = msg(
                "The agent is not given %(file)s, because %(key)s is off in config.yaml.",
                file=stores.file_name(path),
                key=stores.SWITCH_KEYS[path],
            )
            yield Finding("info", "switched_off", message, _CONFIG)


def _misplaced_limits(values: Mapping[object, object]) -> Iterator[str]:
    """Yield the keys that look like a limit of memory, but that Hermes does not read."""
    for section, value in values.items():
        if not isinstance(value, Mapping):
            if _ABOUT_STORE.search(str(section)) and _ABOUT_SIZE.search(str(section)):
                yield str(section)
            continue
        pattern = _ABOUT_SIZE if section == "memory" else _LIMIT_NAME
        keys = (f"{section}.{name}" for name in value if pattern.search(str(name)))
        yield from (key for key in keys if key not in stores.LIMIT_KEYS.values())


def _check_memory_tool(settings: Config) -> Iterator[Finding]:
    disabled, by_platform = settings.get("agent.disabled_toolsets"), settings.get("platform_toolsets")
    if isinstance(disabled, list) and "memory" in disabled:
        message = msg(
            "The agent cannot save memories: agent.disabled_toolsets in config.yaml switches its memory "
            "tool off. Remove “memory” from that list."
        )
        yield Finding("warning", "memory_tool_off", message, _CONFIG)
    platforms = [
        str(platform)
        for platform, toolsets in (by_platform.items() if isinstance(by_platform, Mapping) else ())
        if isinstance(toolsets, list) and not any(_WITH_MEMORY_TOOL.fullmatch(str(name)) for name in toolsets)
    ]
    if platforms:
        message = msg(
            "On %(platforms)s the agent cannot save memories: platform_toolsets in config.yaml leaves its "
            "memory tool out. Add “memory” there, or run “hermes tools”.",
            platforms=", ".join(platforms),
        )
        yield Finding("info", "memory_tool_off", message, _CONFIG)


def _check_ignored_advice(workspace: Workspace) -> Iterator[Finding]:
    """Report files and keys that tutorials recommend but Hermes 0.13 to 0.19 silently ignore."""
    for name in ("MEMORY.md", "USER.md"):
        if (workspace.home.path / name).is_file():
            message = msg(
                "Hermes never reads the %(file)s in the home's root. Move the entries that it should know "
                "into memories/%(file)s; the Memory page lists both files.",
                file=name,
            )
            yield Finding("warning", "misplaced_file", message, name)
    settings = config.read(workspace.home)
    for key in _IGNORED_KEYS:
        if settings.get(key) is not None:
            message = msg(
                "Hermes ignores %(key)s in config.yaml. %(instead)s",
                key=key,
                instead=_REPLACEMENTS[key.removeprefix("memory.")],
            )
            yield Finding("info" if key in _HARMLESS_KEYS else "warning", "ignored_setting", message, _CONFIG)


def save_warnings(workspace: Workspace, effect: Effect) -> Iterator[Finding]:
    """Warn of the text that the save brings into a file that the agent reads."""
    for revision in effect.revisions:
        if (path := revision.path) not in (*stores.LIMIT_KEYS, stores.SOUL):
            continue
        release, old = version.detect(workspace.home), set(decode(revision.before) or ())
        for text in (entry for entry in decode(revision.after) or () if entry not in old):
            if path != stores.SOUL and (matched := threats.scan(text, release)):
                message = msg("Hermes is likely to block this entry. %(reason)s", reason=matched[0].reason)
                yield Finding("warning", "hidden", message, path)
            if secret_alarms.holds_credential(text):
                message = msg(
                    "This looks like a password or key. Memory goes to the model provider with every "
                    "conversation, and stays in history. Keep keys in Hermes's .env file."
                )
                yield Finding("warning", "secret", message, path)
            elif secrets.find(text):
                message = msg(
                    "This looks like a card or ID number. Memory goes to the model provider with every "
                    "conversation, and stays in history."
                )
                yield Finding("warning", "secret", message, path)


def ended_pin_warnings(workspace: Workspace, effect: Effect) -> Iterator[Finding]:
    """Warn of each pin that ends because its entry leaves memory."""
    by_path = {revision.path: revision for revision in effect.revisions}
    for revision in effect.revisions:
        pin = pins.parse(revision.path, revision.before) if revision.after is None else None
        if pin and pin.path in by_path and pin.text not in (decode(by_path[pin.path].after) or ()):
            text = " ".join(secrets.mask(pin.text).split())
            message = msg(
                "“%(text)s” is pinned, and its pin ends with this change. Undo brings back both.",
                text=text[:_QUOTED_CHARS] + ("…" if text[_QUOTED_CHARS:] else ""),
            )
            yield Finding("warning", "pin_ended", message, pin.path)
