"""Questions about skills: filtering the list, and everything that is wrong with one, down to its content."""

import hashlib
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from hermes_web.errors import Refusal
from hermes_web.hermes import threats, version
from hermes_web.hermes.version import LATEST
from hermes_web.history.allowlist import is_within
from hermes_web.history.formats import as_text
from hermes_web.message import msg
from hermes_web.text import secrets
from hermes_web.text.encoding import BOM, unix_newlines
from hermes_web.workspace import Workspace
from skills import files, header, layout
from skills.format import as_draft
from skills.header import Problem
from skills.skill import ORIGINS, STATES, Skill

ORDERS: dict[str, Callable[[Skill], Any]] = {
    "category": lambda skill: (skill.category.casefold(), skill.name.casefold()),
    "name": lambda skill: skill.name.casefold(),
    "uses": lambda skill: (-skill.usage.uses, -skill.usage.views),
    "recent": lambda skill: -skill.usage.last_used.timestamp() if skill.usage.last_used else 0,
    "size": lambda skill: -skill.summary.chars,
    "state": lambda skill: list(STATES).index(skill.state),
    "origin": lambda skill: list(ORIGINS).index(skill.origin),
}
VIEWS: dict[str, Callable[[Skill], bool]] = {
    "problems": lambda skill: skill.needs_attention,
    "pinned": lambda skill: skill.usage.pinned,
    "unused": lambda skill: not (skill.usage.uses or skill.usage.views),
}
STATE_FILTERS = ("all", *STATES, *VIEWS)
_LEVELS = ("error", "warning", "info")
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
_MAX_CACHED = 20_000
_clean_digests: set[bytes] = set()


def select(
    skills: Iterable[Skill], state: str = "", origin: str = "", category: str = "", order: str = "category"
) -> list[Skill]:
    """Filter and sort skills. `state` may also be one of `VIEWS`, or `all`.

    Archived skills come only when asked for.
    """

    def fits(skill: Skill) -> bool:
        if skill.state == "archived" and state not in ("archived", "all"):
            return False
        in_state = VIEWS[state](skill) if state in VIEWS else state in ("", "all", skill.state)
        return (
            in_state
            and origin in ("", skill.origin)
            and (not category or is_within(skill.category, category))
        )

    return sorted(filter(fits, skills), key=ORDERS.get(order, ORDERS["category"]))


def own_first(skills: Iterable[Skill]) -> list[Skill]:
    """Put the user's and the agent's skills first and bundled ones last. Otherwise keep the order."""
    return sorted(
        skills, key=lambda skill: (skill.origin == "bundled", skill.origin not in ("yours", "agent"))
    )


def problems(workspace: Workspace, skill: Skill) -> list[Problem]:
    """Return the list's problems, and those that take reading every file to find, worst first."""
    found = list(skill.problems)
    with suppress(Refusal):
        listing = files.listing(skill)
        paths = [file.path for file in listing]
        found += [problem for file in listing for problem in too_large(file.path, file.size)]
        for path, held in files.read_all(workspace, skill, layout.MAX_SUPPORT_BYTES).items():
            found += check_content(path, as_text(held.data) or "", paths)
    return _worst_first(found)


def draft_problems(workspace: Workspace, skill: Skill, file: str, text: str) -> list[Problem]:
    """Return what is wrong with an unsaved text. The errors are exactly what would block the save."""
    found = check_content(file, text, [held.path for held in files.listing(skill)])
    if file == skill.main == layout.MAIN:
        checked = header.validate(text, skill.folder_name, version.detect(workspace.home))
        found += as_draft(checked, text, files.read(workspace, skill, file))
    return _worst_first(found)


def check_content(file: str, text: str, files: Collection[str]) -> list[Problem]:
    """Return the secrets, injection-like text and broken links in a file.

    `files` are the paths that the skill holds. Clean results are cached, since the doctor asks about every
    file and most are unchanged.
    """
    key = hashlib.sha256("\0".join([file, *files, "", text]).encode(errors="surrogatepass")).digest()
    if key in _clean_digests:
        return []
    problems = _content_problems(file, text, files)
    if not problems and len(_clean_digests) < _MAX_CACHED:
        _clean_digests.add(key)
    return problems


def _worst_first(found: Iterable[Problem]) -> list[Problem]:
    return sorted(found, key=lambda p: (_LEVELS.index(p.level), p.file != layout.MAIN, p.file, p.line or 0))


def _content_problems(file: str, text: str, files: Collection[str]) -> list[Problem]:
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
        problems.append(Problem("warning", "secret", message, _line_number(text, secret.start), file))
    return problems


def too_large(file: str, size: int) -> list[Problem]:
    """Return a note if a support file is too large for the agent to rewrite."""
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
            yield Problem("warning", "injection", message, _line_number(text, at) if at >= 0 else None, file)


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
            yield Problem("warning", "broken_link", message, _line_number(prose, link.start()), file)


def _line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
