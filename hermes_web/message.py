"""Sentences for the user: written in English where they arise, translated by the front end."""

import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from gettext import NullTranslations, translation
from pathlib import Path

_ENGLISH = NullTranslations()
_SUGGESTED = re.compile(r"(?<=[“「`])hermes-web(?= [a-z])")
_HAN = "[一-鿿]"
_program = ContextVar("program", default="hermes-web")


@dataclass(frozen=True)
class Message:
    """A `%(name)s` template with its values. A value may itself be a message.

    A command in quotes, as in “hermes-web recover”, is rendered with the flags that name the home.
    """

    template: str
    values: Mapping[str, object] = field(default_factory=dict)
    plural: str = ""
    count: int = 1

    def render(self, gettext: Callable[[str], str], ngettext: Callable[[str, str, int], str]) -> str:
        """Translate the template and fill in its values."""
        template = ngettext(self.template, self.plural, self.count) if self.plural else gettext(self.template)
        values = {
            name: value.render(gettext, ngettext) if isinstance(value, Message) else value
            for name, value in self.values.items()
        }
        if not template.isascii():
            template = _drop_spaces_between_han(template, self.values, values)
        return _SUGGESTED.sub(lambda _: program().replace("%", "%%"), template) % values

    def __str__(self) -> str:
        return self.render(_ENGLISH.gettext, _ENGLISH.ngettext)


def _drop_spaces_between_han(template: str, values: Mapping[str, object], shown: Mapping[str, object]) -> str:
    """Close the gap that a Chinese sentence leaves for a Latin name, where a Chinese phrase fills it."""
    for name, value in values.items():
        if isinstance(value, Message):
            text, slot = str(shown[name]), re.escape(f"%({name})s")
            if re.match(_HAN, text):
                template = re.sub(f"(?<={_HAN}) (?={slot})", "", template)
            if re.match(_HAN, text[-1:]):
                template = re.sub(f"(?<={slot}) (?={_HAN})", "", template)
    return template


Translate = Callable[[Message], str]
"""How a front puts a message into its reader's language. `str` gives English."""


@cache
def catalogue(language: str) -> NullTranslations:
    """Return the translations for "en", "zh_Hans" or "zh_Hant", for use outside a page."""
    if language == "en":
        return _ENGLISH
    return translation("django", Path(__file__).with_name("locale"), [language], fallback=True)


def msg(template: str, /, **values: object) -> Message:
    """Mark a literal for the catalogue. Write a per cent sign as `%%`."""
    return Message(template, values)


def msg_n(singular: str, plural: str, count: int, /, **values: object) -> Message:
    """Like `msg`, for a sentence that depends on `%(count)s`."""
    return Message(singular, {"count": f"{count:,}", **values}, plural, count)


def listed(items: Sequence[object]) -> Message:
    """Join texts or messages with the commas of the reader's language."""
    values = {str(number): item for number, item in enumerate(items)}
    comma = msg("%(first)s, %(second)s", first="", second="")
    return Message("%(comma)s".join(f"%({key})s" for key in values), {**values, "comma": comma})


def command_line(words: Sequence[str]) -> str:
    """Return the words quoted for this system's shell."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def program() -> str:
    """Return how a suggested command starts. Pasted without these flags, it would act on another home."""
    return _program.get()


@contextmanager
def suggesting(start: str) -> Iterator[None]:
    """Make every suggested command begin with `start`, for one command or request."""
    token = _program.set(start)
    try:
        yield
    finally:
        _program.reset(token)
