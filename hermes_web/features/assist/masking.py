"""Masking for text that goes to a model: also the secrets that are known only by their value."""

import re
from collections.abc import Callable, Iterator

from hermes_web.features.secret_scan import dotenv
from hermes_web.text import secrets
from hermes_web.text.spellings import UTF8, spellings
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
        self._forms = {s.data.decode() for value in values for s in spellings(value) if s.encoding == UTF8}

    def hide(self, text: str) -> str:
        """A text that holds none of them is left as it is."""
        if not (spans := [span for form in self._forms for span in _places(form, text)]):
            return text
        # The others are found first: a known value can be the very word that gives one away.
        spans += [(secret.start, secret.end) for secret in secrets.find(text)]
        pieces: list[str] = []
        position = 0
        for start, end in sorted(spans):
            if start > position or not pieces:
                pieces += [text[position:start], secrets.MASK]
            position = max(position, end)
        return "".join(pieces) + text[position:]


def masker(workspace: Workspace, *keys: str) -> Mask:
    """Hides what looks like a secret, and every secret of the home's .env whatever it looks like."""
    known = Known(workspace, *keys)
    return lambda text: secrets.mask(known.hide(text))


def _places(value: str, text: str) -> Iterator[tuple[int, int]]:
    """Where it stands whole, and where a cut or a mask has left its start or its end."""
    for start in _starts(value[:_SHORTEST_PIECE], text):
        end = start + _shared(value, text[start : start + len(value)])
        if end - start == len(value) or _CUT_AFTER.match(text, end):
            yield start, end
    for end in (at + _SHORTEST_PIECE for at in _starts(value[-_SHORTEST_PIECE:], text)):
        start = end - _shared(value[::-1], text[max(end - len(value), 0) : end][::-1])
        if text.endswith(_CUT_BEFORE, 0, start):
            yield start, end


def _starts(piece: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(piece, at + 1)) >= 0:
        yield at


def _shared(value: str, part: str) -> int:
    """How many characters they start with alike. `part` is not the longer."""
    return next((at for at, character in enumerate(part) if character != value[at]), len(part))
