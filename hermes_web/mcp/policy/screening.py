"""Reasons to refuse a client's text. The user would only be warned, but nobody watches a client."""

from collections import Counter

from hermes_web.errors import Invalid, OverLimit, Refusal
from hermes_web.hermes import threats, version
from hermes_web.hermes.home import Home
from hermes_web.mcp.policy import showing
from hermes_web.message import msg
from hermes_web.text import secrets
from skills import layout, queries

# A model that copies a mask does not always count its dots.
_STAND_INS = (secrets.MASK[:3], showing.CUT, showing.WITHHELD)
_WINDOW, _OVERLAP = 60_000, 2000
"""Hermes's scan reads only the first 65,536 characters of a text."""


class Blocked(Refusal):
    code = "blocked"


def of_length(text: str, limit: int) -> None:
    if len(text) > limit:
        message = msg("The text can be %(limit)s characters long. Shorten it.", limit=f"{limit:,}")
        raise OverLimit(message, excess=len(text) - limit, limit=limit)


def of_entry(home: Home, text: str) -> None:
    _of_any(text, "")
    for release in sorted({version.detect(home), version.LATEST}):
        if found := threats.scan(text, release):
            raise Blocked(msg("Hermes refuses to save this text. %(reason)s", reason=found[0].reason))


def of_skill_file(text: str, before: str = "") -> None:
    """Only what is new counts, so that a skill with an old fault can still be improved."""
    _of_any(text, before)
    if _steering(text) - _steering(before):
        raise Blocked(msg("This reads like an attempt to steer the agent. Say it another way."))


def stand_in() -> Invalid:
    return Invalid(
        msg(
            "This text holds the mark for a masked secret or a part left out, which must not replace the "
            "real text. Leave that part alone, or ask the user to make the change."
        )
    )


def holds_stand_in(text: str, before: str = "") -> bool:
    return any(text.count(mark) > before.count(mark) for mark in _STAND_INS)


def _of_any(text: str, before: str) -> None:
    if holds_stand_in(text, before):
        raise stand_in()
    old, new = _secrets(before), _secrets(text)
    if new - old:
        raise Blocked(
            msg("This looks like a credential. Keep it in Hermes's .env file, and name the variable instead.")
        )
    if old:
        shown, was_shown = (secrets.replace(side, secrets.find(side)) for side in (text, before))
        if any(shown.count(value) > was_shown.count(value) for value in old):
            raise Blocked(
                msg("This would part a secret from the words that mark it as one. Leave that line alone.")
            )


def _secrets(text: str) -> set[str]:
    return {text[secret.start : secret.end] for secret in secrets.find(text)}


def _steering(text: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for start in range(0, len(text), _WINDOW):
        problems = queries.check_content(layout.MAIN, text[start : start + _WINDOW + _OVERLAP], ())
        found |= Counter(str(problem.message) for problem in problems if problem.code == "injection")
    return found
