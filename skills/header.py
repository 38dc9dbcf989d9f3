"""The text of a SKILL.md: parsing its YAML header as Hermes 0.13 to 0.19 do, editing it, and validating it.

Edits change the text in place and never re-serialise it.
"""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from hermes_web.hermes.version import LATEST, Release
from hermes_web.message import Message, msg
from hermes_web.text import yaml_text
from hermes_web.text.encoding import BOM, unix_newlines
from hermes_web.workspace import Level
from skills import layout

FENCE = "---"
Form = Literal["ok", "missing", "unclosed", "broken", "not_mapping"]
_CLOSING = re.compile(r"\n---\s*\n")
_KEY = re.compile(r"""["']?([^\s#:"'-][^:"']*)["']?\s*:""")
_LINE_NUMBER = re.compile(r"( *)(\d{1,6})[|\t→]")
_NUMBER_DRIFT = 10
_PORTABLE_NAME = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
_PLATFORMS = {"macos": "darwin", "windows": "win32"}
_MAX_COMPATIBILITY = 500


@dataclass(frozen=True)
class Header:
    form: Form
    body: str
    source: str = ""
    """What stands between the fences. It starts on line 1, with whatever follows the first fence."""
    fields: Mapping[object, object] = field(default_factory=dict)
    error: yaml_text.YamlError | None = None

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return "" if value is None else str(value).strip()

    def line_of(self, key: str) -> int:
        lines = enumerate(self.source.split("\n"), 1)
        return next((number for number, line in lines if key_of(line) == key), 1)


@dataclass(frozen=True)
class Problem:
    """Something wrong with a skill, at a file and a line."""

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


def parse(text: str) -> Header:
    """Split a SKILL.md into header and body. `Header.form` says what is wrong, if anything."""
    text = unix_newlines(text.removeprefix(BOM))
    if not text.startswith(FENCE):
        return Header("missing", text)
    closing = _CLOSING.search(text, len(FENCE))
    if not closing:
        return Header("unclosed", text)
    source, body = text[len(FENCE) : closing.start()], text[closing.end() :]
    try:
        fields = yaml_text.load(source)
    except yaml_text.YamlError as error:
        # Hermes falls back on reading each line as plain text, so `[linux]` is no longer a list.
        pairs = (line.split(":", 1) for line in source.split("\n") if ":" in line)
        return Header("broken", body, source, {key.strip(): value.strip() for key, value in pairs}, error)
    return (
        Header("ok", body, source, fields)
        if isinstance(fields, dict)
        else Header("not_mapping", body, source)
    )


def key_of(line: str) -> str | None:
    """Return the top-level key that starts on this line."""
    found = _KEY.match(line)
    return found[1].strip() if found else None


def first_numbered_line(text: str, parsed: Header) -> int | None:
    """Return where the header first has a line number, as the agent's tool for reading files prints them."""
    if parsed.form == "ok" and not any(_LINE_NUMBER.match(str(key)) for key in parsed.fields):
        return None
    top = parsed.source or text.removeprefix(BOM).partition("\n")[0]
    numbers = (number for number, line in enumerate(top.split("\n"), 1) if _LINE_NUMBER.match(line))
    return next(numbers, None)


def without_line_numbers(text: str) -> str:
    """Remove pasted line numbers. One that is neither padded nor about right may be a table's, and stays."""

    def bare(position: int, line: str) -> str:
        found = _LINE_NUMBER.match(line)
        if found and (found[1] or abs(int(found[2]) - position) <= _NUMBER_DRIFT):
            return line[found.end() :]
        return line

    return "\n".join(bare(position, line) for position, line in enumerate(text.split("\n"), 1))


def with_field(text: str, key: str, value: str) -> str:
    """Set one key, and keep every other character. `text` has LF endings and a readable header."""
    source = parse(text).source
    first, _, rest = source.partition("\n")
    changed = yaml_text.set_key(f"{rest}\n" if rest else "", [key], value).removesuffix("\n")
    return f"{FENCE}{first}\n{changed}{text[len(FENCE) + len(source) :]}"


def compose(name: str, description: str, body: str) -> str:
    """Return a new SKILL.md."""
    fields = yaml_text.set_key(yaml_text.set_key("", ["name"], name), ["description"], description)
    return f"{FENCE}\n{fields.rstrip()}\n{FENCE}\n\n{body}"


def first_sentence(body: str) -> str:
    """Return the first line of prose, which Hermes lists for a skill that has no description."""
    lines = (line.strip() for line in body.split("\n"))
    return next((line for line in lines if line and not line.startswith("#")), "")


def validate(
    text: str, folder: str, release: Release = LATEST, parsed: Header | None = None
) -> list[Problem]:
    """Return what Hermes, or the agentskills.io format, would object to in a SKILL.md."""
    parsed = parsed or parse(text)
    problems = _line_number_problems(text, parsed) or list(_form_problems(parsed))
    if parsed.form == "ok":
        problems += [
            *_name_problems(parsed, folder),
            *_description_problems(parsed),
            *_other_problems(parsed),
        ]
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
    if (size := char_count(text)) > layout.MAX_MAIN_CHARS:
        message = msg(
            "SKILL.md has %(size)s characters; Hermes edits at most 100,000. Move details into references/.",
            size=f"{size:,}",
        )
        problems.append(Problem("warning", "too_long", message, blocks=True))
    return problems


def char_count(text: str) -> int:
    """Return the length as Hermes counts it, with LF endings."""
    return len(unix_newlines(text))


def decode(data: bytes) -> str | None:
    """Return the text if Hermes can read it. A stray NUL is valid UTF-8; UTF-16 is full of them."""
    try:
        return None if data.count(b"\0") > len(data) // 8 else data.decode()
    except UnicodeDecodeError:
        return None


def display_text(data: bytes) -> str | None:
    """Return the text for reading, with a stray NUL made visible."""
    text = decode(data)
    return text and text.replace("\0", "␀")


def listed_names(parsed: Header, key: str) -> tuple[str, ...]:
    """Return the names under a key of the header. Hermes takes one name in place of a list."""
    value = parsed.fields.get(key) or []
    return tuple(str(name).strip().lower() for name in (value if isinstance(value, list) else [value]))


def runs_here(parsed: Header) -> bool:
    """Return whether the header's `platforms` admits this system."""
    names = listed_names(parsed, "platforms")
    return not names or any(sys.platform.startswith(_PLATFORMS.get(name, name)) for name in names)


def _line_number_problems(text: str, parsed: Header) -> list[Problem]:
    if not (line := first_numbered_line(text, parsed)):
        return []
    message = msg(
        "Line numbers such as “2|” were pasted into the file, so Hermes misreads its header. "
        "Repair removes them."
    )
    dropped = [problem for problem in _form_problems(parsed) if problem.code == "dropped"]
    return [Problem("error", "line_numbers", message, line, blocks=parsed.form != "ok"), *dropped]


def _form_problems(parsed: Header) -> Iterator[Problem]:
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


def _name_problems(parsed: Header, folder: str) -> Iterator[Problem]:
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
        yield Problem("info", "name_differs", message, line)
    elif not _PORTABLE_NAME.fullmatch(name) or len(name) > layout.MAX_NAME:
        message = msg(
            "Other agents may refuse this name: agentskills.io allows up to 64 lower-case letters, digits "
            "and single hyphens."
        )
        yield Problem("info", "name_format", message, line)


def _description_problems(parsed: Header) -> Iterator[Problem]:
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


def _other_problems(parsed: Header) -> Iterator[Problem]:
    if not parsed.body.strip():
        message = msg("Nothing follows the header, so Hermes cannot edit the skill. Add the instructions.")
        yield Problem("warning", "no_body", message, parsed.source.count("\n") + 2, blocks=True)
    if len(f"{FENCE}{parsed.source}\n{FENCE}\n") > layout.LISTED_CHARS:
        message = msg(
            "The header is longer than 4,000 characters, so Hermes's list ignores it. Move text below it."
        )
        yield Problem("warning", "long_header", message, 1)
    if len(parsed.text("compatibility")) > _MAX_COMPATIBILITY:
        message = msg("agentskills.io allows 500 characters for “compatibility”. Shorten it.")
        yield Problem("info", "long_compatibility", message, parsed.line_of("compatibility"))
    if not isinstance(parsed.fields.get("metadata"), dict | None):
        message = msg("“metadata” should hold “key: value” lines; as it is, Hermes ignores it.")
        yield Problem("info", "metadata", message, parsed.line_of("metadata"))
    if not runs_here(parsed):
        message = msg("“platforms” does not name this system, so Hermes does not offer the skill here.")
        yield Problem("info", "other_platform", message, parsed.line_of("platforms"))
