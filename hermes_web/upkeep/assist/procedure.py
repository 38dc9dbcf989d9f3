"""A procedure, and how it is written as a skill or added to one."""

import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count

from hermes_web.text.fold import fold
from skills import service

# A skill is read by the agent, so it follows the language of the conversation and not that of the pages.
_HEADINGS = {
    False: ("When to use", "Steps", "Pitfalls", "Verification"),
    True: ("何时使用", "步骤", "注意事项", "验证"),
}


@dataclass(frozen=True)
class Procedure:
    name: str
    description: str
    when: str
    steps: Sequence[str]
    pitfalls: Sequence[str]
    verification: str
    is_chinese: bool = False

    def as_skill(self) -> str:
        parts = (self.when, _numbered(self.steps), _bullets(self.pitfalls), self.verification)
        sections = [
            f"## {h}\n\n{text}\n" for h, text in zip(_HEADINGS[self.is_chinese], parts, strict=True) if text
        ]
        return service.from_template(self.name, self.description, "\n".join(sections))

    def as_addition(self, skill: str) -> str:
        """A section with what the skill's text does not say yet, or nothing."""
        known = " ".join(fold(skill).split())
        steps, others = (
            [text for text in texts if " ".join(fold(text).split()) not in known]
            for texts in (self.steps, [*self.pitfalls, self.verification])
        )
        heading = " ".join(self.description.split()).rstrip(".。") or _HEADINGS[self.is_chinese][1]
        parts = list(filter(None, [_numbered(steps), _bullets(others)]))
        return "\n\n".join([f"## {heading}", *parts]) if parts else ""

    def with_free_name(self, taken: Collection[str]) -> "Procedure":
        names = (self.name if number == 1 else f"{self.name}-{number}" for number in count(1))
        return replace(self, name=next(name for name in names if name not in taken))


def name_from(*texts: str) -> str:
    return service.suggest_name(*texts) or "procedure"


def _numbered(steps: Sequence[str]) -> str:
    return "\n".join(_item(f"{number}. ", step) for number, step in enumerate(steps, 1)).rstrip()


def _bullets(texts: Sequence[str]) -> str:
    return "\n".join(_item("- ", text) for text in texts)


def _item(marker: str, text: str) -> str:
    return marker + textwrap.indent(text, " " * len(marker)).lstrip()
