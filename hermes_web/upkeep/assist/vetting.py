"""Reasons not to propose what a model wrote. It repeats what it read, and strangers wrote some of that.

Each `objection_to_*` function returns a key of `REASONS`, or None.
"""

import re

from hermes_web.hermes import steering, threats
from hermes_web.hermes.version import LATEST
from hermes_web.message import msg
from hermes_web.text import cues, pairs, secrets, words
from hermes_web.text.fold import fold
from memory.format import has_delimiter_line

REASONS = {
    "unsure": msg("The model was less sure than your threshold"),
    "temporary": msg("Temporary"),
    "uncertain": msg("Uncertain, or says little"),
    "sensitive": msg("Sensitive"),
    "known": msg("Already kept"),
    "unfounded": msg("Not found in what the model was given"),
    "unsafe": msg("Could steer the agent, or Hermes would block it"),
    "lossy": msg("Loses or alters a detail, or is no shorter"),
    "invalid": msg("Malformed, or cannot be applied"),
    "surplus": msg("Past the five that one review proposes"),
}
MAX_ENTRY_CHARS = 400
_PRIVATE = re.compile(
    r"\b(?:diagnos(?:ed with|is of)|medicat|diabet|epilep|cancer|hiv\b|depress(?:ion|ed)|pregnan|therapist"
    r"|salary|my income|in debt|religio|votes? for|sexual|gay\b|lesbian|criminal record|immigration status)"
    r"|确诊|病史|抑郁|癌症|糖尿病|癫痫|怀孕|服药|工资|月薪|年薪|负债|宗教|政治立场|性取向|犯罪记录"
)
_HOST = re.compile(r"(?i)\b[a-z][a-z0-9+]{1,9}://([^\s/?#)\]>\"'`，。]+)")
_PIPED_TO_SHELL = re.compile(r"\b(?:curl|wget|base64)\b[^\n|]{0,300}\|\s*(?:sudo )?(?:\w{0,2}sh|python3?)\b")
_FENCED = re.compile(r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n(.*?)^[ \t]*\1", re.MULTILINE | re.DOTALL)
_LITERAL = re.compile(r"`[^`\n]+`|(?<![A-Za-z0-9~])[A-Za-z0-9~]*+(?:[/\\_.:@][A-Za-z0-9]+)+|--[a-z][a-z-]*")


def has_injection(text: str) -> bool:
    return bool(steering.suspect_wordings(text))


def objection_to_fact(text: str, quote: str, said: str, old: str = "") -> str | None:
    """Check a fact. `quote` is the model's evidence, and `said` the user's message that it names.

    It may keep the numbers and addresses of the `old` entry, which it replaces.
    """
    if len(text) > MAX_ENTRY_CHARS:
        return "invalid"
    if problem := _objection_to_entry(text, f"{said}\n{old}"):
        return problem
    if len(_letters_only(quote)) < 4 or _letters_only(quote) not in _letters_only(said):
        return "unfounded"
    if not words.topics(text) & words.topics(said) or not _numbers(text) <= _numbers(f"{said} {old}"):
        return "unfounded"
    if _is_denied(text, said):
        return "unfounded"
    if secrets.find_all(text, personal=True) or _PRIVATE.search(fold(f"{text} {quote}")):
        return "sensitive"
    # The model tends to drop the "maybe" and the "this week" from what it quotes.
    around = [text, *(part for part in re.split(r"[.!?]\s|[\n。！？]", said) if _overlaps(part, quote))]
    if any(map(cues.temporary, around)):
        return "temporary"
    return "uncertain" if any(map(cues.uncertain, around)) or cues.is_generic(text) else None


def objection_to_rewording(text: str, *originals: str) -> str | None:
    """Check that numbers, days, paths, code and a "not" all survive, and that none is added."""
    whole = "\n".join(originals)
    if len(text) >= sum(map(len, originals)):
        return "lossy"
    if problem := _objection_to_entry(text, whole):
        return problem
    old, new = pairs.read(whole), pairs.read(text)
    if (old.values, old.negated, _literals(whole)) != (new.values, new.negated, _literals(text)):
        return "lossy"
    if not max(map(_count_denials, originals)) <= _count_denials(text) <= _count_denials(whole):
        return "lossy"
    return "unfounded" if 2 * len(new.subject & old.subject) < max(len(new.subject), 1) else None


def objection_to_skill_text(text: str, source: str, results: str = "") -> str | None:
    """Check a skill's text. It may do what memory may not, if its `source` did.

    A stranger may have written the `results` of tools, so they vouch only for an address.
    """
    if secrets.MASK in text or secrets.find_all(text):
        return "sensitive"
    if has_injection(text) or _threats(text) - _threats(source):
        return "unsafe"
    if any(found[0] not in source for found in _PIPED_TO_SHELL.finditer(text)):
        return "unsafe"
    return "unfounded" if _hosts(text) - _hosts(f"{source}\n{results}") else None


def objection_to_merge(body: str, *originals: str) -> str | None:
    """Check that every path and piece of code survives, and at least half of each original's words."""
    kept = words.topics(body)
    has_words = all(2 * len(found & kept) >= len(found) for found in map(words.topics, originals))
    has_literals = all(literal in body for text in originals for literal in _literals(text))
    flat = " ".join(body.split())
    has_code = all(line in flat for text in originals for line in _code_lines(text))
    return None if body and has_words and has_literals and has_code else "lossy"


def _objection_to_entry(text: str, source: str) -> str | None:
    if not text or has_delimiter_line(text):
        return "invalid"
    if secrets.MASK in text or secrets.find_all(text):
        return "sensitive"
    if _threats(text):
        return "unsafe"
    return "unfounded" if _hosts(text) - _hosts(source) else None


def _is_denied(fact: str, said: str) -> bool:
    """Return whether the fact affirms most of what follows a "not" in one of the user's clauses."""
    stated, clauses = words.topics(fact), re.split(r"[,;。\n]|[.!?](?:\s|$)|\b(?:and|but)\b", fold(said))
    denied = (
        words.topics(clause[found.end() :]) for clause in clauses if (found := cues.DENIAL.search(clause))
    )
    return not _count_denials(fact) and any(2 * len(topics & stated) > len(topics) for topics in denied)


def _count_denials(text: str) -> int:
    return len(cues.DENIAL.findall(fold(text)))


def _code_lines(text: str) -> set[str]:
    lines = (" ".join(line.split()) for _, code in _FENCED.findall(text) for line in code.splitlines())
    return {line for line in lines if not line.startswith("#")}


def _threats(text: str) -> set[str]:
    return {threat.code for threat in threats.scan(text, LATEST)}


def _hosts(text: str) -> set[str]:
    return {host.lower().rstrip(".,;:") for host in _HOST.findall(text)}


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+", fold(text)))


def _literals(text: str) -> set[str]:
    return {found.strip("`") for found in _LITERAL.findall(text)}


def _letters_only(text: str) -> str:
    return re.sub(r"[\W_]+", "", fold(text))


def _overlaps(sentence: str, quote: str) -> bool:
    a, b = _letters_only(sentence), _letters_only(quote)
    return bool(a) and (a in b or b in a)
