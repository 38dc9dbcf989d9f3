"""The secret values in a home's `.env`, which are looked for whatever their shape."""

import io
import re

from hermes_web.errors import Unreadable
from hermes_web.features.secret_scan.sources import decoded
from hermes_web.hermes import small_files
from hermes_web.hermes.home import Home
from hermes_web.message import msg
from hermes_web.text import secrets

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
        text = decoded(small_files.read(file)) if file.is_file() else ""
    except OSError as error:
        raise Unreadable(msg(".env cannot be read: %(cause)s.", cause=error.strerror)) from error
    found: dict[str, str] = {}
    for name, value in _assignments(text):
        if _SECRET_NAME.search(name) and not _NOT_A_VALUE.match(value):
            parts = [value]
        else:
            named = f"token: {value}"
            parts = [named[secret.start : secret.end] for secret in secrets.find(named)]
        found |= {part: name for part in parts if len(part) >= _SHORTEST}
    return found


def _assignments(text: str) -> list[tuple[str, str]]:
    """With the parser that Hermes uses. A value that a later line overrides is a secret all the same."""
    from dotenv.parser import parse_stream

    return [(line.key, line.value) for line in parse_stream(io.StringIO(text)) if line.key and line.value]
