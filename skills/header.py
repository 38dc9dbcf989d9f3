"""The YAML header of a SKILL.md, read as Hermes 0.13 to 0.19 read it and changed without re-serialising."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from hermes_web.text import yaml_text
from hermes_web.text.encoding import BOM, unix_newlines

FENCE = "---"
_CLOSING = re.compile(r"\n---\s*\n")
_KEY = re.compile(r"""["']?([^\s#:"'-][^:"']*)["']?\s*:""")
_LINE_NUMBER = re.compile(r"( *)(\d{1,6})[|\t→]")
_NUMBER_DRIFT = 10

Form = Literal["ok", "missing", "unclosed", "broken", "not_mapping"]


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


def parse(text: str) -> Header:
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
    """The top-level key that starts on this line."""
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
    """`text` has LF endings and a header that can be read. Every other character stays."""
    source = parse(text).source
    first, _, rest = source.partition("\n")
    changed = yaml_text.set_key(f"{rest}\n" if rest else "", [key], value).removesuffix("\n")
    return f"{FENCE}{first}\n{changed}{text[len(FENCE) + len(source) :]}"


def compose(name: str, description: str, body: str) -> str:
    fields = yaml_text.set_key(yaml_text.set_key("", ["name"], name), ["description"], description)
    return f"{FENCE}\n{fields.rstrip()}\n{FENCE}\n\n{body}"


def first_sentence(body: str) -> str:
    """What Hermes lists for a skill that has no description."""
    lines = (line.strip() for line in body.split("\n"))
    return next((line for line in lines if line and not line.startswith("#")), "")
