"""Finding and masking secrets and personal details in any text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from hermes_web.message import Message, msg
from hermes_web.text.secret_rules import RULES
from hermes_web.text.secret_syntax import Rule

MASK = "•" * 8
_NAME_CHARS = 24
# Personal details aside, every rule without a cue needs these.
_FOUR_DIGITS = re.compile(r"\d\d\d\d")


@dataclass(frozen=True)
class Kind:
    label: Message
    personal: bool = False
    """A milder kind, found only on request."""


KINDS = {
    "api_key": Kind(msg("API key or token")),
    "password": Kind(msg("Password")),
    "private_key": Kind(msg("Private key")),
    "bank_card": Kind(msg("Bank card number")),
    "chinese_id": Kind(msg("Chinese ID number")),
    "id_number": Kind(msg("ID number"), personal=True),
    "phone": Kind(msg("Phone number"), personal=True),
    "email": Kind(msg("E-mail address"), personal=True),
    "address": Kind(msg("Street address"), personal=True),
}

_VENDOR_PREFIX = re.compile(
    r"sk-|[sr]k_live_|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|hf_|AKIA|AIza|LTAI|AKID"
)


@dataclass(frozen=True)
class Secret:
    """`text[start:end]` is the value alone, without the words that gave it away."""

    kind: str
    start: int
    end: int

    @property
    def label(self) -> Message:
        return KINDS[self.kind].label

    @property
    def personal(self) -> bool:
        return KINDS[self.kind].personal


def find(text: str, *, personal: bool = False) -> list[Secret]:
    """In order. Values that overlap become one, so that no part of either is left out."""
    lowered = text.replace("İ", "i").lower()  # The one letter whose lower case would shift positions.
    if not personal and not _any_cue().search(lowered) and not _FOUR_DIGITS.search(text):
        return []
    found = [
        Secret(rule.kind, *match.span("value"))
        for rule in RULES
        if personal or not KINDS[rule.kind].personal
        for match in _matches(rule, text, lowered)
        if rule.accept(match)
    ]
    secrets: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if not secrets or secret.start >= secrets[-1].end:
            secrets.append(secret)
        else:
            last = secrets[-1]
            kind = secret.kind if last.personal and not secret.personal else last.kind
            secrets[-1] = Secret(kind, last.start, max(last.end, secret.end))
    return secrets


def mask(text: str, *, personal: bool = False) -> str:
    """The same run of dots stands for every value, so not even its length shows."""
    pieces, position = [], 0
    for secret in find(text, personal=personal):
        pieces += [text[position : secret.start], mask_value(text[secret.start : secret.end], secret.kind)]
        position = secret.end
    return "".join(pieces) + text[position:]


def mask_value(value: str, kind: str) -> str:
    """A vendor's prefix stays: it tells which key this is, and is no secret."""
    prefix = _VENDOR_PREFIX.match(value) if kind == "api_key" else None
    return (prefix[0] if prefix else "") + MASK


def _matches(rule: Rule, text: str, lowered: str) -> Iterator[re.Match[str]]:
    if not rule.cues:
        yield from _compiled(rule.pattern).finditer(text)
    for cue in rule.cues:
        at = lowered.find(cue)
        while at >= 0:
            if match := _compiled(rule.pattern).match(text, at):
                yield match
            # A false value can end in the name of a true one. Going back further would not stay linear.
            at = lowered.find(cue, max(at + 1, match.end() - _NAME_CHARS if match else 0))


@cache
def _any_cue() -> re.Pattern[str]:
    """Most short texts have none, and one pass to learn that is quicker than trying each rule."""
    return re.compile(_any_of([cue for rule in RULES if not KINDS[rule.kind].personal for cue in rule.cues]))


def _any_of(words: list[str]) -> str:
    """As a tree, since `re` tries alternatives one by one."""
    if "" in words:
        return ""
    firsts = dict.fromkeys(word[0] for word in words)
    branches = (re.escape(first) + _any_of([w[1:] for w in words if w[0] == first]) for first in firsts)
    return f"(?:{'|'.join(branches)})"


_compiled = cache(re.compile)
