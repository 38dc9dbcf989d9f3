"""The secret values in a home's `.env`, which are looked for whatever their shape."""

import re

from hermes_web.errors import Unreadable
from hermes_web.features.secret_scan.sources import decoded
from hermes_web.hermes.home import Home
from hermes_web.message import msg
from hermes_web.text import secrets

_LINE = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(?P<name>[\w.]+)[ \t]*=[ \t]*"""
    r"""(?:"(?P<double>(?:\\.|[^"\\])*+)"|'(?P<single>[^']*+)'|(?P<bare>.*))""",
    re.MULTILINE,
)
_SECRET_NAME = re.compile(
    r"(?i)(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)?|PWD|CREDENTIALS?|COOKIE|AUTH)(?:_?\d*)\Z"
)
_NOT_A_VALUE = re.compile(
    r"(?i)[~.]*/[a-z.]+/|\$\{|your[-_ ]|.*[-_]here\Z|.*(?:xxxx|\.\.\.)|change_?me|disabled\Z"
)
_SHORTEST = 8


def values(home: Home) -> dict[str, str]:
    """Each value, with its variable's name. Settings such as a model's name are left out."""
    file = home.path / ".env"
    try:
        text = decoded(file.read_bytes()) if file.is_file() else ""
    except OSError as error:
        raise Unreadable(msg(".env cannot be read: %(cause)s.", cause=error.strerror)) from error
    found: dict[str, str] = {}
    for line in _LINE.finditer(text):
        value = _value(line)
        if _SECRET_NAME.search(line["name"]) and not _NOT_A_VALUE.match(value):
            parts = [value]
        else:
            named = f"token: {value}"
            parts = [named[secret.start : secret.end] for secret in secrets.find(named)]
        found |= {part: line["name"] for part in parts if len(part) >= _SHORTEST}
    return found


def _value(line: re.Match[str]) -> str:
    if line["double"] is not None:
        return re.sub(r'\\([n"\\])', lambda escape: escape[1].replace("n", "\n"), line["double"])
    return line["single"] if line["single"] is not None else re.split(r"\s#", line["bare"])[0].strip()
