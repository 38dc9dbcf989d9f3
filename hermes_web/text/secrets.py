"""Finding and masking secrets and personal details in any text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from itertools import starmap
from typing import NamedTuple

from hermes_web.message import Message, msg
from hermes_web.text import secret_checks
from hermes_web.text.scrub import Occurrence, common_prefix_length, occurrences, unescapings
from hermes_web.text.secret_rules import RULES, Rule

MASK = "•" * 8
_NAME_CHARS = 24
# Personal details aside, every rule without a cue needs this. Dates and ids are shorter.
_LONG_NUMBER = re.compile(r"\d[\d -]{14}")
_WORDS = re.compile(
    r"(?:[A-Z]?[a-z]{1,13}+|[A-Z]{1,13}+)(?:[-_ /'.][A-Za-z][a-z]{0,13}+){0,2}|[^\0-\x7f]{1,7}"
)

_VENDOR_PREFIX = re.compile(
    r"sk-|[sr]k_live_|gh[opsur]_|github_pat_|glpat-|xox[a-z]-|hf_|AKIA|AIza|LTAI|AKID"
)

_FULL_WIDTH = re.compile(
    "[０-９Ａ-Ｚａ-ｚ＠＃＄％＾＆＊＿＋]|(?<=[０-９Ａ-Ｚａ-ｚ])[－．！](?=[０-９Ａ-Ｚａ-ｚ])"
)
_WIDE_OFFSET = ord("Ａ") - ord("A")

_compiled = cache(re.compile)

_PIECE = 6
"""The fewest characters by which a value is recognised."""
_WHOLE_WORD_BELOW = 10
_CUT_AFTER = re.compile(r"[ \[]?(?:…|\.\.\.)")
_CUT_BEFORE = re.compile(r"(?:… ?|\.\.\.)(?=(\S{6,400}))")

MAX_CHARS = 40
_LOOKED_AT = 400


@dataclass(frozen=True)
class Kind:
    label: Message
    personal: bool = False
    """A milder kind, found only on request."""
    is_credential: bool = False
    """Whether it opens something and can be replaced, as a key can and an ID number cannot."""


KINDS = {
    "api_key": Kind(msg("API key or token"), is_credential=True),
    "password": Kind(msg("Password"), is_credential=True),
    "private_key": Kind(msg("Private key"), is_credential=True),
    "bank_card": Kind(msg("Bank card number")),
    "chinese_id": Kind(msg("Chinese ID number")),
    "id_number": Kind(msg("ID number"), personal=True),
    "phone": Kind(msg("Phone number"), personal=True),
    "email": Kind(msg("E-mail address"), personal=True),
    "address": Kind(msg("Street address"), personal=True),
}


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


class ActiveRedactor(NamedTuple):
    """The redactor at work in this request or command, and how to get its search for known values."""

    owner: object
    search: Callable[[], Callable[[str], list[Secret]]]


ACTIVE: ContextVar[ActiveRedactor | None] = ContextVar("redactor", default=None)
"""Set by `Redactor.active` alone."""


def find(text: str, *, personal: bool = False) -> list[Secret]:
    """Return what the rules recognise, in order. The result depends on the text alone."""
    text = _narrow(text)
    lowered = _lower_in_place(text)
    rules = _cued_rules(lowered)
    if personal or _LONG_NUMBER.search(text):
        rules |= _rules_without_cues()
    if rules and not personal:
        rules -= _personal_rules()
    return _apply_rules(rules, text, lowered) if rules else []


def find_all(text: str, *, personal: bool = False) -> list[Secret]:
    """Return what the rules recognise and the values that the active redactor knows, in order."""
    found = find(text, personal=personal)
    known = active.search()(text) if (active := ACTIVE.get()) else []
    return merge([*found, *known]) if known else found


def find_reusable(text: str) -> list[Secret]:
    """Return the keys and passwords worth looking for in other texts, where no word gives them away."""
    text = _narrow(text)
    lowered = _lower_in_place(text)
    found = _apply_rules(_cued_rules(lowered) - _personal_rules(), text, lowered)
    return [secret for secret in found if is_distinctive(text[secret.start : secret.end])]


def is_distinctive(value: str) -> bool:
    """Return whether a copy of this value elsewhere is the same secret, not a word or a small number."""
    return len(value) >= 6 and not _WORDS.fullmatch(value)


def merge(found: Iterable[Secret]) -> list[Secret]:
    """Sort the secrets. Values that overlap become one, so that no part of either is left out."""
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
    """Mask as the active redactor does. This is for code that has no workspace at hand."""
    return replace(text, find_all(text, personal=personal))


def replace(text: str, found: Iterable[Secret]) -> str:
    """Replace these secrets with dots. The same run stands for every value, so not even its length shows."""
    pieces, position = [], 0
    for secret in found:
        pieces += [text[position : secret.start], mask_value(text[secret.start : secret.end], secret.kind)]
        position = secret.end
    return "".join(pieces) + text[position:]


def mask_value(value: str, kind: str) -> str:
    """Return the dots for one value.

    A vendor's prefix stays: it tells which key this is, and is no secret.
    """
    prefix = _VENDOR_PREFIX.match(value) if kind == "api_key" else None
    return (prefix[0] if prefix else "") + MASK


def _narrow(text: str) -> str:
    """Return the text with full-width letters, digits and signs made plain, each in its place.

    A Chinese input method can type a whole password that way. Punctuation stays, since it ends a value.
    """
    return text if text.isascii() else _FULL_WIDTH.sub(lambda wide: chr(ord(wide[0]) - _WIDE_OFFSET), text)


def _lower_in_place(text: str) -> str:
    return text.replace("İ", "i").lower()  # The one letter whose lower case would shift positions.


def _apply_rules(numbers: Iterable[int], text: str, lowered: str) -> list[Secret]:
    found = [
        Secret(rule.kind, *match.span("value"))
        for rule in (RULES[number] for number in sorted(numbers))
        for match in _matches(rule, text, lowered)
        if rule.accept(match)
    ]
    return merge([*found, *starmap(Secret, secret_checks.find_in_tables(text, lowered))])


def _cued_rules(lowered: str) -> set[int]:
    """Return the numbers of the rules that may have a cue in the text. One pass spares trying all others."""
    search, cues, position = _any_cue().search, set(), 0
    while match := search(lowered, position):
        cues.add(match[0])
        position = match.start() + 1  # Cues may overlap.
    return set().union(*map(_rules_starting_with, cues)) if cues else set()


@cache
def _rules_starting_with(cue: str) -> frozenset[int]:
    """Return the rules with this cue or a longer one, since `any_of` stops at the shortest word."""
    return frozenset(n for n, rule in enumerate(RULES) if any(own.startswith(cue) for own in rule.cues))


@cache
def _rules_without_cues() -> frozenset[int]:
    return frozenset(number for number, rule in enumerate(RULES) if not rule.cues)


@cache
def _personal_rules() -> frozenset[int]:
    return frozenset(number for number, rule in enumerate(RULES) if KINDS[rule.kind].personal)


def _matches(rule: Rule, text: str, lowered: str) -> Iterator[re.Match[str]]:
    if not rule.cues:
        yield from _compiled(rule.pattern).finditer(text)
    for cue in rule.cues:
        at = lowered.find(cue)
        while at >= 0:
            pattern = _compiled(rule.pattern)
            if rule.reach:
                match = pattern.search(text, max(0, at - rule.reach), at + len(cue))
            else:
                match = pattern.match(text, at)
            if match:
                yield match
            # A false value can end in the name of a true one. Going back further would not stay linear.
            at = lowered.find(cue, max(at + 1, match.end() - _NAME_CHARS if match else 0))


@cache
def _any_cue() -> re.Pattern[str]:
    return re.compile(any_of([cue for rule in RULES for cue in rule.cues]))


def any_of(words: list[str]) -> str:
    """Return a pattern for these words, as a tree, since `re` tries alternatives one by one."""
    if "" in words:
        return ""
    firsts = dict.fromkeys(word[0] for word in words)
    branches = (re.escape(first) + any_of([w[1:] for w in words if w[0] == first]) for first in firsts)
    return f"(?:{'|'.join(branches)})"


class KnownSecrets:
    """Finds values that are known to be secrets: whole, escaped, or cut short by an ellipsis.

    One pass over a text finds any number of them. `kinds` gives each value's kind.
    """

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self.kinds = kinds
        self._by_start: dict[str, list[str]] = defaultdict(list)
        self._by_end: dict[str, list[str]] = defaultdict(list)
        for value in self.kinds:
            self._by_start[value[:_PIECE]].append(value)
            self._by_end[value[-_PIECE:]].append(value)
        self._any_start = re.compile(any_of(list(self._by_start)))
        self._any_end = re.compile(any_of(list(self._by_end)))
        # A plus can only stand for a space, and every timestamp has one.
        self._any_escape = re.compile(r"[\\%&+]" if any(" " in value for value in kinds) else r"[\\%&]")

    def find(self, text: str) -> list[Secret]:
        """Return every copy and every piece beside an ellipsis, in no order. They may overlap."""
        if not self.kinds:
            return []
        if not (self._any_start.search(text) or self._any_escape.search(text) or self._may_hold_end(text)):
            return []
        found = (*self._from_start(text, pieces=True), *self._escaped(text), *self._ends(text))
        return [Secret(self.kinds[copy.value], copy.start, copy.end) for copy in found]

    def copies(self, text: str) -> set[Occurrence]:
        """Return where a whole value stands, plain or escaped."""
        return {*self._from_start(text), *self._escaped(text)} if self.kinds else set()

    def _escaped(self, text: str) -> list[Occurrence]:
        if not self._any_escape.search(text):
            return []
        forms = (
            reading.data.decode(errors="replace") for reading in unescapings(text.encode(errors="replace"))
        )
        present = {copy.value for form in forms if form != text for copy in self._from_start(form)}
        found = occurrences(text, present) if present else []
        return [copy for copy in found if _stands_alone(text, copy.start, copy.end)]

    def _from_start(self, text: str, *, pieces: bool = False) -> Iterator[Occurrence]:
        position = 0
        while match := self._any_start.search(text, position):
            start, position = match.start(), match.start() + 1
            for value in self._by_start[match[0]]:
                if text.startswith(value, start):
                    if _stands_alone(text, start, start + len(value)):
                        yield Occurrence(start, start + len(value), value)
                elif pieces:
                    end = start + common_prefix_length(value, text[start : start + len(value)])
                    if _CUT_AFTER.match(text, end):
                        yield Occurrence(start, end, value)

    def _may_hold_end(self, text: str) -> bool:
        return ("…" in text or "..." in text) and self._any_end.search(text) is not None

    def _ends(self, text: str) -> Iterator[Occurrence]:
        for cut in _CUT_BEFORE.finditer(text) if self._may_hold_end(text) else ():
            for length in range(_PIECE, len(cut[1]) + 1):
                for value in self._by_end.get(cut[1][length - _PIECE : length], ()):
                    if value.endswith(cut[1][:length]):
                        yield Occurrence(cut.end(), cut.end() + length, value)


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Return whether this is no chance part of a longer number or id, as a short value can be."""
    if end - start >= _WHOLE_WORD_BELOW or not re.fullmatch("[0-9a-f]+", text[start:end]):
        return True
    return not re.search("[0-9a-f]", text[max(start - 1, 0) : start] + text[end : end + 1])


def plain_name(given: str) -> str:
    """Make the name that another program gives itself fit to store and to show.

    It loses secrets, quotes, markup and control characters, so it cannot pass for part of our own sentence.
    """
    start = given[:_LOOKED_AT]
    # By shape alone: the history reads names from its own records, and must always read them alike.
    words = re.findall(r"[\w.@/+•-]+", replace(start, find(start)))
    return " ".join(words)[:MAX_CHARS].strip()
