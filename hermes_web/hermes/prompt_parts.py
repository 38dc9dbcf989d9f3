"""Cutting a system prompt into its parts, and reading its index of skills. Checked from Hermes 0.13 on.

The persona, context files and memory are the user's own text, and may imitate any heading. So each boundary
is looked for from the side that Hermes alone writes. Whatever is judged, the sections join up to the prompt.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hermes_web.hermes import prompt

PartName = Literal["soul", "memory", "user", "skills", "context", "other"]

_GAP = "\n\n"
_AFTER_PERSONA = re.compile(
    r"\n\n(?:You run on Hermes Agent \(|If the user asks about configuring, setting up)"
)
_CONTEXT = re.compile(r"(?<=\n\n)# Project Context\n\nThe following project context files[^\n]*\n\n")
_CONTEXT_FILE = re.compile(
    r"(?<=\n)## (\S*(?:AGENTS(?:\.override)?\.md|CLAUDE\.md|HERMES\.md|\.cursorrules|\.mdc))\n\n",
    re.IGNORECASE,
)
_SKILLS_HEADING = re.compile(r"(?<=\n\n)## Skills[^\n]{0,20}\n")
_LIST_START, _LIST_END = "\n<available_skills>\n", "\n</available_skills>"
_AFTER_LIST = re.compile(r"(?:\n\nOnly proceed without[^\n]*)?(?:\n\(Categories marked[^\n]*)?")
_WORKSPACE_FACTS = "\n\nWorkspace (snapshot at session start"
"""After 0.20, what Hermes found out about a code project follows the project's files."""
_FOOTER = "\n\nConversation started:"
# What may stand between memory and the footer, in this order: a provider's block, plugins, the profile.
_ADDITIONS = (
    r"# (?:(?:Holographic|Honcho|Hindsight|ByteRover|Mem0|RetainDB) Memory|OpenViking Knowledge|Supermemory)",
    r"<!-- hermes-plugin-sections:start",
    r"Active Hermes profile: ",
)
_AFTER_MEMORY = re.compile(rf"\n\n(?:{'|'.join(_ADDITIONS)}|# [^\n]{{1,40}} Memory\n)")
_INDEX_ROW = re.compile(r"^(?=    - |  \S[^\n]*:)", re.MULTILINE)
_NAMES_ONLY = " [names only]: "


class Section(NamedTuple):
    part: PartName
    text: str


class _Span(NamedTuple):
    start: int
    end: int
    part: PartName


@dataclass(frozen=True)
class _Category:
    heading_chars: int
    skills: dict[str, int]
    """The characters that each skill takes."""


@dataclass(frozen=True)
class SkillIndex:
    """The skills that a prompt lists, and the room that they take."""

    chars: int
    categories: Sequence[_Category]

    @property
    def skills(self) -> dict[str, int]:
        return {name: chars for category in self.categories for name, chars in category.skills.items()}

    def chars_saved(self, off: Collection[str]) -> int:
        """Return how much shorter the prompt is without these skills.

        A category's heading goes with its last skill, and the instructions with the last skill of all.
        """
        if self.categories and all(name in off for name in self.skills):
            return self.chars + len(_GAP)
        saved = 0
        for category in self.categories:
            gone = [chars for name, chars in category.skills.items() if name in off]
            saved += sum(gone) + (category.heading_chars if len(gone) == len(category.skills) else 0)
        return saved


def split(text: str, soul: str = "") -> list[Section]:
    """Return the prompt's sections in their order. `soul` is the text of SOUL.md, if it is known."""
    start = _persona_end(text, soul.strip())
    footer = text.rfind(_FOOTER, start)
    end = footer if footer >= 0 else len(text)
    memory = _memory_spans(text, start, end)
    end = memory[0].start - len(_GAP) if memory else end
    spans = [_Span(0, start, "soul"), *_skills_and_context(text, start, end, bool(memory)), *memory]
    sections, position = [], 0
    for span in spans:
        sections += [
            Section("other", text[position : span.start]),
            Section(span.part, text[span.start : span.end]),
        ]
        position = span.end
    return [section for section in [*sections, Section("other", text[position:])] if section.text]


def context_files(context: str) -> list[str]:
    """Return the names of the project files in the `context` part."""
    return list(dict.fromkeys(_CONTEXT_FILE.findall(context)))


def skill_index(skills: str) -> SkillIndex:
    """Read the `skills` part. A description may run over several lines."""
    listed = skills.partition(_LIST_START)[2].rpartition(_LIST_END)[0]
    categories: list[_Category] = []
    for row in filter(None, _INDEX_ROW.split(f"{listed}\n" if listed else "")):
        if row.startswith("    - ") and categories:
            categories[-1].skills[row[6:].partition("\n")[0].partition(": ")[0]] = len(row)
        elif _NAMES_ONLY in row:
            names = {name: len(f"{name}, ") for name in row.partition(_NAMES_ONLY)[2].strip().split(", ")}
            categories.append(_Category(len(row) - sum(names.values()), names))
        else:
            categories.append(_Category(len(row), {}))
    return SkillIndex(len(skills), [category for category in categories if category.skills])


def _persona_end(text: str, soul: str) -> int:
    """Return where the persona ends. Hermes's pointer to its own manual always comes next."""
    known = len(soul) if text.startswith(soul + _GAP) else 0
    following = _AFTER_PERSONA.search(text, known)
    return following.start() if following else known


def _memory_spans(text: str, start: int, footer: int) -> list[_Span]:
    """Return the memory blocks, working back from the footer. Of two that end together, the outer is real."""
    blocks = [
        _Span(b.start, b.end, b.store) for b in prompt.blocks(text) if start <= b.start and b.end <= footer
    ]
    may_be_quoted = _CONTEXT.search(text, start)
    ending = [b for b in blocks if b.end == footer or _AFTER_MEMORY.match(text, b.end) or not may_be_quoted]
    if not ending:
        return []
    last = max(ending, key=lambda block: (block.end, -block.start))
    before = [
        b for b in blocks if (b.part, last.part) == ("memory", "user") and b.end + len(_GAP) == last.start
    ]
    return [*before[:1], last]


def _skills_and_context(text: str, start: int, end: int, is_memory_next: bool) -> list[_Span]:
    """Return the index and the context files. The index comes first up to Hermes 0.19, and last after it."""
    context = _CONTEXT.search(text, start, end)
    early = _skills_span(text, start, context.start() if context else end, is_last=False)
    if not context:
        return [early] if early else []
    for addition in () if is_memory_next else reversed(_ADDITIONS):
        found = re.compile(_GAP + addition).finditer(text, context.end(), end)
        end = max((match.start() for match in found), default=end)
    if early:
        return [early, _Span(context.start(), end, "context")]
    late = _skills_span(text, context.end(), end, is_last=True)
    late = late if late and late.end == end else None
    end = late.start - len(_GAP) if late else end
    facts = text.rfind(_WORKSPACE_FACTS, context.end(), end)
    return [_Span(context.start(), facts if facts >= 0 else end, "context"), *filter(None, [late])]


def _skills_span(text: str, start: int, end: int, *, is_last: bool) -> _Span | None:
    opening = (text.rfind if is_last else text.find)(_LIST_START, start, end)
    closing = text.rfind(_LIST_END, opening, end) if opening >= 0 else -1
    headings = list(_SKILLS_HEADING.finditer(text, start, opening + 1)) if closing >= 0 else []
    after = _AFTER_LIST.match(text, closing + len(_LIST_END), end) if headings else None
    return _Span(headings[-1].start(), after.end(), "skills") if after else None
