"""Refusing a write that would change or remove an entry that the user pinned."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from . import calls
from .calls import Arguments, FileEdit

FOLDER = "hermes-web/pins"
FORMAT = 1
_QUOTED = 300


def objection_to_memory(home: Path, path: str, arguments: Arguments) -> str | None:
    """Return why a memory call must be refused, or None if it leaves every pinned entry alone."""
    if not (pinned := _pinned_texts(home, path)):
        return None
    entries = calls.parse_entries(_read(home / path))
    after = calls.replay(entries, calls.operations(arguments))
    return None if after is None else _objection(pinned, entries, after)


def objection_to_edits(home: Path, edits: Sequence[FileEdit]) -> str | None:
    """Return why file edits must be refused, or None if they leave pins and pinned entries alone."""
    for path in dict.fromkeys(edit.path for edit in edits):
        if path.startswith(f"{FOLDER}/"):
            return "Refused: only the user may change pins. Ask them to do it in hermes-web."
        if not path.endswith(".md") or not (pinned := _pinned_texts(home, path)):
            continue
        text = _read(home / path)
        entries = calls.parse_entries(text)
        try:
            for edit in edits:
                text = (edit.applied(text) or "") if edit.path == path else text
        except ValueError:
            if set(pinned) & set(entries):
                return (
                    f"Refused: {path} holds entries that the user pinned, and this patch might alter them. "
                    "Use the memory tool, or quote the text to replace exactly."
                )
        if reason := _objection(pinned, entries, calls.parse_entries(text)):
            return reason
    return None


def _objection(pinned: Sequence[str], before: Sequence[str], after: Sequence[str]) -> str | None:
    lost = next((text for text in pinned if text in before and text not in after), None)
    return lost and (
        f'Refused, and nothing was written: the user pinned this entry as a hard rule: "{lost[:_QUOTED]}". '
        "Leave it exactly as it is; other entries may change. "
        "If it is out of date, ask the user to unpin it in hermes-web."
    )


def _pinned_texts(home: Path, path: str) -> list[str]:
    texts = []
    for file in (home / FOLDER).glob("*.json"):
        with suppress(ValueError, LookupError, TypeError):
            pin = json.loads(_read(file).lstrip("\ufeff"))
            if pin["format"] == FORMAT and pin["path"] == path and isinstance(pin["text"], str):
                texts.append(pin["text"])
    return texts


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
    except OSError:
        return ""
