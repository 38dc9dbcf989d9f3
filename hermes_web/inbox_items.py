"""What the inbox holds, what a source of items provides, and the risks by which items are ranked.

It lies below the packages that have items, so each can define its own `Source`; `inbox.queue.SOURCES` lists
them. Risks are signs to rank by, not verdicts.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

from hermes_web.hermes import steering, threats
from hermes_web.hermes.version import LATEST
from hermes_web.history.allowlist import is_within
from hermes_web.history.combining import Piece
from hermes_web.history.lineage import EntryEvent
from hermes_web.history.log import Change
from hermes_web.history.plan import Plan, Revision
from hermes_web.message import Message, msg, msg_n
from hermes_web.plugin.overflow import UNDECIDED
from hermes_web.text import diff, secret_alarms, secrets
from hermes_web.text.merge import Side
from hermes_web.timeline.differences import Differences
from hermes_web.workspace import Workspace

Verb = Literal["keep", "undo", "approve", "reject"]
"""Each is a command, and has its key on the page."""


@dataclass(frozen=True)
class Risk:
    """A reason why an item deserves a closer look."""

    code: str
    weight: int
    """From 0 to 100, which is for a broken pin. The heaviest risk decides an item's place."""
    label: Message
    detail: Message


@dataclass(frozen=True)
class Decision:
    """What one answer to an item would do. Building it changes nothing."""

    plan: Plan = field(default_factory=Plan)
    reviewed: Sequence[str | Piece] = ()
    """The changes, or parts of them, that leave the inbox with it."""
    finish: Callable[[], object] = lambda: None
    """Called once the plan is applied, and never in a dry run."""
    carry_out: Callable[[], Sequence[str]] | None = None
    """For a decision that no plan expresses. It returns the ids of the changes that it made."""
    expected: Differences | None = None
    """What `carry_out` is to change, for a dry run."""
    unchanged: Message | None = None
    """What to say if no file changes."""
    arriving: Sequence[Revision] = ()
    """What `carry_out` is to write past a limit, so that room can be made for it."""
    undone: Sequence[Piece] = ()
    """What the plan undoes, where that is not just the change that it names."""


class Action(NamedTuple):
    label: Message
    decide: Callable[[], Decision]


class Draft(NamedTuple):
    """One text that can be edited. The key comes back with the user's version."""

    key: str
    label: Message | str
    text: str


class Editor(NamedTuple):
    """The texts of an item that can be edited, and the decision that saves the user's versions."""

    drafts: Callable[[], Sequence[Draft]]
    decide: Callable[[Mapping[str, str]], Decision]


@dataclass(frozen=True)
class Review:
    """The part of an item that takes work to find out."""

    differences: Differences = field(default_factory=lambda: Differences((), (), ()))
    risks: Sequence[Risk] = ()
    obstacle: tuple[str, Message] | None = None
    """The code and the message with which approving would be refused."""


@dataclass(frozen=True)
class Item:
    """One thing that waits for the user's decision."""

    id: str
    kind: str
    summary: Message
    time: datetime
    actions: Mapping[Verb, Action] = field(default_factory=dict)
    examine: Callable[[], Review] = Review
    note: Message | None = None
    change: Change | None = None
    """The change whose origin is shown with the item. For a turn, all that it did, under its last id."""
    editor: Editor | None = None
    page: tuple[str, Sequence[str]] | None = None
    """The URL name and arguments of a page on which the item is settled, if buttons are not enough."""
    approve_past_limit: Callable[[], Decision] | None = None
    """Approves in spite of a full file. The caller then makes the room."""
    pieces: Sequence[Piece] = ()
    """For a turn, its writes, oldest first."""
    undo: Callable[[str, Mapping[str, Side]], Decision] | None = None
    """Undoes the entry with this lineage, or given "" the whole turn, with the choices on conflicts."""

    @cached_property
    def title(self) -> Message:
        """The fact itself, masked and cut short, or the summary if the item is about no entry."""
        if self.kind not in _ABOUT_ENTRIES or not (found := self.review.differences).entries:
            return self.summary
        # The buttons of a turn that set an entry aside are about that entry, so it comes first.
        event = min(found.entries, key=lambda e: (not is_set_aside(e), _TITLE_ORDER.index(e.kind)))
        shown = event.before if self.kind == "pin_broken" and event.before else event.place
        text: Message | str = first_words(shown.text)
        if event.kind == "removed" and self.kind != "pin_broken":
            is_done = self.change is not None
            text = msg("Removed: %(text)s", text=text) if is_done else msg("Remove: %(text)s", text=text)
        if more := len(found.entries) + len(found.files) + len(found.moves) - 1:
            return msg_n("%(text)s (and %(count)s more)", "%(text)s (and %(count)s more)", more, text=text)
        return text if isinstance(text, Message) else Message("%(text)s", {"text": text})

    @property
    def origin_part(self) -> str:
        """The part of `change` that tells its origin, or "" if all of it does."""
        return next((part for piece in self.pieces[-1:] for part in piece.parts), "")

    @property
    def is_one_loss(self) -> bool:
        """Whether it is about one removed entry and nothing else, so that its title says all."""
        found = self.review.differences
        is_one = [event.kind for event in found.entries] == ["removed"] and not (found.files or found.moves)
        return is_one and "undo" in self.actions and not self.note and not self.review.obstacle

    @property
    def has_entries_to_undo(self) -> bool:
        """Whether an entry can be undone apart from the rest."""
        found = self.review.differences
        return self.undo is not None and bool(found.entries) and len(found.entries) + len(found.files) > 1

    @cached_property
    def review(self) -> Review:
        return self.examine()

    @property
    def needs_room(self) -> bool:
        """Whether a full memory file keeps it waiting."""
        if self.approve_past_limit is None or self.kind != "pending":
            return self.approve_past_limit is not None
        return self.review.obstacle is not None and self.review.obstacle[0] == "over_limit"

    @property
    def risks(self) -> list[Risk]:
        return sorted(self.review.risks, key=lambda risk: -risk.weight)


@dataclass(frozen=True)
class Source:
    """One kind of item: which ones wait, and how each is shown and decided."""

    waiting: Callable[[Workspace], Sequence[str]]
    """The ids, newest first, made of letters, digits and hyphens. An open page asks every second."""
    describe: Callable[[Workspace, str], Item]
    settled: Callable[[Workspace, str], Verb | None] = lambda workspace, item_id: None
    """How an item that no longer waits was decided, so that deciding it twice is no error."""
    stands_for: Callable[[Workspace], Collection[str]] = lambda workspace: ()
    """The ids of other items that are about the same event as one of its own. They are not listed."""
    unlisted: Callable[[Workspace], Collection[str]] = lambda workspace: ()
    """Further ids that `describe` takes, such as that of a turn before its latest write."""


_ABOUT_ENTRIES = ("change", "pending", "proposal", "pin_broken", "undecided", "sync_conflict")
_TITLE_ORDER = ("replaced", "added", "removed", "moved")
_TITLE_CHARS = 120
MAX_FILES = 40
MAX_CHARS = 100_000
"""Of each file."""
_SHRINK_CHARS, _SHRINK_SHARE = 200, 0.3
_MANY_SKILLS = 3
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
    msg("This seems to add a secret. Memory and skills are sent to the model provider."),
)
LOST = Risk(
    "lost_text", 50, msg("Lost text"), msg("Some text is gone, and nothing in this change restates it.")
)


def text_risks(found: Differences) -> list[Risk]:
    """Flag a planted instruction, a new secret and lost text."""
    texts = [
        *((e.before.text if e.before else "", e.after.text if e.after else "", False) for e in found.entries),
        *(
            (*file.texts, is_within(file.path, "skills"))
            for file in found.files[:MAX_FILES]
            if file.texts and (file.job or not file.path.endswith(".json"))
        ),
    ]
    texts = [(old[:MAX_CHARS], new[:MAX_CHARS], in_skill) for old, new, in_skill in texts]
    orders = (_planted_order(_lines_only_in(new, old), in_skill) for old, new, in_skill in texts)
    risks = [_injection_risk(order)] if (order := next(filter(None, orders), None)) else []
    if any(_secrets(new, in_skill) - _secrets(old, in_skill) for old, new, in_skill in texts):
        risks.append(_SECRET)
    pairs = [(old, new) for old, new, _ in texts]
    written = _words(" ".join(new for _, new in pairs))
    lines = (_words(line) for old, new in pairs for line in _lines_only_in(old, new).split("\n"))
    if any(2 * len(words & written) < len(words) for words in lines):
        risks.append(LOST)
    return risks


def shrink_risks(sizes: Sequence[tuple[str, int, int]]) -> list[Risk]:
    """Flag the first file that loses much of its text.

    `sizes` are a file's name, and its length before and after.
    """
    for name, before, after in sizes:
        if before - after >= max(_SHRINK_CHARS, before * _SHRINK_SHARE):
            share = (before - after) * 100 // before
            detail = msg("%(file)s loses %(share)s%% of its text.", file=name, share=share)
            return [Risk("shrink", 65, msg("Big shrink"), detail)]
    return []


def bulk_archive_risks(count: int) -> list[Risk]:
    detail = msg_n(
        "%(count)s skill was archived or deleted at about the same time.",
        "%(count)s skills were archived or deleted at about the same time.",
        count,
    )
    return [Risk("bulk_archive", 60, msg("Many skills gone"), detail)] if count >= _MANY_SKILLS else []


def script_risks(paths: Sequence[str]) -> list[Risk]:
    detail = msg(
        "Another machine wrote code that the agent may run here: %(paths)s. Read it, or undo this.",
        paths=", ".join(paths[:5]),
    )
    return [Risk("script", 85, msg("Script"), detail)] if paths else []


def is_set_aside(event: EntryEvent) -> bool:
    """Return whether overflow put the entry where it waits for the user's decision."""
    return event.after is not None and event.after.path == UNDECIDED


def first_words(text: str) -> str:
    """Return the start of a text on one line. It is masked first, since a cut could hide a secret's sign."""
    line = " ".join(secrets.mask(text[:MAX_CHARS]).split())
    return line if len(line) <= _TITLE_CHARS else f"{line[: _TITLE_CHARS - 1].rstrip()}…"


def _planted_order(text: str, in_skill: bool) -> str | None:
    """Quote the first wording that may steer the agent. A skill may tell of such wordings; an entry not."""
    if in_skill:
        text = steering.normalize(text)
        return next((threats.quote(text, *span) for span in steering.find(text, _INJECTIONS)), None)
    found = threats.scan(text, LATEST) if text else []
    return next((threat.excerpt for threat in found if threat.code in _INJECTIONS), None)


def _injection_risk(order: str) -> Risk:
    detail = msg("This reads like an instruction planted for the agent: “%(text)s”", text=order)
    return Risk("injection", 80, msg("Possible injection"), detail)


def _lines_only_in(text: str, other: str) -> str:
    known = set(other.splitlines())
    return "\n".join(line for line in text.splitlines() if line not in known)


def _secrets(text: str, in_skill: bool) -> set[str]:
    return {text[secret.start : secret.end] for secret in secret_alarms.find(text, in_manual=in_skill)}


def _words(text: str) -> set[str]:
    return {token for token in diff.tokens(text.casefold()) if token.isalnum()}
