"""The transcripts and request dumps that Hermes writes to `sessions/`, beside or instead of state.db."""

from pathlib import Path
from typing import Any

from hermes_web.hermes.home import Home
from hermes_web.text.encoding import decode_text
from sessions.content import as_text, parse_json, result_text

FOLDER = "sessions"
_MAX_DEPTH = 30


def find(home: Home) -> list[Path]:
    """Return the JSON and JSON Lines files of the folder, by name."""
    return sorted(file for file in (home.path / FOLDER).glob("*.json*") if file.suffix in (".json", ".jsonl"))


def read(file: Path) -> str:
    """Return the text without JSON escapes. Damaged lines stay as they are. Raises `OSError`."""
    text = decode_text(file.read_bytes())
    parts = text.split("\n") if file.suffix == ".jsonl" else [text]
    return "\n".join(as_text(_unpacked(parse_json(part), 0)) for part in parts)


def _unpacked(value: Any, depth: int) -> Any:
    """A tool's arguments and results are JSON inside JSON."""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        return {key: _unpacked(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list) and depth < _MAX_DEPTH:
        return [_unpacked(item, depth + 1) for item in value]
    return result_text(value) if isinstance(value, str) else value
