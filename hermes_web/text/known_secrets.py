"""Finding values that are known to be secrets: whole, escaped, or cut short by an ellipsis."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from hermes_web.text.cut_short import shared_start
from hermes_web.text.secrets import Secret, any_of
from hermes_web.text.spellings import Occurrence, occurrences, readings

_PIECE = 6
"""The fewest characters by which a value is recognised."""
_WHOLE_WORD_BELOW = 10
_ESCAPE = re.compile(r"[\\%+]")
_CUT_AFTER = re.compile(r"[ \[]?(?:…|\.\.\.)")
_CUT_BEFORE = re.compile(r"(?:… ?|\.\.\.)(?=(\S{6,400}))")


class KnownSecrets:
    """One pass over a text finds any number of values. `kinds` gives each value's kind."""

    def __init__(self, kinds: Mapping[str, str]) -> None:
        self.kinds = kinds
        self._by_start: dict[str, list[str]] = defaultdict(list)
        self._by_end: dict[str, list[str]] = defaultdict(list)
        for value in self.kinds:
            self._by_start[value[:_PIECE]].append(value)
            self._by_end[value[-_PIECE:]].append(value)
        self._starts = re.compile(any_of(list(self._by_start)))

    def find(self, text: str) -> list[Secret]:
        """Return every copy and every piece beside an ellipsis, in no order. They may overlap."""
        if not self.kinds:
            return []
        found = (*self._from_start(text, pieces=True), *self._escaped(text), *self._ends(text))
        return [Secret(self.kinds[copy.value], copy.start, copy.end) for copy in found]

    def copies(self, text: str) -> set[Occurrence]:
        """Return where a whole value stands, plain or escaped."""
        return {*self._from_start(text), *self._escaped(text)} if self.kinds else set()

    def _escaped(self, text: str) -> list[Occurrence]:
        if not _ESCAPE.search(text):
            return []
        forms = (reading.data.decode(errors="replace") for reading in readings(text.encode(errors="replace")))
        present = {copy.value for form in forms if form != text for copy in self._from_start(form)}
        return [copy for copy in occurrences(text, present) if _stands_alone(text, copy.start, copy.end)]

    def _from_start(self, text: str, *, pieces: bool = False) -> Iterator[Occurrence]:
        position = 0
        while match := self._starts.search(text, position):
            start, position = match.start(), match.start() + 1
            for value in self._by_start[match[0]]:
                if text.startswith(value, start):
                    if _stands_alone(text, start, start + len(value)):
                        yield Occurrence(start, start + len(value), value)
                elif pieces:
                    end = start + shared_start(value, text[start : start + len(value)])
                    if _CUT_AFTER.match(text, end):
                        yield Occurrence(start, end, value)

    def _ends(self, text: str) -> Iterator[Occurrence]:
        for cut in _CUT_BEFORE.finditer(text) if "…" in text or "..." in text else ():
            for length in range(_PIECE, len(cut[1]) + 1):
                for value in self._by_end.get(cut[1][length - _PIECE : length], ()):
                    if value.endswith(cut[1][:length]):
                        yield Occurrence(cut.end(), cut.end() + length, value)


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether this is no chance part of a longer number or id, as a short value can be."""
    if end - start >= _WHOLE_WORD_BELOW or not re.fullmatch("[0-9a-f]+", text[start:end]):
        return True
    return not re.search("[0-9a-f]", text[max(start - 1, 0) : start] + text[end : end + 1])
