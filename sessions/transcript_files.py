"""Reading the transcripts and request dumps in Hermes's `sessions/` folder as plain text."""

from pathlib import Path
from typing import Any

from hermes_web.hermes.home import Home
from hermes_web.text.encoding import decode_text
from sessions.messages import as_text, parse_json, result_text

FOLDER = "sessions"
_MAX_DEPTH = 30


def list_files(home: Home) -> list[Path]:
    """Return the JSON and JSON Lines files in `sessions/`, sorted by name."""
    return sorted(file for file in (home.path / FOLDER).glob("*.json*") if file.suffix in (".json", ".jsonl"))


def read_file(file: Path) -> str:
    """Return a file's text without JSON escapes. Damaged lines stay as they are. Raises `OSError`."""
    text = decode_text(file.read_bytes())
    parts = text.split("\n") if file.suffix == ".jsonl" else [text]
    return "\n".join(as_text(_decode_nested_json(parse_json(part), 0)) for part in parts)


def _decode_nested_json(value: Any, depth: int) -> Any:
    """Make the strings in a value readable, since a tool's arguments and results are JSON inside JSON."""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        return {key: _decode_nested_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list) and depth < _MAX_DEPTH:
        return [_decode_nested_json(item, depth + 1) for item in value]
    return result_text(value) if isinstance(value, str) else value
