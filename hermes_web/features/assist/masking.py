"""Masking for text that goes to a model: also the secrets that are known only by their value."""

import re
from collections.abc import Callable, Iterator

from hermes_web.features.secret_scan import dotenv
from hermes_web.text import secrets
from hermes_web.text.cut_short import shared_start
from hermes_web.text.snippet import merged
from hermes_web.text.spellings import occurrences, positions
from hermes_web.workspace import Workspace

Mask = Callable[[str], str]
_SHORTEST_KEY = 8
_SHORTEST_PIECE = 4
_CUT_AFTER = re.compile(r"[ \[]?(?:…|•|\.\.\.)")
_CUT_BEFORE = ("…", "… ", "•", "...")


class Known:
    """The secrets of the home's .env, and `keys`. Raises `Unreadable`."""

    def __init__(self, workspace: Workspace, *keys: str) -> None:
        values = {*dotenv.values(workspace.home), *(key for key in keys if len(key) >= _SHORTEST_KEY)}
        self._values = values

    def hide(self, text: str) -> str:
        """A text that holds none of them is left as it is."""
        spans = [(start, end) for start, end, _ in occurrences(text, self._values)]
        spans += [span for value in self._values for span in _places(value, text)]
        if not spans:
            return text
        # The others are found first: a known value can be the very word that gives one away.
        spans += [(secret.start, secret.end) for secret in secrets.find(text)]
        pieces: list[str] = []
        position = 0
        for start, end in merged(spans):
            pieces += [text[position:start], secrets.MASK]
            position = end
        return "".join(pieces) + text[position:]


def masker(workspace: Workspace, *keys: str) -> Mask:
    """Hides what looks like a secret, and every secret of the home's .env whatever it looks like."""
    known = Known(workspace, *keys)
    return lambda text: secrets.mask(known.hide(text))


def _places(value: str, text: str) -> Iterator[tuple[int, int]]:
    """Where it stands whole, and where a cut or a mask has left its start or its end."""
    for start in positions(text, value[:_SHORTEST_PIECE]):
        end = start + shared_start(value, text[start : start + len(value)])
        if end - start == len(value) or _CUT_AFTER.match(text, end):
            yield start, end
    for end in (at + _SHORTEST_PIECE for at in positions(text, value[-_SHORTEST_PIECE:])):
        start = end - shared_start(value[::-1], text[max(end - len(value), 0) : end][::-1])
        if text.endswith(_CUT_BEFORE, 0, start):
            yield start, end
