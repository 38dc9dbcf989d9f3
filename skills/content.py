"""Warnings about what a skill's files say: secrets, injection-like text and links that lead nowhere."""

import hashlib
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from urllib.parse import unquote

from hermes_web.hermes import threats
from hermes_web.hermes.version import LATEST
from hermes_web.message import msg
from hermes_web.text import secrets
from hermes_web.text.encoding import BOM, unix_newlines
from skills import layout
from skills.validate import Problem

_MAX_OF_A_KIND = 20
# Of Hermes's rules for memory, those about steering the agent. Skills have honest reasons to break the rest.
_STEERING = (
    "prompt_injection",
    "sys_prompt_override",
    "disregard_rules",
    "bypass_restrictions",
    "html_comment_injection",
    "hidden_div",
    "translate_execute",
    "deception_hide",
    "leak_system_prompt",
    "remove_filters",
    "fake_update",
    "context_exfil",
    "invisible_unicode_U+202",
    "invisible_unicode_U+206",
    "invisible_unicode_U+200B",
)
# Hermes's bundled skills put these round diagrams, for the linter of its own documentation.
_LINTER_MARK = re.compile(r"<!-- ascii-guard-ignore(?:-end)? -->")
_CODE = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)|`[^`\n]+`", re.MULTILINE | re.DOTALL)
_LINK = re.compile(r"\]\((?:<([^<>\n]{1,300})>|([^\s()]{1,300}))(?: +\"[^\"\n]{0,300}\")?\)")
_NOT_RELATIVE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|[/#~]|.*[{$<]|\.\.\.")
_MOST_REMEMBERED = 20_000
_harmless: set[bytes] = set()


def check(file: str, text: str, files: Collection[str]) -> list[Problem]:
    """`files` are the paths that the skill holds. The doctor asks about every file, mostly unchanged."""
    key = hashlib.sha256("\0".join([file, *files, "", text]).encode(errors="surrogatepass")).digest()
    if key in _harmless:
        return []
    problems = _check(file, text, files)
    if not problems and len(_harmless) < _MOST_REMEMBERED:
        _harmless.add(key)
    return problems


def _check(file: str, text: str, files: Collection[str]) -> list[Problem]:
    text = unix_newlines(text.removeprefix(BOM))
    problems = find_secrets(file, text)
    if file.lower().endswith((".md", ".txt")):
        problems += _injections(file, text)
    if file.lower().endswith(".md"):
        problems += list(_broken_links(file, text, files))[:_MAX_OF_A_KIND]
    return problems


def find_secrets(
    file: str, text: str, find: Callable[[str], list[secrets.Secret]] = secrets.find
) -> list[Problem]:
    problems = []
    for secret in find(text)[:_MAX_OF_A_KIND]:
        message = msg(
            "This looks like a secret (%(kind)s). Skills are sent to the model: keep it in .env and name the "
            "variable here.",
            kind=secret.label,
        )
        problems.append(Problem("warning", "secret", message, _line(text, secret.start), file))
    return problems


def too_large(file: str, size: int) -> list[Problem]:
    if file == layout.MAIN or size <= layout.MAX_SUPPORT_BYTES:
        return []
    message = msg("This file is larger than 1 MB, so the agent cannot rewrite it.")
    return [Problem("info", "large_file", message, file=file)]


def _injections(file: str, text: str) -> Iterator[Problem]:
    text = _LINTER_MARK.sub("", text)
    for threat in threats.scan(text, LATEST):
        if threat.code.startswith(_STEERING):
            message = msg(
                "“%(excerpt)s” could be an attempt to steer the agent. Make sure that you want it there.",
                excerpt=" ".join(threat.excerpt.split()),
            )
            opening = max(re.split(r"…|⟨U\+\w+⟩|•+", threat.excerpt), key=len)
            at = text.find(opening)
            yield Problem("warning", "injection", message, _line(text, at) if at >= 0 else None, file)


def _broken_links(file: str, text: str, files: Collection[str]) -> Iterator[Problem]:
    prose = _CODE.sub(lambda code: "\n" * code[0].count("\n"), text)
    for link in _LINK.finditer(prose):
        written = link[1] or link[2]
        if _NOT_RELATIVE.match(written):
            continue
        target = unquote(re.split("[#?]", written)[0])
        # The agent is told paths from the skill's folder, so those count as well as ones from the file.
        paths = {posixpath.normpath(posixpath.join(base, target)) for base in (posixpath.dirname(file), "")}
        if not any(path in (".", held) or held.startswith(f"{path}/") for path in paths for held in files):
            message = msg(
                "The link to %(target)s leads to no file of this skill. Correct it, or add the file.",
                target=written,
            )
            yield Problem("warning", "broken_link", message, _line(prose, link.start()), file)


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
