"""Text as a client gets it: masked, of bounded length, and without what Hermes keeps from its own model."""

from hermes_web.hermes import prompt
from hermes_web.hermes.version import Release
from hermes_web.text import secrets
from hermes_web.text.query import masked_part

CUT = "[…cut by hermes-web]"
WITHHELD = "[withheld by hermes-web: Hermes's scan blocks this entry]"
MAX_ENTRY_CHARS = 8000


def clipped(text: str, limit: int) -> str:
    return secrets.mask(text) if len(text) <= limit else masked_part(text, 0, limit) + CUT


def entry(text: str, release: Release, limit: int = MAX_ENTRY_CHARS) -> str:
    """Hermes never loads a shelf, and so never scans one. Through us it does reach a model."""
    return WITHHELD if prompt.hidden(text, release) else clipped(text, limit)
