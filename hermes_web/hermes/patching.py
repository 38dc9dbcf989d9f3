"""What a `skill_manage` patch makes of a file in Hermes 0.19."""

from bisect import bisect_left
from difflib import SequenceMatcher
from typing import NamedTuple

from hermes_web.errors import Ambiguous, Invalid, NotFound
from hermes_web.hermes import passages
from hermes_web.message import msg


class Patched(NamedTuple):
    text: str
    is_exact: bool
    """Whether the old text was there word for word."""


def patch(text: str, old: str, new: str, *, everywhere: bool = False) -> Patched:
    """Refuses where Hermes does."""
    if not old or old == new:
        raise Invalid(msg("This patch would change nothing. Reject it."))
    attempts = ((reading, reading(text, old)) for reading in passages.READINGS)
    reading, spans = next((attempt for attempt in attempts if attempt[1]), (None, []))
    if len(spans) > 1 and not everywhere:
        raise Ambiguous(msg("The text to replace occurs more than once. Edit the change, or reject it."))
    found, is_exact = "".join(text[start:end] for start, end in spans), reading is passages.exact
    if not spans or any(quote in old and quote in new and quote not in found for quote in ("\\'", '\\"')):
        raise NotFound(msg("The text to replace is no longer there. Edit the change, or reject it."))
    for escape, character in (("\\t", "\t"), ("\\r", "\r")):
        new = new.replace(escape, character) if character in found else new
    if reading is passages.plain_punctuation:
        new = _with_punctuation_of(found, old, new)
    fitted = [(a, b, new if is_exact else _indented_like(text[a:b], old, new)) for a, b in spans]
    for start, end, replacement in reversed(fitted):
        text = text[:start] + replacement + text[end:]
    return Patched(text, is_exact)


def _with_punctuation_of(found: str, old: str, new: str) -> str:
    """What the patch leaves as it was keeps the file's own quotes and dashes."""
    plain = old.translate(passages.PLAIN)
    if plain != found.translate(passages.PLAIN):
        return new
    offsets = passages.plain_offsets(found)

    def original(start: int, end: int) -> str:
        # Hermes goes back to the beginning if a kept stretch starts inside a dash or an ellipsis.
        return found[offsets.index(start) if start in offsets else 0 : bisect_left(offsets, end)]

    steps = SequenceMatcher(None, plain, new).get_opcodes()
    return "".join(original(a, b) if step == "equal" else new[c:d] for step, a, b, c, d in steps)


def _indented_like(found: str, old: str, new: str) -> str:
    given, real = _indent(old), _indent(found)
    if given is None or real is None or given == real:
        return new

    def shifted(line: str) -> str:
        return real + (line.removeprefix(given) if line.startswith(given) else line.lstrip(" \t"))

    return "\n".join(shifted(line) if line.strip() else line for line in new.split("\n"))


def _indent(text: str) -> str | None:
    lines = (line for line in text.split("\n") if line.strip())
    return next((line.removesuffix(line.lstrip(" \t")) for line in lines), None)
