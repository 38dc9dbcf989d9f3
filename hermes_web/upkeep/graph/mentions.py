"""Links from one text naming a skill, a project or a person."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from hermes_web.text.fold import fold
from hermes_web.upkeep.graph.model import Link, Node

_TOKEN = re.compile(r"[a-z0-9]+(?:[-_.][a-z0-9]+)*")
_CLAUSE_END = re.compile(r"[\n。;!?|]|\. ")
_REACH = 60
_NEEDS = re.compile(
    r"\b(?:depends? on|rel(?:y|ies) on|builds? on|requires?|needs?|prerequisites?|load|run|follow|uses|using"
    r"|with the|via|through)\b[^,]{0,24}$|(?:依赖|需要|先|调用|按照?|运行|执行|加载|通过)[^,]{0,8}$"
)
# In an entry this is a standing order. In a skill it mostly points to a better skill for another job.
_USE = re.compile(r"\buse\b[^,]{0,24}$|用[^,]{0,8}$")
# Sending the reader elsewhere for another job is not a need.
_ASIDE = re.compile(
    r"\b(?:not|never|don't|instead|see|if|unless|prefer|for)\b|不要|不用|别|勿|参见|如果|改用"
)
_REPLACES = re.compile(r"(?:\b(?:replaces|supersedes)(?: the)?(?: old)?|(?:取代|替代|代替)了?(?:旧的)?)\W*$")
_REPLACED = re.compile(r"\b(?:replaced|superseded) by(?: the)?\W*$|已?[被由]\W*$")
_TAKES_OVER = re.compile(r"\W*(?:技能)?(?:取代|替代|代替)")
_CALLED_SKILL = re.compile(r"[`*\"'」”]* ?(?:skill\b|技能)")
_SKILL_CALLED = re.compile(r"(?:\bskill|技能) ?[`*\"'「“]+$|技能 ?$|skill_view\((?:name=)?[\"']$")


class Names:
    """Finds every known name in one pass over a text."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._nodes: dict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            if len(node.text) > 1:
                self._nodes[fold(node.text)].append(node)
        phrases = sorted((name for name in self._nodes if not _TOKEN.fullmatch(name)), key=len, reverse=True)
        self._phrases = re.compile("|".join(map(_bounded, phrases))) if phrases else None

    def links(self, source: Node, text: str) -> Iterator[Link]:
        folded = fold(text)
        for pattern in filter(None, (_TOKEN, self._phrases)):
            for found in pattern.finditer(folded):
                for node in self._nodes.get(found[0], ()):
                    if node.kind == "name":
                        yield _with_name(source, node)
                    elif node.text != source.text and (link := _with_skill(source, node, found)):
                        yield link


def _bounded(name: str) -> str:
    before = "(?<![a-z0-9])" if name[0].isascii() else ""
    return before + re.escape(name) + ("(?![a-z0-9])" if name[-1].isascii() else "")


def _with_name(source: Node, name: Node) -> Link:
    return Link(name.key, "contains" if name.type == "project" else "relates_to", source.key, "mention")


def _with_skill(source: Node, skill: Node, found: re.Match[str]) -> Link | None:
    before = _CLAUSE_END.split(found.string[max(found.start() - _REACH, 0) : found.start()])[-1]
    after = _CLAUSE_END.split(found.string[found.end() : found.end() + _REACH])[0]
    # Skills are called `plan` or `github`, too. Such a word counts only where it is called a skill.
    is_word = found[0].isalpha() and (found[0].isascii() or len(found[0]) < 4)
    if is_word and not (_CALLED_SKILL.match(after) or _SKILL_CALLED.search(before)):
        return None
    if _REPLACES.search(before):
        return Link(source.key, "replaces", skill.key, "mention")
    if (passive := _REPLACED.search(before)) and (passive[0][0].isascii() or _TAKES_OVER.match(after)):
        return Link(skill.key, "replaces", source.key, "mention")
    is_asked_for = _NEEDS.search(before) or (source.kind == "memory" and _USE.search(before))
    is_needed = is_asked_for and not _ASIDE.search(before) and "instead" not in after
    return Link(source.key, "depends_on" if is_needed else "relates_to", skill.key, "mention")
