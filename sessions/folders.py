"""The folders that conversations ran in."""

from collections import Counter
from pathlib import Path

from sessions import layout
from sessions.state_db import StateDb

_LABEL = "\nCurrent working directory: "
_MAX_PATH = 4096
_MAX_PROMPTS = 2000
"""Of the conversations whose folder stands only in their prompt, this many of the latest are read."""


def count_folders(db: StateDb) -> Counter[Path]:
    """Return how many conversations ran in each folder."""
    stored = db.select("sessions", {"cwd": "''"})
    rows = db.rows(f"SELECT {stored} FROM sessions WHERE {stored} != ''")
    rows += db.rows(
        f"SELECT {_from_prompt_sql(db)} FROM sessions WHERE {stored} = '' ORDER BY rowid DESC LIMIT ?",
        _MAX_PROMPTS,
    )
    texts = Counter(_first_line(text) for (text,) in rows)
    return Counter({Path(text): count for text, count in texts.items() if Path(text).is_absolute()})


def folder_of(db: StateDb, session: str) -> Path | None:
    """Return the folder in which a conversation began, if that is known."""
    stored = db.select("sessions", {"cwd": "''"})
    rows = db.rows(f"SELECT {stored}, {_from_prompt_sql(db)} FROM sessions WHERE id = ?", session)
    found = (Path(_first_line(text)) for row in rows for text in row)
    return next((folder for folder in found if folder.is_absolute()), None)


def _from_prompt_sql(db: StateDb) -> str:
    """Older releases of Hermes have no column for the folder, and newer ones fill it only in a terminal."""
    prompt = layout.prompt_sql(db)
    return f"substr({prompt}, nullif(instr({prompt}, '{_LABEL}'), 0) + {len(_LABEL)}, {_MAX_PATH})"


def _first_line(text: object) -> str:
    return text.partition("\n")[0] if isinstance(text, str) and "\0" not in text else ""
