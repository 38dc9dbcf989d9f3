"""The language of the command line, and putting sentences into it.

`str(message)` is always English: JSON, stored texts and what the agent is told rely on that. Only what is
printed for the user passes through here. The catalogues are the dashboard's, read without Django.
"""

import os
import re
import sys
from gettext import NullTranslations

import click

from hermes_web.errors import Refusal
from hermes_web.message import Message, catalogue, msg, msg_n

_TRADITIONAL = {"hant", "tw", "hk", "mo"}
# What click prints in a usage error, a prompt or the help, in the words of click 8.5.
_CLICK_TEXTS = {
    text.template
    for text in (
        msg("Options"),
        msg("Aborted!"),
        msg("Error: {message}"),
        msg("Error: invalid input"),
        msg("Try '{command} {option}' for help."),
        msg("default: {default}"),
        msg("required"),
        msg("Missing command."),
        msg("Missing argument"),
        msg("Missing option"),
        msg("No such option {name!r}."),
        msg("Did you mean {possibility}?"),
        msg("Got unexpected extra argument ({args})"),
        msg("Option {name!r} requires an argument."),
        msg("Option {name!r} does not take a value."),
        msg("Invalid value for {param_hint}: {message}"),
        msg("Choose from:\n\t{choices}"),
        msg("{value!r} is not {choice}."),
    )
}
# These we reword, because click fills them with an English name for the type. All our numbers are whole.
_REWORDED = {
    "{value!r} is not a valid {number_type}.": msg("{value!r} is not a whole number."),
    "{name} {filename!r} is a file.": msg("{filename!r} is a file. Give a folder."),
    "{name} {filename!r} is a directory.": msg("{filename!r} is a folder. Give a file."),
    "{name} {filename!r} is not readable.": msg("{filename!r} cannot be read. Check its permissions."),
}
_SAMPLES = {"zh_Hans": "记忆", "zh_Hant": "記憶"}


def language() -> str:
    """Return "en", "zh_Hans" or "zh_Hant": the one asked for, unless the terminal cannot show it."""
    wanted = _asked_for()
    try:
        for stream in (sys.stdout, sys.stderr):
            _SAMPLES.get(wanted, "").encode(getattr(stream, "encoding", None) or "utf-8")
    except UnicodeEncodeError:
        return "en"
    return wanted


def _asked_for() -> str:
    """Read the variables that gettext reads, in its order."""
    if os.environ.get("LC_ALL") in ("C", "POSIX"):  # How a script asks any program for English.
        return "en"
    variables = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    for wanted in next(filter(None, variables), "").lower().split(":"):
        name, *details = re.split("[-_.@]", wanted)
        if name in ("en", "c", "posix"):
            break
        if name == "zh":
            return "zh_Hant" if "hans" not in details and _TRADITIONAL & {*details} else "zh_Hans"
    return "en"


def translations() -> NullTranslations:
    return catalogue(language())


def translate_click() -> None:
    """Have click take its own sentences from our catalogue.

    It has no hook for that. It asks gettext's global domain, which seeks a folder named like the locale.
    """

    def gettext(text: str) -> str:
        if text in _REWORDED:
            return translate(_REWORDED[text])
        return translations().gettext(text) if text in _CLICK_TEXTS else text

    def ngettext(singular: str, plural: str, count: int) -> str:
        translated = gettext(singular)
        return translated if translated != singular or count == 1 else plural

    for module in (click.core, click.exceptions, click.formatting, click.parser, click.termui, click.types):
        vars(module).update(_=gettext, ngettext=ngettext)


def translate(text: object) -> str:
    """Return a message or a refusal in the user's language. Anything else is data, and stays as it is."""
    if isinstance(text, Refusal):
        text = text.message
    if not isinstance(text, Message):
        return str(text)
    found = translations()
    return text.render(found.gettext, found.ngettext)


def tr(template: str, /, **values: object) -> str:
    """Mark a literal as `msg` does, and translate it at once, with the messages among its values."""
    return translate(msg(template, **{name: translate(value) for name, value in values.items()}))


def tr_n(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Like `tr`, for a sentence that depends on `%(count)s`."""
    return translate(msg_n(singular, plural, count, **{k: translate(v) for k, v in values.items()}))


def sentences(*parts: object) -> str:
    """Translate sentences and run them together, without the empty ones. Chinese has no space between."""
    return re.sub("(?<=[。！？])\0", "", "\0".join(translate(part) for part in parts if part)).replace(
        "\0", " "
    )


def labelled(label: object, text: object) -> str:
    """Return `label: text`, with the colon of the user's language."""
    return tr("%(label)s: %(text)s", label=label, text=text)
