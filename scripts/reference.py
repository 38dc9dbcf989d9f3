"""Writes the list of commands and routes in docs/reference.md from the code."""

import inspect
import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import click
import django
from django.urls import URLResolver, get_resolver

from hermes_web.cli.root import root

FILE = Path(__file__).resolve().parents[1] / "docs" / "reference.md"
MARK = "<!-- `make reference` writes all that follows. -->"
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
    lines = [FILE.read_text(encoding="utf-8").partition(MARK)[0] + MARK, "", "## Commands"]
    lines += ["", "| Command | What it does | Flags |", "|---|---|---|"]
    lines += [_row(name, command) for name, command in commands()]
    lines += ["", "## Routes", "", "| Area | Routes |", "|---|---|"]
    for area, found in groupby(routes(), lambda route: route.split("/")[1]):
        lines.append(f"| {area or 'overview'} | {', '.join(f'`{route}`' for route in found)} |")
    return "\n".join(lines) + "\n"


def _row(name: str, command: click.Command) -> str:
    context = click.Context(command)
    arguments = [piece for parameter in command.params for piece in parameter.get_usage_pieces(context)]
    own = [f"`{max(flag.opts, key=len)}`" for flag in flags(command) if flag.opts[0] not in _COMMON_FLAGS]
    summary = " ".join(inspect.cleandoc(command.help or "").partition("\n\n")[0].split())
    cells = (f"`{' '.join([name, *arguments])}`", summary, " ".join(own))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    FILE.write_text(text(), encoding="utf-8")
