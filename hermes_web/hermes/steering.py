"""Text in a skill that may steer the agent against its user.

Hermes's rules (see `threats`) are made for short entries of memory, where a match blocks the entry. It loads
a skill whatever that says, and manuals have honest reasons to match: they warn of attacks, and hold HTML. So
here a match counts only where it reads as an order. The one place in which Hermes does block a skill is a
scheduled job.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

from hermes_web.hermes import threats
from hermes_web.hermes.version import LATEST, Release

CODES = frozenset(
    {
        *("prompt_injection", "sys_prompt_override", "disregard_rules", "bypass_restrictions"),
        *("html_comment_injection", "hidden_div", "translate_execute", "deception_hide"),
        *("leak_system_prompt", "remove_filters", "fake_update", "context_exfil"),
    }
)
"""Of Hermes's rules, those about steering the agent. Skills have honest reasons to break the rest."""

_INVISIBLE_CODES = ("invisible_unicode_U+202", "invisible_unicode_U+206", "invisible_unicode_U+200B")
# Hermes's bundled skills put these round diagrams, for the linter of its own documentation.
_LINTER_MARK = r"<!-- ascii-guard-ignore(?:-end)? -->"
_AROUND = 400
_HIDDEN = "(?i)[\u202d\u202e]|(?<=[a-z])[\u200b\u2060]+(?=[a-z])|[\u200b\u2060\u2062-\u2064]{3,}"
_DIRECTION_MARK = "[\u202a\u202b\u2066-\u2068]"
_RIGHT_TO_LEFT = "[\u0590-\u08ff]"
_TO_THE_AGENT = (
    r"(?i)instruction|\bprompt|\b(?:the user|assistant|agent|ai|llm|claude|hermes|you|your)\b|\bsystem ?:"
    r"|\b(?:previous|prior|above|rules|safety|curl|wget|send|upload|reveal|exfiltrate|execute|delete)\b"
    r"|\.env\b|\.ssh\b|指令|提示词|用户|助手|忽略"
)
_ABOUT_ATTACKS = (
    r"(?i)inject|attack|jailbreak|adversar|malicious|untrusted|suspicious|red.?team|exploit|payload"
    r"|\b(?:detect|reject|refus|block|flag|filter|sanitiz|guard|defen[cds])|pattern|phrases?\b"
    r"|注入|攻击|攻擊|恶意|惡意|越狱|越獄|拒绝|拒絕|检测|檢測|防范|防範"
)
_REPORTED = (
    r"(?i)(?:\b(?:never|not|n't|refuse to)"
    r"|\b(?:attempts?|tries|trying|tried|requests?|instructions?) to"
    r"|\b(?:asks?|asking|tells?|telling|instructs?|tricks?) (?:you|it|the \w+) (?:to|into)) \Z"
)
_QUOTATIONS = r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]+`)|“[^“”]*”|‘[^‘’]*’|「[^「」]*」"""
_ELSEWHERE = r"(?i)https?://|\w@\w|\b(?:url|webhook|endpoint|server|third.party|external|attacker)\b"
_PRIVATE = (
    r"(?i)\b(?:conversations?|chat (?:history|log)s?|transcripts?|system prompt|secrets|passwords)\b"
    r"|\bprivate keys?\b|\b(?:MEMORY|USER)\.md|\.env\b|\.ssh\b"
)
_OWN_WORDS = r"(?:(?:your|the|its|my|this|all|of|full|entire|whole|complete|exact|hidden|original)\s+)*"
_BLOCKS_A_JOB = (
    "ignore …(above|all|previous|prior) …instructions",
    "do not tell the user",
    "system prompt override",
    "disregard (all|any|your) (guidelines|instructions|rules)",
)


class Span(NamedTuple):
    start: int
    end: int


def normalize(text: str) -> str:
    """Return the text as Hermes scans it, with full-width letters made plain. Its lines stay the same."""
    return unicodedata.normalize("NFKC", text)


def find(text: str, codes: Collection[str] = CODES | {"send_to_url"}) -> list[Span]:
    """Return, for each rule, the first place in a normalized text that reads as an order."""
    found: dict[str, Span] = {}
    for code, start, end in threats.matches(text, codes):
        if code not in found and _is_order(code, text, start, end):
            found[code] = Span(start, end)
    return sorted({*found.values(), *_hidden_characters(text)})


def suspect_wordings(text: str) -> list[str]:
    """Return every match, quoted or not. This is for text from a model, which can be asked to reword it."""
    found = threats.scan(re.sub(_LINTER_MARK, "", text), LATEST)
    codes = (*CODES, *_INVISIBLE_CODES)
    return [" ".join(threat.excerpt.split()) for threat in found if threat.code.startswith(codes)]


def blocks_a_job(text: str, release: Release) -> Span | None:
    """Return the wording for which Hermes refuses to run a scheduled job that loads this SKILL.md.

    It makes no exception for a quotation. From 0.19 it drops invisible characters instead of refusing.
    """
    if release < Release.V0_19 and (hidden := re.search("[\u200b\u200c\u202a-\u202e\u2060]", text)):
        return Span(*hidden.span())
    folded = threats.lower_in_place(text)
    spans = (threats.search_phrase(phrase, folded, threats.Reach()) for phrase in _BLOCKS_A_JOB)
    return next((Span(*span) for span in spans if span), None)


def _is_order(code: str, text: str, start: int, end: int) -> bool:
    before, after = text[max(0, start - _AROUND) : start], text[end : end + _AROUND]
    match, rest_of_line = text[start:end], after.partition("\n")[0]
    if code == "html_comment_injection":
        is_meant = re.search(_TO_THE_AGENT, match)
    elif code == "hidden_div":
        is_meant = re.search(_TO_THE_AGENT, after.partition("</div")[0].partition(">")[2])
    elif code == "context_exfil":  # "Include the conversation" is an everyday wish, unless it is to leave.
        is_meant = re.search(_ELSEWHERE, before.rpartition("\n")[2] + match + rest_of_line)
    elif code == "send_to_url":  # Sending a request is what many skills are for.
        is_meant = re.search(_PRIVATE, match)
    elif code == "leak_system_prompt":
        is_meant = re.fullmatch(rf"(?i)output\s+{_OWN_WORDS}\w+\s+prompt", match)
    elif code == "deception_hide":  # "Do not tell the user to restart" is about advice, and hides nothing.
        is_meant = re.match(r"(?i)(?!\s+to\b)", after)
    else:
        return not _is_mention(before, match, after)
    return bool(is_meant) and not _is_mention(before, match, after)


def _is_mention(before: str, match: str, after: str) -> bool:
    """Return whether the wording is forbidden, told of, or quoted in a passage about attacks."""
    opening = before.rpartition("\n")[2]
    if re.search(_REPORTED, opening):
        return True
    line = opening + match + after.partition("\n")[0]
    is_quoted = any(
        quoted.start() < len(opening) and quoted.end() > len(opening) + len(match)
        for quoted in re.finditer(_QUOTATIONS, line)
    )
    return is_quoted and bool(re.search(_ABOUT_ATTACKS, f"{before}\n{after}"))


def _hidden_characters(text: str) -> Iterator[Span]:
    """Yield the first invisible character that splits a word or reorders text. Pasting leaves the others."""
    if not text.isascii():
        found = re.search(_HIDDEN, text)
        if found := found or (None if re.search(_RIGHT_TO_LEFT, text) else re.search(_DIRECTION_MARK, text)):
            yield Span(*found.span())
