"""Writes the commands, JSON keys, values, settings, MCP tools and routes in docs/reference.md."""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby, starmap
from pathlib import Path
from typing import get_args

import click
import django
from django.urls import URLResolver, get_resolver

from hermes_web import workspace
from hermes_web.cli.root import root
from hermes_web.hermes import prompt_parts
from hermes_web.history import facts
from hermes_web.mcp.tools import TOOLS
from hermes_web.privacy.forget_places import PLACE_KEYS
from hermes_web.recall import search
from hermes_web.setup.hermes_settings import SETTINGS
from hermes_web.upkeep.assist import vetting
from hermes_web.upkeep.graph import model as graph
from hermes_web.upkeep.lessons import causes
from hermes_web.upkeep.lessons import queries as lessons
from hermes_web.upkeep.lessons import service as fixes
from hermes_web.upkeep.tidy import suggestions
from scripts import json_keys
from sessions import chains, deletion
from skills import skill

Row = tuple[str, ...]

ROOT = Path(__file__).resolve().parents[1]
FILE = ROOT / "docs" / "reference.md"
MARK = "<!-- `make reference` writes all that follows. -->"
_PACKAGES = ("hermes_web", "memory", "sessions", "skills")
_CODE = re.compile(r'^    code\b.* = "(\w+)"$', re.MULTILINE)
_PLAIN_WRITE = "{change, warnings}"
_COMMON_FLAGS = ("--json", "--dry-run", "--yes")
# An address that ends in a slash is a page. These are the downloads, and the pages whose address does not.
_WITHOUT_SLASH = {
    "/profiles/copy/skill/<path:path>",
    "/providers/add",
    "/providers/export",
    "/report/download",
    "/sessions/<path:name>/draft",
    "/sessions/<path:name>/export",
    "/sessions/<path:name>/memory",
    "/sessions/<path:name>/messages/<int:number>",
    "/sessions/<path:name>/review",
    "/sessions/<path:name>/summary",
    "/sessions/delete",
    "/sessions/export",
    "/sessions/summary",
    "/settings/backup/<job_id>/download",
    "/settings/sync/forget",
    "/skills/edit/<path:path>",
    "/skills/raw/<path:path>",
    "/skills/view/<path:path>",
    "/snapshot/download",
}


def commands(group: click.Group = root, prefix: str = "") -> Iterator[tuple[str, click.Command]]:
    """Everything that can be run, with its name after `hermes-web`."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if command and (not isinstance(command, click.Group) or command.invoke_without_command):
            yield prefix + name, command
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix}{name} ")


def flags(command: click.Command) -> list[click.Option]:
    return [parameter for parameter in command.params if isinstance(parameter, click.Option)]


def routes() -> list[str]:
    """Return the promised addresses: pages, downloads and `/api/`, but no form target or fragment."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "hermes_web.settings"
    django.setup()
    found = {"/healthz"}
    for area in get_resolver().url_patterns:
        for each in area.url_patterns if isinstance(area, URLResolver) else []:
            route = f"/{each.pattern}"
            if route.endswith("/") or route.startswith("/api/") or route in _WITHOUT_SLASH:
                found.add(route)
    return sorted(found)


def text() -> str:
    """Return the whole reference: its hand-written start, then what the code and real answers give."""
    of_commands, of_tools = json_keys.collect()
    sections = {
        "Commands": _table(("Command", "What it does", "Flags"), starmap(_command_row, commands())),
        "JSON answers": _table(
            ("Command", "Keys"),
            ((f"`{name}`", f"`{keys}`") for name, keys in of_commands.items() if keys != _PLAIN_WRITE),
        ),
        "Values": _table(("Of", "Values"), ((of, _quoted(values)) for of, values in _values().items())),
        "Settings": _table(
            ("Key", "Default in Hermes 0.19", "Effect"),
            ((f"`{each.key}`", str(each.default).lower(), f"{each.label}. {each.help}") for each in SETTINGS),
        ),
        "MCP tools": _table(
            ("Tool", "What it does", "Answer"), (_tool_row(tool.function, of_tools) for tool in TOOLS)
        ),
        "Routes": _table(
            ("Area", "Routes"),
            (
                (area or "overview", _quoted(found))
                for area, found in groupby(routes(), lambda route: route.split("/")[1])
            ),
        ),
    }
    start = FILE.read_text(encoding="utf-8").partition(MARK)[0] + MARK
    return "\n\n".join([start, *(f"## {title}\n\n{table}" for title, table in sections.items())]) + "\n"


def _values() -> dict[str, Iterable[str]]:
    """Return the fixed words that flags and JSON keys take, by what they describe."""
    return {
        "An error's `code`": _error_codes(),
        "A finding's `level`": get_args(workspace.Level),
        "An origin's `confidence`": get_args(facts.Confidence),
        "A search hit's `kind`": search.KINDS,
        "A conversation's `kind`": get_args(chains.Kind),
        "Why a conversation is `spared`": get_args(deletion.Spared),
        "A skill's `state`": get_args(skill.State),
        "A skill's `origin`": get_args(skill.Origin),
        "A prompt's parts": get_args(prompt_parts.PartName),
        "A suggestion's `kind`": suggestions.KINDS,
        "A lesson's `state`": get_args(lessons.State),
        "A lesson's causes": get_args(causes.Kind),
        "A lesson's `fixes`": get_args(fixes.Verb),
        "A node's `type`": get_args(graph.NodeType),
        "A link's `type`": get_args(graph.LinkType),
        "A link's `basis`": get_args(graph.Basis),
        "Why a model's proposal is `left_out`": vetting.REASONS,
        "A `place` of `forget`, and `--skip`": PLACE_KEYS,
    }


def _error_codes() -> list[str]:
    """Return the `code` of each refusal. The source is read, since few of their modules are loaded."""
    files = (file for package in _PACKAGES for file in (ROOT / package).rglob("*.py"))
    return sorted({code for file in files for code in _CODE.findall(file.read_text(encoding="utf-8"))})


def _command_row(name: str, command: click.Command) -> Row:
    context = click.Context(command)
    arguments = [piece for parameter in command.params for piece in parameter.get_usage_pieces(context)]
    own = [_flag(flag) for flag in flags(command) if flag.opts[0] not in _COMMON_FLAGS]
    return f"`{' '.join([name, *arguments])}`", _summary(command.help), " ".join(own)


def _flag(flag: click.Option) -> str:
    choices = f" {'|'.join(map(str, flag.type.choices))}" if isinstance(flag.type, click.Choice) else ""
    return f"`{max(flag.opts, key=len)}{choices}`" + "".join(f" `{off}`" for off in flag.secondary_opts)


def _tool_row(function: Callable[..., object], answers: Mapping[str, str]) -> Row:
    name, arguments = function.__name__, list(inspect.signature(function).parameters)[1:]
    return f"`{name}({', '.join(arguments)})`", _summary(function.__doc__), f"`{answers[name]}`"


def _summary(docstring: str | None) -> str:
    return " ".join(inspect.cleandoc(docstring or "").partition("\n\n")[0].split())


def _quoted(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _table(heads: Row, rows: Iterable[Row]) -> str:
    head, *body = ("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in (heads, *rows))
    return "\n".join([head, "|---" * len(heads) + "|", *body])


if __name__ == "__main__":
    FILE.write_text(text(), encoding="utf-8")
