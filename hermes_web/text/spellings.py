"""The byte strings that one text becomes when programs store it."""

import json
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

UTF8 = "utf-8"
ENCODINGS = (UTF8, "utf-16-le", "gb18030", "cp950", "cp1252")
# A tool's arguments are JSON inside JSON, and may write a file that is JSON too.
_DEPTH = 3


class Spelling(NamedTuple):
    data: bytes
    encoding: str


def spellings(text: str) -> list[Spelling]:
    """As typed, with Windows line ends, escaped for JSON or a URL, and in the encodings of older editors."""
    plain = [text, text.replace("\n", "\r\n")]
    forms = list(plain)
    for _ in range(_DEPTH):
        forms += [json.dumps(form, ensure_ascii=narrow)[1:-1] for form in forms for narrow in (False, True)]
        forms = list(dict.fromkeys(forms))
    found = dict.fromkeys((form.encode() for form in [*forms, quote(text, safe="")]), UTF8)
    for encoding in ENCODINGS:
        for form in plain:
            with suppress(UnicodeEncodeError):
                found.setdefault(form.encode(encoding), encoding)
    return [Spelling(*item) for item in found.items()]
