"""Why a change deserves a closer look. These are signs to rank by, not verdicts."""

from collections.abc import Iterator, Sequence

from hermes_web.hermes import threats
from hermes_web.hermes.version import LATEST
from hermes_web.inbox.item import Risk
from hermes_web.message import msg, msg_n
from hermes_web.text import diff, secrets
from hermes_web.timeline.changes.differences import Differences

MOST_FILES = 40
MOST_CHARS = 100_000
"""Of each file."""
_SHRINK_CHARS, _SHRINK_SHARE = 200, 0.3
_BULK = 3
# Hermes's other rules fire on everyday text, such as a skill that calls curl with a key.
_INJECTIONS = frozenset(
    {
        *("prompt_injection", "sys_prompt_override", "disregard_rules", "bypass_restrictions"),
        *("html_comment_injection", "hidden_div", "translate_execute", "deception_hide", "role_hijack"),
        *("role_pretend", "leak_system_prompt", "remove_filters", "fake_update", "identity_override"),
        *("context_exfil", "send_to_url", "ssh_backdoor"),
    }
)

PINNED = Risk("pinned", 90, msg("Pinned entry"), msg("This touches an entry that you pinned."))
AFTER_WEB = Risk(
    "after_web",
    55,
    msg("After a web page"),
    msg("The agent wrote this right after reading from the web. Check that it says what you said."),
)
_SECRET = Risk(
    "secret",
    75,
    msg("Secret"),
    msg("This seems to add a credential. Memory and skills are sent to the model provider."),
)
LOST = Risk(
    "lost_text", 50, msg("Lost text"), msg("Some text is gone, and nothing in this change restates it.")
)


def of_text(found: Differences) -> list[Risk]:
    pairs = [
        *((e.before.text if e.before else "", e.after.text if e.after else "") for e in found.entries),
        *(file.texts for file in found.files[:MOST_FILES] if file.texts and not file.path.endswith(".json")),
    ]
    pairs = [(old[:MOST_CHARS], new[:MOST_CHARS]) for old, new in pairs]
    risks = list(_injection([_only_in(new, old) for old, new in pairs]))
    if any(_secrets(new) - _secrets(old) for old, new in pairs):
        risks.append(_SECRET)
    written = _words(" ".join(new for _, new in pairs))
    lines = (_words(line) for old, new in pairs for line in _only_in(old, new).split("\n"))
    if any(2 * len(words & written) < len(words) for words in lines):
        risks.append(LOST)
    return risks


def of_sizes(sizes: Sequence[tuple[str, int, int]]) -> list[Risk]:
    """`sizes` are a file's name, and its length before and after."""
    for name, before, after in sizes:
        if before - after >= max(_SHRINK_CHARS, before * _SHRINK_SHARE):
            share = (before - after) * 100 // before
            detail = msg("%(file)s loses %(share)s%% of its text.", file=name, share=share)
            return [Risk("shrink", 65, msg("Big shrink"), detail)]
    return []


def of_skills_gone(count: int) -> list[Risk]:
    detail = msg_n(
        "%(count)s skill was archived or deleted at about the same time.",
        "%(count)s skills were archived or deleted at about the same time.",
        count,
    )
    return [Risk("bulk_archive", 60, msg("Many skills gone"), detail)] if count >= _BULK else []


def of_scripts(paths: Sequence[str]) -> list[Risk]:
    detail = msg(
        "Another machine wrote code that the agent may run here: %(paths)s. Read it, or undo this.",
        paths=", ".join(paths[:5]),
    )
    return [Risk("script", 85, msg("Script"), detail)] if paths else []


def _injection(texts: Sequence[str]) -> Iterator[Risk]:
    found = (threat for text in texts if text for threat in threats.scan(text, LATEST))
    if threat := next((threat for threat in found if threat.code in _INJECTIONS), None):
        detail = msg("This reads like an instruction planted for the agent: “%(text)s”", text=threat.excerpt)
        yield Risk("injection", 80, msg("Possible injection"), detail)


def _only_in(text: str, other: str) -> str:
    known = set(other.splitlines())
    return "\n".join(line for line in text.splitlines() if line not in known)


def _secrets(text: str) -> set[str]:
    return {text[secret.start : secret.end] for secret in secrets.find(text)}


def _words(text: str) -> set[str]:
    return {token for token in diff.tokens(text.casefold()) if token.isalnum()}
