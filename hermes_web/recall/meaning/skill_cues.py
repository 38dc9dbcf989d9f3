"""What a SKILL.md says about when it applies."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from hermes_web.text import secrets
from skills import header

_WHEN = re.compile(
    r"^#{1,4} *(?:when to use|use when|trigger"
    r"|何[时時]使用|使用[时時][机機]|[适適]用[场場]景|[触觸][发發]).*\n"
    r"((?:(?!#).*\n?)*)",
    re.IGNORECASE | re.MULTILINE,
)
_NOT_FOR = re.compile(r"^\W*(?:(?:do not|don't|when not to) use|not for|skip|不[要适適]用)", re.I | re.M)
_MOST_TRIGGERS = 30


@dataclass(frozen=True)
class Cues:
    triggers: list[str]
    """Masked. From the header's `triggers`, `keywords` and `tags`, also under `metadata.hermes`."""
    when: str
    """Its section on when to use it, up to where that says when not to."""
    body: str


def read(text: str) -> Cues:
    parsed = header.parse(text)
    places = (parsed.fields, _inside(_inside(parsed.fields, "metadata"), "hermes"))
    listed = (place.get(key) for key in ("triggers", "keywords", "tags") for place in places)
    words = dict.fromkeys(word.strip() for value in listed for word in _as_words(value) if word.strip())
    section = _WHEN.search(parsed.body)
    when = _NOT_FOR.split(section[1])[0] if section else ""
    return Cues([secrets.mask(word) for word in list(words)[:_MOST_TRIGGERS]], when, parsed.body)


def _inside(fields: Mapping[object, object], key: str) -> Mapping[object, object]:
    return value if isinstance(value := fields.get(key), dict) else {}


def _as_words(value: object) -> list[str]:
    if isinstance(value, str):
        return re.split("[,，、]", value.strip("[]"))
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
