"""Finding the command that was meant, when the one typed does not exist. It is named, and never run."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import IO, Any

import click
from rapidfuzz.distance import OSA

from hermes_web.cli import output
from hermes_web.cli.commands import COMMANDS, subcommands
from hermes_web.cli.language import sentences, tr
from hermes_web.errors import Refusal
from hermes_web.message import msg, program

# What Hermes, git or a tutorial calls a job that has another name here. A phrase beats its first word.
_OTHER_NAMES = {
    "dashboard": "serve",
    "desktop": "serve",
    "gui": "serve",
    "ui": "serve",
    "web": "serve",
    "open": "serve",
    "start": "serve",
    "run": "serve",
    "help": "--help",
    "version": "--version",
    "status": "doctor",
    "health": "doctor",
    "check": "doctor",
    "config": "settings",
    "conversation": "sessions",
    "chats": "sessions",
    "user": "memory list --store user",
    "curator": "skills curate",
    "curator status": "skills forecast",
    "curator list-archived": "skills list --state archived",
    "curator pin": "skills pin",
    "curator unpin": "skills unpin",
    "curator archive": "skills archive",
    "curator restore": "skills restore",
    "curator rollback": "skills rollback",
    "insights": "report",
    "journey": "history list",
    "learning": "history list",
    "log": "history list",
    "diff": "history compare",
    "undo": "history revert",
    "import": "backup restore",
    "prompt-size": "prompt",
    "memory-graph": "graph show",
    "memory status": "memory list, provider status",
    "memory stats": "memory list",
    "memory setup": "provider setup",
    "memory off": "provider off",
    "memory shelves": "memory shelf",
    "memory provider": "provider",
    "memory search": "search",
    "memory find": "search",
    "memory history": "history list",
    "memory log": "history list",
    "memory undo": "history revert",
    "memory restore": "memory bring-back, history restore",
    "memory check": "doctor --check memory",
    "memory doctor": "doctor --check memory",
    "memory export": "snapshot, backup create",
    "memory backup": "backup create",
    "memory reset": "memory remove, forget",
    "memory clear": "memory remove, forget",
    "skills search": "skills match, skills list --query",
    "skills install": "skills import",
    "skills edit": "skills put",
    "skills audit": "skills check",
    "skills diff": "skills original",
    "skills reset": "skills original --reset",
    "sessions stats": "sessions list",
    "sessions optimize": "sessions prune --shrink",
    "sync now": "sync",
    "sync push": "sync",
    "sync pull": "sync",
    "model set": "endpoint set",
}
# Words for one act, and our names for it. The first of those that the group has is offered.
_SYNONYMS = {
    "ls browse status": "list status get scan",
    "list": "status get scan show",
    "show view inspect read cat info get": "show get list status",
    "remove delete rm del uninstall": "remove delete uninstall unset",
    "add new create write save": "add new create",
    "edit update": "replace set",
    "rename mv": "move",
    "find query grep": "search",
    "undo rollback revert": "revert undo",
    "on enable install setup init": "on install setup download",
    "off disable stop": "off disable uninstall",
    "diff": "compare",
    "clean cleanup": "prune",
    "accept": "approve",
}
# Jobs that only Hermes does, checked against 0.19. "" is the top level.
_ONLY_IN_HERMES = {
    "": "acp auth bundles chat checkpoints claw cron debug dump fallback gateway hooks kanban login "
    "logout logs pairing proxy security send setup slack tools uninstall update webhook whatsapp",
    "memory": "reset",
    "skills": "browse config install publish tap update",
    "sessions": "archive rename repair stats",
    "profiles": "alias create delete export import rename use",
}
_MOST_OFFERED = 3


class _WrongUsage(Refusal):
    code = "usage"


class NoSuchCommand(click.UsageError):
    """A usage error that names the whole command that was probably meant."""

    def __init__(self, group: str, arguments: Sequence[str], context: click.Context) -> None:
        self._as_json = "--json" in arguments
        words = list(takewhile(lambda word: not word.startswith("-"), arguments)) or [arguments[0]]
        self._meant = [f"{program()} {found}" for found in suggest(group, words)]
        self._in_hermes = _in_hermes(group, words)
        # Only the unknown word is repeated: what follows it may be a secret.
        self._problem = msg("No such command: %(name)s.", name=f"{group} {words[0]}".strip())
        lines = [sentences(self._problem, tr("Did you mean:") if self._meant else "")]
        lines += [f"  {command}" for command in self._meant]
        if self._in_hermes:
            lines.append(tr("Hermes itself has this command: %(command)s", command=self._in_hermes))
        super().__init__(output.plain(output.masked("\n".join(lines))), context)

    def show(self, file: IO[Any] | None = None) -> None:
        if self._as_json:
            meant = [*self._meant, *filter(None, [self._in_hermes])]
            output.print_json(_WrongUsage(self._problem, suggestions=meant).as_json())
        super().show(file)


def suggest(group: str, typed: Sequence[str]) -> list[str]:
    """Return the likeliest commands for words typed after `group`, without the program's name."""
    words = [word.replace("_", "-") for word in " ".join(typed).lower().split()[:3]]
    return list(dict.fromkeys(next(filter(None, _guesses(group, words)), []) if words else []))[
        :_MOST_OFFERED
    ]


def _guesses(group: str, words: Sequence[str]) -> Iterator[list[str]]:
    """Yield what each way of reading the words gives, the surest way first."""
    word, rest, names = words[0], words[1:], subcommands(group)

    def below(found: Sequence[str]) -> list[str]:
        return [whole for name in found for whole in _completed(f"{group} {name}".strip(), rest)]

    yield below([name for name in names if name == word])
    yield below([name for name in names if _singular(name) == _singular(word)])
    yield [whole for name in _other_names(group, words) for whole in _completed(name, rest)]
    if rest and not group:  # The verb came first, as in `list skills`.
        for name in names:
            if _singular(name) == _singular(rest[0]) and subcommands(name):
                yield suggest(name, [word])
    ours = " ".join(found for synonyms, found in _SYNONYMS.items() if word in synonyms.split())
    yield below([name for name in ours.split() if name in names][:1])
    is_hermes = word in _ONLY_IN_HERMES.get(group, "").split()
    if not (group and is_hermes):
        yield [whole for name in _elsewhere(group, word) for whole in _completed(name, rest)]
    if is_hermes:
        return
    if "-" in word and _singular(word.partition("-")[0]) in map(_singular, names):  # As in `memory-list`.
        yield suggest(group, [*filter(None, word.split("-", 1)), *rest])
    yield below(_closest(word, names))
    yield below(
        [name for name in names if len(word) > 2 and (name.startswith(word) or word.startswith(name))]
    )
    others = [phrase.split()[-1] for phrase in _OTHER_NAMES if phrase.rpartition(" ")[0] == group]
    yield [whole for other in _closest(word, others) for whole in suggest(group, [other, *rest])]


def _completed(command: str, rest: Sequence[str]) -> list[str]:
    """Return the command, or for a group the commands in it that the remaining words mean."""
    return (suggest(command, rest) if rest and subcommands(command) else []) or [command]


def _other_names(group: str, words: Sequence[str]) -> list[str]:
    phrases = (" ".join([*group.split(), *words[:count]]) for count in (2, 1))
    for phrase in phrases:
        if found := _OTHER_NAMES.get(phrase) or _OTHER_NAMES.get(_singular(phrase)):
            return found.split(", ")
    return []


def _in_hermes(group: str, words: Sequence[str]) -> str:
    """Return the command of Hermes's own that was typed here by mistake, or ""."""
    if not group and len(words) > 1:
        named = (name for name in _ONLY_IN_HERMES if _singular(name) == _singular(words[0]))
        if group := next(named, ""):
            words = words[1:]
    if words[0] not in _ONLY_IN_HERMES.get(group, "").split():
        return ""
    return " ".join(["hermes", *group.replace("profiles", "profile").split(), words[0]])


def _closest(word: str, names: Sequence[str]) -> list[str]:
    """Return the names that are the fewest slips of the finger away: one, or two in a long word."""
    slips = {name: min(OSA.distance(word, form) for form in (name, _singular(name))) for name in names}
    fewest = min([*slips.values(), 1 if len(word) < 6 else 2])
    return [name for name in names if slips[name] == fewest]


def _elsewhere(group: str, word: str) -> list[str]:
    """Return the commands of this name in other groups. A name that many have tells nothing in a group."""
    found = [name for name in COMMANDS if name.split()[-1] == word]
    if nearest := [name for name in found if name.startswith(f"{group} ") or name == word]:
        return nearest
    if group and len(found) > _MOST_OFFERED:
        return []
    everyday = ("memory", "skills", "sessions")
    return sorted(found, key=lambda name: (name.count(" "), name.split()[0] not in everyday))


def _singular(word: str) -> str:
    return re.sub("ies$", "y", word).removesuffix("s")
