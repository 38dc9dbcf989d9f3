"""The doctor's checks of config.yaml: why the agent may have less memory than the user set up."""

import re
from collections.abc import Iterator, Mapping

from hermes_web.hermes import config
from hermes_web.hermes.config import Config
from hermes_web.hermes.home import Home
from hermes_web.message import msg
from hermes_web.workspace import Finding
from memory import stores

_FILE = "config.yaml"
_ABOUT_SIZE = re.compile(r"char|limit|max.?(?:size|len|tokens)|capacity", re.IGNORECASE)
_ABOUT_STORE = re.compile(r"memory|user", re.IGNORECASE)
_LIMIT_NAME = re.compile(r"(?:memory|user).?char.?limit", re.IGNORECASE)
# Checked against Hermes 0.19. Each `hermes-PLATFORM` set but the webhook's has the tool too.
_WITH_MEMORY_TOOL = re.compile(r"memory|coding|all|\*|hermes-(?!webhook).+")


def run(home: Home) -> Iterator[Finding]:
    settings = config.read(home)
    if settings.problem:
        yield Finding("error", "config_unreadable", settings.problem, _FILE)
    yield from _limits_and_switches(settings)
    for key in dict.fromkeys(key for layer in settings.layers for key in _misplaced_limits(layer)):
        message = msg(
            "Hermes ignores %(key)s in config.yaml. The limit is set by %(right)s, indented under “memory:”.",
            key=key,
            right="user_char_limit" if "user" in key.lower() else "memory_char_limit",
        )
        yield Finding("warning", "ignored_limit", message, _FILE)
    yield from _memory_tool(settings)


def _limits_and_switches(settings: Config) -> Iterator[Finding]:
    for path, key in stores.LIMIT_KEYS.items():
        if (value := settings.get(key)) is not None and (type(value) is not int or value <= 0):
            message = msg(
                "%(key)s in config.yaml is not a positive whole number, so the agent's writes may fail. "
                "Write it as digits without quotes.",
                key=key,
            )
            yield Finding("warning", "bad_limit", message, _FILE)
        if not settings.get(stores.SWITCH_KEYS[path], True):
            message = msg(
                "The agent is not given %(file)s, because %(key)s is off in config.yaml.",
                file=stores.file_name(path),
                key=stores.SWITCH_KEYS[path],
            )
            yield Finding("info", "switched_off", message, _FILE)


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


def _memory_tool(settings: Config) -> Iterator[Finding]:
    disabled, by_platform = settings.get("agent.disabled_toolsets"), settings.get("platform_toolsets")
    if isinstance(disabled, list) and "memory" in disabled:
        message = msg(
            "The agent cannot save memories: agent.disabled_toolsets in config.yaml switches its memory "
            "tool off. Remove “memory” from that list."
        )
        yield Finding("warning", "memory_tool_off", message, _FILE)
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
        yield Finding("info", "memory_tool_off", message, _FILE)
