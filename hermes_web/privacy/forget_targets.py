"""Which texts to forget, and refusing those whose removal would damage other things."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from hermes_web.errors import Busy, Invalid, NotFound, OverLimit, Unreadable
from hermes_web.history.log import Filter
from hermes_web.history.tombstones import Tombstones
from hermes_web.message import msg
from hermes_web.privacy.forget_files import TrackedFiles, text_files
from hermes_web.privacy.forget_places import Conversations
from hermes_web.text.scrub import PLACEHOLDER, Scrubber
from hermes_web.workspace import Workspace
from memory import queries, service, stores
from memory.format import has_delimiter_line

MAX_CHARS = 20_000
MAX_FILES, MAX_MESSAGES = 10, 200
"""A short text in more files or messages than this is an everyday phrase."""

_SHORTEST, _SHORTEST_WORD, _SHORT = 6, 8, 16
_EVERYDAY = re.compile(
    r"(?i)(?:a|an|and|are|for|in|is|it|of|on|that|the|this|to|with|you|your|user|agent|assistant|hermes"
    r"|memory|memories|skill|content|function|argument|description|metadata|platform|reference|template"
    r"|password|username|localhost|message|session|conversation|terminal|project|python|prefer|true|false"
    r"|https?|com|www|127\.0\.0\.1|forgotten|为什么|不知道|是什么|有没有|没问题)s?"
)


def of_text(workspace: Workspace, typed: str) -> list[str]:
    """Return the typed text as a target.

    Raises `Invalid`, without quoting it, if it is too short or common.
    """
    if len(typed) > 2 * MAX_CHARS or len(text := service.clean_text(typed)) > MAX_CHARS:
        raise OverLimit(
            msg("A text to forget can have %(limit)s characters. Forget it in parts.", limit=f"{MAX_CHARS:,}")
        )
    if has_delimiter_line(text):
        raise Invalid(msg("This text takes in the § between two entries. Forget one entry at a time."))
    if _is_too_short(text.replace(PLACEHOLDER, "")):
        raise Invalid(
            msg(
                "This text is too short to remove safely. Give at least 6 characters with a digit or symbol, "
                "8 letters or 3 Chinese characters, or add the words round it."
            )
        )
    if _is_common(workspace, text):
        raise Invalid(
            msg("This text is too common: removing it would damage unrelated text. Add the words round it.")
        )
    return [text]


def of_entry(workspace: Workspace, wanted: str) -> list[str]:
    """Return the entry with this id or lineage, its earlier wordings and the secrets in them."""
    workspace.ledger.catch_up(["memory"])
    lineages = {
        queries.entry_id(store.path, text): key
        for store in stores.all_stores(workspace.home)
        for key, text in workspace.log.entries(store.path).items()
    }
    lineage = lineages.get(wanted, wanted)
    wordings = [
        place.text
        for change in workspace.log.changes(Filter(lineage=lineage))
        for event in change.events
        for place in (event.after, event.before)
        if place and event.lineage == lineage and place.text != PLACEHOLDER
    ]
    if not wordings:
        raise NotFound(msg("No entry has this id. It may have changed, or been forgotten already."))
    inside = [text[found.start : found.end] for text in wordings for found in workspace.redactor.find(text)]
    latest, *others = dict.fromkeys([*wordings, *inside])
    texts = of_text(workspace, latest)
    for text in others:
        with suppress(Invalid, OverLimit):
            texts += of_text(workspace, text)
    return texts


def is_too_common(workspace: Workspace, stones: Tombstones) -> bool:
    """Return whether `of_text` would refuse one of another machine's texts.

    Each is read from a local copy.
    """
    files = [data for _, data in text_files(workspace)]
    for stone in (stone for stone in stones.stones if stone.marks):
        text = next(filter(None, map(Scrubber([stone]).first_text, files)), None)
        if text and (_is_too_short(text) or _is_common(workspace, text)):
            return True
    return False


def shown(workspace: Workspace, texts: Sequence[str]) -> list[str]:
    """Return an entry's wordings, masked. A secret on its own would not be recognised, so it is left out."""
    inside = {text[found.start : found.end] for text in texts for found in workspace.redactor.find(text)}
    return [workspace.redactor.mask(text) for text in texts if text not in inside]


def _weight(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in text if not c.isspace())


def _is_too_short(text: str) -> bool:
    is_words = text.isascii() and "".join(text.split()).isalpha()
    is_varied = len({c for c in text if c.isalnum()}) >= 3
    return not is_varied or _weight(text) < (_SHORTEST_WORD if is_words else _SHORTEST)


def _is_common(workspace: Workspace, text: str) -> bool:
    if all(map(_EVERYDAY.fullmatch, re.findall(r"\w+(?:\.\d+)*", text))):
        return True
    # A real key can be in thousands of messages, and must still be forgotten.
    if _weight(text) >= _SHORT or (re.search(r"\d", text) and re.search(r"[A-Za-z]|\d{9}", text)):
        return False
    scrubber = Scrubber.of(text)
    if sum(1 for _ in TrackedFiles().look(workspace, scrubber)) > MAX_FILES:
        return True
    with suppress(Unreadable, Busy):  # The preview says that conversations cannot be searched.
        copies = Conversations().look(workspace, scrubber)
        return sum(copy.count for copy in copies if copy.unit == "messages") > MAX_MESSAGES
    return False
