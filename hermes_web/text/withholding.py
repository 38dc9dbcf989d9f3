"""Which texts recall withholds from the agent: those with a secret, or with something that was forgotten.

The installer copies this module and those that it imports into the plugin, so that the rules exist once.
They may import only the standard library and each other.
"""

import json
import re
from collections.abc import Iterable

from hermes_web.text import secrets
from hermes_web.text.fingerprint import Fingerprint, Mark
from hermes_web.text.scrub import Scrubber

FORMAT = 1
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]++)["']?[ \t]*+[=:][ \t]*+["']?([^\s"',]{6,400})""")
_SECRET_NAME = re.compile(r"(?i)(?:key|token|secret|pass\w*|pwd|credentials?|cookies?|auth)\d*\Z")


def encode(fingerprints: Iterable[Fingerprint]) -> bytes:
    listed = sorted([known.salt, known.marks] for known in fingerprints if known.marks)
    return json.dumps({"format": FORMAT, "fingerprints": listed}).encode()


def decode(data: bytes) -> list[Fingerprint]:
    """Raises `ValueError` for damaged data: taking it for empty would let a forgotten text through."""
    try:
        stored = json.loads(data)
        if stored["format"] != FORMAT:
            raise ValueError(stored["format"])
        return [Fingerprint(salt, tuple(Mark(*m) for m in marks)) for salt, marks in stored["fingerprints"]]
    except (LookupError, TypeError, RecursionError) as error:
        raise ValueError("The fingerprints are damaged.") from error


class Screen:
    """`published` are encoded fingerprints. `credentials` is the present text of files such as `.env`."""

    def __init__(self, published: Iterable[bytes], credentials: str) -> None:
        self._scrubber = Scrubber(known for data in published for known in decode(data))
        self._values = {
            value
            for name, value in _ASSIGNMENT.findall(credentials)
            if _SECRET_NAME.search(name) and secrets.is_distinctive(value)
        }

    def withholds(self, text: str) -> bool:
        has_credential = any(value in text for value in self._values)
        return has_credential or bool(secrets.find(text) or self._scrubber.count(text))
