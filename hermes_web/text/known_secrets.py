"""Finding values that are known to be secrets: whole, escaped, or cut short by an ellipsis."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from hermes_web.text.cut_short import shared_start
from hermes_web.text.secrets import Secret, any_of
from hermes_web.text.spellings import occurrences, readings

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
        """Return every copy, in no order. They may overlap."""
        return [*self._from_start(text), *self._ends(text), *self._escaped(text)] if self.kinds else []

    def _escaped(self, text: str) -> Iterator[Secret]:
        if not _ESCAPE.search(text):
            return
        decoded = (
            reading.data.decode(errors="replace") for reading in readings(text.encode(errors="replace"))
        )
        present = {form[s.start : s.end] for form in decoded if form != text for s in self._from_start(form)}
        for found in occurrences(text, present & self.kinds.keys()):
            if _stands_alone(text, found.start, found.end):
                yield Secret(self.kinds[found.value], found.start, found.end)

    def _from_start(self, text: str) -> Iterator[Secret]:
        position = 0
        while match := self._starts.search(text, position):
            start, position = match.start(), match.start() + 1
            for value in self._by_start[match[0]]:
                end = start + shared_start(value, text[start : start + len(value)])
                if (
                    _stands_alone(text, start, end)
                    if end - start == len(value)
                    else _CUT_AFTER.match(text, end)
                ):
                    yield Secret(self.kinds[value], start, end)

    def _ends(self, text: str) -> Iterator[Secret]:
        for cut in _CUT_BEFORE.finditer(text) if "…" in text or "..." in text else ():
            for length in range(_PIECE, len(cut[1]) + 1):
                for value in self._by_end.get(cut[1][length - _PIECE : length], ()):
                    if value.endswith(cut[1][:length]):
                        yield Secret(self.kinds[value], cut.end(), cut.end() + length)


def _stands_alone(text: str, start: int, end: int) -> bool:
    """Whether this is no chance part of a longer number or id, as a short value can be."""
    if end - start >= _WHOLE_WORD_BELOW or not re.fullmatch("[0-9a-f]+", text[start:end]):
        return True
    return not re.search("[0-9a-f]", text[max(start - 1, 0) : start] + text[end : end + 1])
