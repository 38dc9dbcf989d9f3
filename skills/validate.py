"""What Hermes, or the agentskills.io format, would object to in the text of a SKILL.md."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from hermes_web.hermes.version import LATEST, Release
from hermes_web.message import Message, msg
from hermes_web.text.encoding import BOM, unix_newlines
from hermes_web.workspace import Level
from skills import header, layout
from skills.header import Header

_PORTABLE_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_PLATFORMS = {"macos": "darwin", "windows": "win32"}
_MAX_COMPATIBILITY = 500


@dataclass(frozen=True)
class Problem:
    level: Level
    code: str
    message: Message
    line: int | None = None
    file: str = layout.MAIN
    blocks: bool = False
    """Hermes would refuse to write this text, and so do we. It may still load what is on disk."""

    def as_json(self) -> dict[str, object]:
        fields = {"level": self.level, "code": self.code, "file": self.file, "line": self.line}
        return {**fields, "message": str(self.message)}


def check(text: str, folder: str, release: Release = LATEST, parsed: Header | None = None) -> list[Problem]:
    parsed = parsed or header.parse(text)
    problems = _line_numbers(text, parsed) or list(_form(parsed))
    if parsed.form == "ok":
        problems += [*_name(parsed, folder), *_description(parsed), *_rest(parsed)]
    if "\0" in text:
        message = msg(
            "The file holds an invisible NUL character. Hermes lists the skill, but may misread its header "
            "or fail to edit it. Repair removes the character."
        )
        problems.append(Problem("warning", "nul", message, text.count("\n", 0, text.index("\0")) + 1))
    if text.startswith(BOM) and release < Release.V0_19:
        message = msg(
            "The file starts with a byte-order mark, so Hermes before 0.19 ignores its header. "
            "Remove the mark."
        )
        problems.append(Problem("warning", "bom", message, 1))
    if (size := length(text)) > layout.MAX_MAIN_CHARS:
        message = msg(
            "SKILL.md has %(size)s characters; Hermes edits at most 100,000. Move details into references/.",
            size=f"{size:,}",
        )
        problems.append(Problem("warning", "too_long", message, blocks=True))
    return problems


def length(text: str) -> int:
    return len(unix_newlines(text))


def decode(data: bytes) -> str | None:
    """Return the text if Hermes can read it. A stray NUL is valid UTF-8; UTF-16 is full of them."""
    try:
        return None if data.count(b"\0") > len(data) // 8 else data.decode()
    except UnicodeDecodeError:
        return None


def shown(data: bytes) -> str | None:
    """Return the text for reading, with a stray NUL made visible."""
    text = decode(data)
    return text and text.replace("\0", "␀")


def listed(parsed: Header, key: str) -> tuple[str, ...]:
    """Return the names under a key of the header. Hermes takes one name in place of a list."""
    value = parsed.fields.get(key) or []
    return tuple(str(name).strip().lower() for name in (value if isinstance(value, list) else [value]))


def runs_here(parsed: Header) -> bool:
    names = listed(parsed, "platforms")
    return not names or any(sys.platform.startswith(_PLATFORMS.get(name, name)) for name in names)


def _line_numbers(text: str, parsed: Header) -> list[Problem]:
    if not (line := header.first_numbered_line(text, parsed)):
        return []
    message = msg(
        "Line numbers such as “2|” were pasted into the file, so Hermes misreads its header. "
        "Repair removes them."
    )
    dropped = [problem for problem in _form(parsed) if problem.code == "dropped"]
    return [Problem("error", "line_numbers", message, line, blocks=parsed.form != "ok"), *dropped]


def _form(parsed: Header) -> Iterator[Problem]:
    if parsed.form == "missing":
        message = msg(
            "The file does not start with a header, so Hermes uses the folder's name and cannot edit the "
            "skill. Put a name and a description between two --- lines at the very top."
        )
        yield Problem("warning", "no_header", message, 1, blocks=True)
    elif parsed.form == "unclosed":
        message = msg(
            "The header is not closed, so Hermes ignores it and uses the folder's name. "
            "End it with a --- line and a line break."
        )
        yield Problem("warning", "unclosed_header", message, 1, blocks=True)
    elif parsed.form == "not_mapping":
        message = msg("The header must be lines of the form “key: value”, with a name and a description.")
        yield Problem("warning", "not_mapping", message, 2, blocks=True)
    elif parsed.error:
        message = msg(
            "The header is not valid YAML (%(problem)s), so Hermes cannot edit the skill. "
            "A value that holds a colon needs quotes.",
            problem=parsed.error.problem,
        )
        yield Problem("error", "yaml", message, parsed.error.line, blocks=True)
        if not runs_here(parsed):
            message = msg(
                "Until the header is repaired, Hermes misreads “platforms” and leaves the skill out."
            )
            yield Problem("error", "dropped", message, parsed.line_of("platforms"))


def _name(parsed: Header, folder: str) -> Iterator[Problem]:
    name, line = parsed.text("name"), parsed.line_of("name")
    if "name" not in parsed.fields:
        message = msg(
            "The header has no name, so Hermes cannot edit the skill. Add “name: %(name)s”.", name=folder
        )
        yield Problem("warning", "no_name", message, 2, blocks=True)
    elif not isinstance(parsed.fields["name"], str) or not name:
        message = msg(
            "The name is empty or is not text, so Hermes leaves the skill out. Put a name in quotes."
        )
        yield Problem("error", "name_not_text", message, line, blocks=True)
    elif name != folder:
        message = msg(
            "Hermes lists this skill as “%(name)s” but edits it as “%(folder)s”, its folder. "
            "Make the two the same.",
            name=name[:100],
            folder=folder,
        )
        yield Problem("warning", "name_differs", message, line)
    elif not _PORTABLE_NAME.fullmatch(name) or len(name) > layout.MAX_NAME:
        message = msg(
            "Other agents may refuse this name: agentskills.io allows up to 64 lower-case letters, digits "
            "and single hyphens."
        )
        yield Problem("warning", "name_format", message, line)


def _description(parsed: Header) -> Iterator[Problem]:
    value, line = parsed.fields.get("description"), parsed.line_of("description")
    if not parsed.text("description"):
        message = msg("There is no description, so the agent cannot tell when to use the skill. Add one.")
        yield Problem("warning", "no_description", message, line, blocks="description" not in parsed.fields)
    elif not isinstance(value, str):
        message = msg("The description is not text, so Hermes may leave the skill out. Put it in quotes.")
        yield Problem("error", "description_not_text", message, line, blocks=True)
    elif len(value) > layout.MAX_DESCRIPTION:
        message = msg(
            "The description has %(size)s characters; past 1,024 Hermes cannot edit the skill. Shorten it.",
            size=f"{len(value):,}",
        )
        yield Problem("warning", "long_description", message, line, blocks=True)


def _rest(parsed: Header) -> Iterator[Problem]:
    if not parsed.body.strip():
        message = msg("Nothing follows the header, so Hermes cannot edit the skill. Add the instructions.")
        yield Problem("warning", "no_body", message, parsed.source.count("\n") + 2, blocks=True)
    if len(f"{header.FENCE}{parsed.source}\n{header.FENCE}\n") > layout.LISTED_CHARS:
        message = msg(
            "The header is longer than 4,000 characters, so Hermes's list ignores it. Move text below it."
        )
        yield Problem("warning", "long_header", message, 1)
    if len(parsed.text("compatibility")) > _MAX_COMPATIBILITY:
        message = msg("agentskills.io allows 500 characters for “compatibility”. Shorten it.")
        yield Problem("warning", "long_compatibility", message, parsed.line_of("compatibility"))
    if not isinstance(parsed.fields.get("metadata"), dict | None):
        message = msg("“metadata” should hold “key: value” lines; as it is, Hermes ignores it.")
        yield Problem("warning", "metadata", message, parsed.line_of("metadata"))
    if not runs_here(parsed):
        message = msg("“platforms” does not name this system, so Hermes does not offer the skill here.")
        yield Problem("info", "other_platform", message, parsed.line_of("platforms"))
