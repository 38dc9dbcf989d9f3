"""Exporting a provider's memories as JSON, and importing them into another."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from hermes_web.errors import Invalid, OverLimit, Refusal
from hermes_web.history.plan import Plan
from hermes_web.jobs import Progress, no_progress
from hermes_web.message import Message, msg
from hermes_web.providers import queries, service
from hermes_web.providers.connection import connected
from hermes_web.providers.record import Record
from hermes_web.saving import save
from hermes_web.workspace import Workspace
from memory.providers.base import MAX_ITEMS, Item, TextDeclined
from memory.providers.server import HttpError

FORMAT = 1
MAX_BYTES = 64 * 1024 * 1024
_TEXT_REFUSED_STATUSES = (413, 422)
_BATCH_SIZE = 250
"""Memories in one change, which keeps its record under the size that history holds."""


@dataclass(frozen=True)
class Export:
    data: bytes
    count: int
    gap: Message | None


@dataclass(frozen=True)
class ImportResult:
    changes: Sequence[str]
    added: int
    known: int
    unfit: int
    """Empty, too long, or refused by the provider."""

    @property
    def summary(self) -> Message:
        return msg(
            "Added: %(added)s. There already: %(known)s. Empty, too long or refused: %(unfit)s.",
            added=f"{self.added:,}",
            known=f"{self.known:,}",
            unfit=f"{self.unfit:,}",
        )


def export(workspace: Workspace, scope: str = "") -> Export:
    with connected(workspace, scope) as provider:
        page = provider.everything()
    stored = {
        "format": FORMAT,
        "provider": provider.name,
        "scope": provider.scope or None,
        "time": datetime.now().astimezone().isoformat(timespec="seconds"),
        "complete": page.gap is None,
        "items": [queries.item_json(item) for item in page.items],
    }
    return Export(
        (json.dumps(stored, ensure_ascii=False, indent=2) + "\n").encode(), len(page.items), page.gap
    )


def texts_in(data: bytes) -> list[str]:
    """Return the texts in an export, or in what `provider list --json` printed."""
    if len(data) > MAX_BYTES:
        raise OverLimit(msg("An import can have %(limit)s MB. Split the file.", limit=MAX_BYTES >> 20))
    stored = _parse_json(data)
    if not (
        isinstance(stored, dict)
        and stored.get("format", FORMAT) == FORMAT
        and isinstance(stored.get("items"), list)
    ):
        raise Invalid(msg("This file has no “items” in format 1. Export the provider again."))
    texts = []
    for number, item in enumerate(stored["items"], 1):
        if not (isinstance(item, dict) and isinstance(item.get("text"), str)):
            raise Invalid(msg("Item %(number)s has no “text”. Give it one, or remove it.", number=number))
        texts.append(item["text"])
    if len(texts) > MAX_ITEMS:
        raise OverLimit(msg("An import can have %(limit)s memories. Split the file.", limit=f"{MAX_ITEMS:,}"))
    return texts


def import_texts(
    workspace: Workspace,
    texts: Sequence[str],
    scope: str = "",
    *,
    dry_run: bool = False,
    progress: Progress = no_progress,
) -> ImportResult:
    """Add the texts that the provider lacks, so that an import which was cut short can be run again."""
    fit = [text for text in map(_clean_or_empty, texts) if text]
    changes: list[str] = []
    added, refused = 0, 0
    workspace.ledger.catch_up(["settings"])
    with connected(workspace, scope) as provider:
        present = {item.text for item in provider.everything().items}
        new = [text for text in dict.fromkeys(fit) if text not in present]
        for start in range(0, 0 if dry_run else len(new), _BATCH_SIZE):
            provider.prepare_write()
            batch: list[Item] = []
            try:
                for done, text in enumerate(new[start : start + _BATCH_SIZE], start + 1):
                    try:
                        stored = provider.add(text)
                        batch += [Item(stored.id, text)] if stored.is_new else []
                    except TextDeclined:
                        refused += 1
                    except HttpError as rejected:
                        if rejected.status not in _TEXT_REFUSED_STATUSES:
                            raise
                        refused += 1
                    progress(msg("Importing: %(done)s of %(total)s", done=done, total=len(new)))
            finally:
                plan = Plan([Record.at(provider, batch).edit()] if batch else [], "provider-import")
                changes += filter(None, [save(workspace, plan, warn=False).change_id])
            added += len(batch)
    added = len(new) if dry_run else added
    return ImportResult(changes, added, len(fit) - added - refused, len(texts) - len(fit) + refused)


def _parse_json(data: bytes) -> object:
    try:
        return json.loads(data)
    except UnicodeDecodeError:
        raise Invalid(msg("The file is not UTF-8. Save it as UTF-8 and try again.")) from None
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise Invalid(
            msg("The file is not valid JSON (line %(line)s). Correct that line.", line=line)
        ) from None


def _clean_or_empty(text: str) -> str:
    try:
        return service.clean(text)
    except Refusal:
        return ""
