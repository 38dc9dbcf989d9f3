"""Advice from tutorials that Hermes 0.13 to 0.19 silently ignore, and what to do instead."""

from collections.abc import Iterator

from hermes_web.hermes import config
from hermes_web.message import msg
from hermes_web.workspace import Finding, Workspace

_INSTEAD = {
    "enable": msg(
        "Memory is on by default; its switches are memory.memory_enabled and memory.user_profile_enabled."
    ),
    "files": msg(
        "Hermes loads only memories/MEMORY.md and memories/USER.md. Use profiles to keep topics apart."
    ),
    "auto_save_threshold": msg("To have the agent save more often, lower memory.nudge_interval."),
    "flush_min_turns": msg("To have the agent save more often, lower memory.nudge_interval."),
}
_KEYS = (*(f"memory.{name}" for name in _INSTEAD), "auto_save_threshold", "flush_min_turns")


def ignored(workspace: Workspace) -> Iterator[Finding]:
    for name in ("MEMORY.md", "USER.md"):
        if (workspace.home.path / name).is_file():
            message = msg(
                "Hermes never reads the %(file)s in the home's root. Move the entries that it should know "
                "into memories/%(file)s; the Memory page lists both files.",
                file=name,
            )
            yield Finding("warning", "misplaced_file", message, name)
    settings = config.read(workspace.home)
    for key in _KEYS:
        if settings.get(key) is not None:
            message = msg(
                "Hermes ignores %(key)s in config.yaml. %(instead)s",
                key=key,
                instead=_INSTEAD[key.removeprefix("memory.")],
            )
            yield Finding("warning", "ignored_setting", message, "config.yaml")
