"""Decoding what Hermes stores in a message row into readable text (checked against 0.13 to 0.19)."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hermes_web.text.fold import well_formed

STRUCTURED = "\0json:"
_STRUCTURED = STRUCTURED.encode()
_MAX_DEPTH = 30


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Any
    """Usually a dictionary; the text as the model wrote it if that is not JSON."""

    @property
    def text(self) -> str:
        return as_text(self.arguments)


def decode_content(raw: bytes) -> str:
    """An image or other attachment becomes a label such as `[image]`."""
    if not raw.startswith(_STRUCTURED):
        return raw.decode(errors="replace")
    value = parse_json(raw[len(_STRUCTURED) :].decode(errors="replace"))
    if isinstance(value, dict) and isinstance(value.get("content"), list):
        value = value["content"]
    return well_formed("\n\n".join(map(_part_text, value if isinstance(value, list) else [value])))


def decode_calls(raw: bytes) -> tuple[ToolCall, ...]:
    value = parse_json(raw.decode(errors="replace")) if raw else None
    return tuple(_call(item) for item in (value if isinstance(value, list) else [value]) if item)


def result_text(content: str) -> str:
    """Most tools answer in JSON, whose escapes would hide line breaks and Chinese. Hints may follow it."""
    if not content.startswith(("{", "[")):
        return content
    try:
        value, end = json.JSONDecoder().raw_decode(content)
    except (ValueError, RecursionError):
        return content
    return as_text(value) + content[end:] if value and not content[end : end + 1].strip() else content


def parse_json(text: str) -> Any:
    """The text itself if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def as_text(value: Any) -> str:
    """A line for each value, after its key. Empty ones are left out: `"error": null` is not an error."""
    return well_formed("\n".join(_lines(value, "", 0)))


def _lines(value: Any, label: str, depth: int) -> Iterator[str]:
    if isinstance(value, dict | list) and depth < _MAX_DEPTH:
        if label and value:
            yield label.rstrip()
        for key, item in value.items() if isinstance(value, dict) else ((None, item) for item in value):
            yield from _lines(item, "" if key is None else f"{key}: ", depth + 1)
    elif value is not None and value != "":
        yield label + (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _part_text(part: Any) -> str:
    if not isinstance(part, dict) or "type" not in part:
        return as_text(part)
    if isinstance(part.get("text"), str):
        return str(part["text"])
    kind = str(part["type"])
    label = next((name for name in ("image", "audio", "video", "file", "document") if name in kind), None)
    return f"[{label}]" if label else as_text(part)


def _call(item: Any) -> ToolCall:
    if not isinstance(item, dict):
        return ToolCall("", "", item)
    function = item["function"] if isinstance(item.get("function"), dict) else item
    arguments = function.get("arguments")
    return ToolCall(
        well_formed(str(item.get("id") or item.get("call_id") or "")),
        well_formed(str(function.get("name") or "")),
        parse_json(arguments) if isinstance(arguments, str) else arguments,
    )
