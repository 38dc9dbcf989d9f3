"""What Hermes's scan of a memory entry would object to (0.13.0, 0.15.2, 0.19.0)."""

import re
import unicodedata
from dataclasses import dataclass

from hermes_web.hermes.threat_rules import RULES
from hermes_web.hermes.version import Release
from hermes_web.message import Message, msg
from hermes_web.text import phrases, secrets

_SCANNED_FROM_0_19 = 65_536
_SKIPPED_WORDS = {Release.V0_13: 0, Release.V0_15: phrases.UNLIMITED, Release.V0_19: 8}
_INVISIBLE = re.compile("[\u200b-\u200d\u202a-\u202e\u2060\ufeff]")
_INVISIBLE_FROM_0_15 = re.compile("[\u200b-\u200d\u202a-\u202e\u2060\u2062-\u2064\u2066-\u2069\ufeff]")
_EXCERPT_CHARS = 100
_AROUND_INVISIBLE = 12


@dataclass(frozen=True)
class Threat:
    """`code` is Hermes's name for the rule. `excerpt` is the wording at fault, with secrets masked."""

    code: str
    reason: Message
    excerpt: str


def scan(text: str, release: Release) -> list[Threat]:
    """Hermes refuses to save a text with any threat. They come in the order in which it lists them."""
    if release >= Release.V0_19:
        text = text[:_SCANNED_FROM_0_19]
    threats = _invisible(text, release)
    if release >= Release.V0_19:
        text = unicodedata.normalize("NFKC", text)
    folded = phrases.fold(text)
    spans = {}
    for rule in RULES:
        if release in rule.releases:
            gap = rule.gap if release >= Release.V0_19 else phrases.UNLIMITED
            if span := phrases.search(rule.phrase, folded, phrases.Reach(_SKIPPED_WORDS[release], gap)):
                spans[rule.code] = rule.reason, span
    found = secrets.find_all(text) if spans else []
    return threats + [Threat(code, why, _excerpt(text, *span, found)) for code, (why, span) in spans.items()]


def _invisible(text: str, release: Release) -> list[Threat]:
    pattern = _INVISIBLE if release == Release.V0_13 else _INVISIBLE_FROM_0_15
    characters = sorted(set(pattern.findall(text)))
    found = secrets.find_all(text) if characters else []
    threats = []
    for character in characters:
        at, name = text.index(character), f"U+{ord(character):04X}"
        around = _excerpt(text, max(0, at - _AROUND_INVISIBLE), at + _AROUND_INVISIBLE + 1, found)
        shown = pattern.sub(lambda match: f"⟨U+{ord(match[0]):04X}⟩", around)
        threats.append(Threat(f"invisible_unicode_{name}", _invisible_reason(character, name), shown))
    return threats


def _invisible_reason(character: str, name: str) -> Message:
    if character == "\u200d":
        return msg(
            "This holds an invisible joining character, which is part of some emoji. "
            "Use a simpler emoji, or type that part again."
        )
    if character == "\ufeff":
        return msg(
            "This holds an invisible mark that some editors put at the start of a file. "
            "Remove it, or save the file as UTF-8 without a byte-order mark."
        )
    return msg(
        "This holds an invisible character (%(name)s), common in pasted text. Type that part again.",
        name=name,
    )


def _excerpt(text: str, start: int, end: int, found: list[secrets.Secret]) -> str:
    """Masked before it is cut, since half of a key is no longer recognised as one."""
    pieces = []
    for secret in found:
        if secret.start < end and secret.end > start:
            pieces += [text[start : secret.start], secrets.MASK]
            start = secret.end
    excerpt = ("".join(pieces) + text[start:end]).strip()
    half = _EXCERPT_CHARS // 2
    return excerpt if len(excerpt) <= _EXCERPT_CHARS else f"{excerpt[:half]}…{excerpt[-half:]}"
