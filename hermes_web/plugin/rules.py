"""Refusing a call that matches the patterns of a pinned rule, and counting it.

This stops mistakes, not a hostile agent: it reads a command's words, and runs nothing to learn what they do.
"""

import hashlib
import json
import os
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from . import pins, status
from .events import Call

APPROVED = f"{status.FOLDER}/approved-rules.json"
"""The digests of the patterns that the user approved on this machine. No other pattern is enforced."""
COUNTS = f"{status.FOLDER}/refused"
"""A file for each pin, one byte longer for each refusal, so that several processes need no lock."""
FORMAT = 1
TOOLS = ("terminal", "write_file", "patch")
_QUOTED = 500
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)|(?P<redirect>[\d&]?>[>|&]?)|(?P<separator>[;&|()`\n])"""
    r"""|(?P<word>(?:'[^']*+'|"(?:\\.|[^"\\])*+"|\\.|[^\s;&|()`>])++)""",
    re.DOTALL,
)
_QUOTES = re.compile(r"""'([^']*+)'|"((?:\\.|[^"\\])*+)"|\\([ '"])""", re.DOTALL)
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-? ?['"]?(\w+)['"]?([^\n]*)\n.*?(?:^\s*\1$|\Z)""", re.S | re.M)
# What can stand before the program: a wrapper, a keyword, a variable, or a wrapper's option or number.
_PREFIX = re.compile(
    r"sudo|doas|env|time|timeout|nohup|nice|xargs|exec|if|then|else|do|while|[!{]|\w+=.*|-.*|\d+[smh]?"
)
_SHELLS = ("sh", "bash", "zsh", "dash")
_CHANGE_THEIR_ARGUMENTS = ("rm", "rmdir", "mv", "tee", "touch", "truncate")
_PATCHED_FILE = re.compile(r"^\*\*\* ?(?:Add|Update|Delete|Move) (?:File|to): *(.+)", re.MULTILINE)
_MAX_NESTING = 3


class Pattern(NamedTuple):
    kind: str
    """`command` or `path`."""
    text: str

    def digest(self, pin_id: str) -> str:
        return hashlib.sha256(json.dumps([pin_id, *self]).encode()).hexdigest()[:16]


class _Rule(NamedTuple):
    pin_id: str
    text: str
    patterns: Sequence[Pattern]


def guard(call: Call) -> str | None:
    """Return the reason to refuse the call, if it matches an approved pattern."""
    for rule in _approved_rules(call.home) if call.tool in TOOLS else ():
        if found := first_match(rule.patterns, call.tool, call.arguments, status.working_folder()):
            with status.catching("counting a refusal"):
                (call.home / COUNTS).mkdir(exist_ok=True)
                with (call.home / COUNTS / rule.pin_id).open("ab", buffering=0) as counter:
                    counter.write(b".")
            return (
                f'Refused, and nothing was run or written. The user pinned this rule: "{rule.text[:_QUOTED]}"'
                f' Your call matches its {found.kind} pattern "{found.text}". Do not work around it. If the '
                "rule should not apply here, ask the user to change it in hermes-web."
            )
    return None


def patterns_of(pin: Mapping[str, Any]) -> tuple[Pattern, ...]:
    """Return the patterns in a pin's record. What is not a list of texts counts as none."""
    lists = ((kind, pin.get(f"{kind}s")) for kind in ("command", "path"))
    return tuple(
        Pattern(kind, text)
        for kind, texts in lists
        if isinstance(texts, list)
        for text in texts
        if isinstance(text, str) and text.strip() and text.isprintable()
    )


def first_match(
    patterns: Sequence[Pattern], tool: str, arguments: Mapping[str, Any], folder: Path | None = None
) -> Pattern | None:
    """Return the first pattern that the call matches. Relative paths start from `folder`, if it is known."""
    start = _absolute(str(arguments.get("workdir") or ""), folder.as_posix() if folder else "")
    commands, paths = list[list[str]](), []
    if tool == "terminal":
        for words, redirected in split_commands(str(arguments.get("command") or "")):
            commands += (programs := list(_without_prefixes(words)))
            changed = [*redirected, *(_changed_files(programs[-1]) if programs else ())]
            paths += [_absolute(path, start) for path in changed]
            if words[:1] == ["cd"] and words[1:]:
                start = _absolute(words[1], start)
    elif tool in TOOLS:
        patched = _PATCHED_FILE.findall(str(arguments.get("patch") or ""))
        named = [str(arguments.get("path") or ""), *(path for line in patched for path in line.split(" -> "))]
        paths = [_absolute(path.strip(), start) for path in named if path.strip()]
    for pattern in patterns:
        if pattern.kind == "path" and any(_matches_path(pattern.text, path) for path in paths):
            return pattern
        if pattern.kind == "command" and any(_matches_command(pattern.text, words) for words in commands):
            return pattern
    return None


def split_commands(line: str, depth: int = 0) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the words of each simple command in a shell line, and the files that it redirects to."""
    words, redirected, is_target = list[str](), list[str](), False
    line = _HERE_DOCUMENT.sub(r"\2", line.replace("\\\n", " "))
    for token in _TOKEN.finditer(f"{line}\n"):
        if token["word"]:
            word = _QUOTES.sub(lambda quoted: quoted[1] or quoted[2] or quoted[3] or "", token["word"])
            (redirected if is_target else words).append(word)
        elif token["separator"] and (words or redirected):
            yield words, redirected
            for program, option, script in zip(words, words[1:], words[2:], strict=False):
                is_script = posixpath.basename(program) in _SHELLS and re.fullmatch("-[a-z]*c", option)
                if is_script and depth < _MAX_NESTING:
                    yield from split_commands(script, depth + 1)
            words, redirected = [], []
        is_target = bool(token["redirect"])


def _without_prefixes(words: list[str]) -> Iterator[list[str]]:
    """Yield the command, and then what is left of it after each `sudo`, `NAME=value` and the like."""
    for at, word in enumerate(words[:20]):
        yield words[at:]
        if not _PREFIX.fullmatch(word) and words[max(at - 1, 0) : at] not in (["-u"], ["-g"]):
            return


def _changed_files(words: list[str]) -> list[str]:
    program, files = posixpath.basename(words[0]), [word for word in words[1:] if not word.startswith("-")]
    if program == "sed" and any(word.startswith(("-i", "--in-place")) for word in words):
        return files[1:]
    return files if program in _CHANGE_THEIR_ARGUMENTS else files[-1:] if program == "cp" else []


def _matches_command(pattern: str, words: list[str]) -> bool:
    """Return whether the program is the pattern's first word, and its other words follow in any order."""
    wanted = _pattern_words(pattern)
    return (
        bool(wanted)
        and any(_matches(wanted[0], name) for name in (words[0], posixpath.basename(words[0])))
        and all(any(_matches_argument(part, word) for word in words[1:]) for part in wanted[1:])
    )


@lru_cache(maxsize=256)
def _pattern_words(pattern: str) -> list[str]:
    return next((words for words, _ in split_commands(pattern)), [])


def _matches_argument(part: str, word: str) -> bool:
    if re.fullmatch("-[A-Za-z]+", part) and re.fullmatch("-[A-Za-z]{1,4}", word):
        return set(part) <= set(word)  # -rf is also -fr and -rfv.
    return _matches(part, word)


def _matches_path(pattern: str, path: str) -> bool:
    """Return whether the pattern names the file or a folder above it: at any depth, unless it is absolute."""
    pattern = _absolute(pattern, "").replace("/**/", "/*")
    if sys.platform in ("win32", "darwin"):
        pattern, path = pattern.lower(), path.lower()
    if _is_absolute(pattern):
        return _matches(f"{pattern}/*", f"{path}/")
    return _matches(f"*/{pattern.removeprefix('**/')}/*", f"/{path}/")


def _matches(pattern: str, text: str) -> bool:
    return fnmatchcase(text, pattern.replace("[", "[[]"))


def _is_absolute(path: str) -> bool:
    return bool(re.match("/|[A-Za-z]:/", path))


def _absolute(path: str, start: str) -> str:
    path = os.path.expanduser(re.sub(r"^\$\{?HOME\b\}?", "~", path)).replace("\\", "/")  # noqa: PTH111
    return posixpath.normpath(path if _is_absolute(path) else posixpath.join(start, path))


def _approved_rules(home: Path) -> Iterator[_Rule]:
    """Read the pins afresh, so that unpinning or an undo takes effect at once."""
    try:
        approved = json.loads((home / APPROVED).read_bytes())["digests"]
    except FileNotFoundError:
        return
    for pin_id, digests in approved.items():
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
            pin = json.loads((home / pins.FOLDER / f"{pin_id}.json").read_bytes())
            if pin["format"] == pins.FORMAT:
                patterns = [pattern for pattern in patterns_of(pin) if pattern.digest(pin_id) in digests]
                yield _Rule(pin_id, str(pin["text"]), patterns)
