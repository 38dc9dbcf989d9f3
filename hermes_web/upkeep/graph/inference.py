"""Inferring types, names and links from wording (English and Chinese), skill headers and the history."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from hermes_web.history.lineage import EntryEvent, Place
from hermes_web.history.log import Filter, Log
from hermes_web.text import cues, pairs, secrets, words
from hermes_web.text.fold import fold
from hermes_web.text.pairs import Features, Relation
from hermes_web.upkeep.graph.model import Link, Node, NodeType, name_node
from memory.queries import entry_id
from skills import header, layout, records
from skills.library import Library
from skills.skill import Skill

_DECISION = re.compile(
    r"\b(?:decided|decision|chose|agreed (?:to|on|that)|settled on|opted|went with|switched (?:to|from))\b"
    r"|决定|选定|选用|选择了|敲定|商定|改用|定为"
)
_PREFERENCE = re.compile(
    r"\b(?:prefers?|preference|likes|loves|dislikes|hates|enjoys|favou?rite|would rather)\b"
    r"|喜欢|喜爱|讨厌|习惯|钟意|中意|(?:^|用户|使用者)更?偏[好爱]"
)
_CODE_NAME = r"`?([A-Za-z][A-Za-z0-9]*(?:[-_][A-Za-z0-9]+)+|[A-Z][A-Za-z0-9]+)`?"
_QUOTED = r"[「『“《]([^「『“《」』”》\n]{2,20})[」』”》]"
_PROJECT_WORD = "(?:项目|項目|专案|專案|仓库|倉庫|公众号|公眾號|产品|產品)"
_PROJECTS = (
    rf"\b(?:[Pp]roject|[Rr]epo(?:sitory)?) (?:called |named )?{_CODE_NAME}",
    rf"(?<![\w/.-]){_CODE_NAME} (?:project|repo(?:sitory)?|codebase)\b",
    rf"(?<![\w/.-]){_CODE_NAME} is (?:an?|the|our|my) (?:[\w-]+ ){{0,3}}"
    r"(?:project|service|app|repo|product)\b",
    rf"{_PROJECT_WORD}(?:名?叫做?|是)? ?(?:{_QUOTED}|{_CODE_NAME})",
    rf"(?:{_QUOTED}|(?<![A-Za-z0-9/.-]){_CODE_NAME}) ?{_PROJECT_WORD}",
)
_ROLE = (
    "(?i:wife|husband|partner|son|daughter|mother|father|sister|brother|friend|colleague|coworker|teammate"
    "|manager|boss|client|accountant|assistant|doctor|teacher)"
)
_GIVEN_NAME = r"([A-Z][a-z]+(?: [A-Z][a-z]+)?)\b"
_SURNAME = "[王李张張刘劉陈陳杨楊黄黃赵趙吴吳徐孙孫胡朱何郭林罗羅郑鄭梁谢謝宋唐韩韓冯馮邓鄧曹彭萧蕭蔡潘袁董]"
_PEOPLE = (
    rf"\b{_ROLE}(?:'s name is|,| is| is called| named)? {_GIVEN_NAME}",
    rf"\b{_GIVEN_NAME}(?: is|,) (?:my|our|his|her|their|the user's) {_ROLE}\b",
    r"\b((?:Dr|Mr|Mrs|Ms|Prof)\.? [A-Z][a-z]+)\b",
    rf"(?<![主紧緊纸紙一几幾这這那每])({_SURNAME}(?:老师|老師|经理|經理|医生|醫生|师傅|師傅|先生|女士|教授))",
    rf"(?:同事|朋友|老板|老闆|客户|客戶|助理|室友|会计|會計)是?([小老阿]{_SURNAME})",
    r"(?:妻子|丈夫|老婆|老公|儿子|兒子|女儿|女兒|同事|朋友|老板|老闆)名?叫(?![我你他她])([一-鿿]{2,3})(?![一-鿿])",
)
# Capitalised only because they start a sentence, or stand where a name might.
_NOT_A_NAME = re.compile(
    r"the|this|that|each|every|our|my|his|her|their|user|main|new|old|current|any|one|git|github|gitlab"
    r"|python|rust|go|java|node|django|react|side|open-source|per-\w+|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
)


def guess_type(text: str) -> NodeType:
    folded = fold(text)
    if _DECISION.search(folded):
        return "decision"
    if _PREFERENCE.search(folded):
        return "preference"
    return "rule" if cues.is_vital(text) else "fact"


def find_names(text: str) -> Iterator[Node]:
    """Yield the projects and people that the text introduces as such.

    `NameMatcher` recognises them elsewhere.
    """
    text = secrets.mask(text)
    patterns: dict[NodeType, tuple[str, ...]] = {"project": _PROJECTS, "person": _PEOPLE}
    for node_type, some in patterns.items():
        for found in (found for pattern in some for found in re.finditer(pattern, text)):
            name = next(filter(None, found.groups()))
            if not _NOT_A_NAME.fullmatch(name.lower()):
                yield name_node(name, node_type)


_TOKEN = re.compile(r"[a-z0-9]+(?:[-_.][a-z0-9]+)*")
_CLAUSE_END = re.compile(r"[\n。;!?|]|\. ")
_CONTEXT_CHARS = 60
_NEED_BEFORE_NAME = re.compile(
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


class NameMatcher:
    """Finds every known name in one pass over a text."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._nodes: dict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            if len(node.text) > 1:
                self._nodes[fold(node.text)].append(node)
        phrases = sorted((name for name in self._nodes if not _TOKEN.fullmatch(name)), key=len, reverse=True)
        self._phrases = re.compile("|".join(map(_whole_name_pattern, phrases))) if phrases else None

    def links(self, source: Node, text: str) -> Iterator[Link]:
        folded = fold(text)
        for pattern in filter(None, (_TOKEN, self._phrases)):
            for found in pattern.finditer(folded):
                for node in self._nodes.get(found[0], ()):
                    if node.kind == "name":
                        yield _link_to_name(source, node)
                    elif node.text != source.text and (link := _link_to_skill(source, node, found)):
                        yield link


def _whole_name_pattern(name: str) -> str:
    before = "(?<![a-z0-9])" if name[0].isascii() else ""
    return before + re.escape(name) + ("(?![a-z0-9])" if name[-1].isascii() else "")


def _link_to_name(source: Node, name: Node) -> Link:
    return Link(name.key, "contains" if name.type == "project" else "relates_to", source.key, "mention")


def _link_to_skill(source: Node, skill: Node, found: re.Match[str]) -> Link | None:
    """Tell from the words around a skill's name whether the text needs it, replaces it or just names it."""
    before = _CLAUSE_END.split(found.string[max(found.start() - _CONTEXT_CHARS, 0) : found.start()])[-1]
    after = _CLAUSE_END.split(found.string[found.end() : found.end() + _CONTEXT_CHARS])[0]
    # Skills are called `plan` or `github`, too. Such a word counts only where it is called a skill.
    is_word = found[0].isalpha() and (found[0].isascii() or len(found[0]) < 4)
    if is_word and not (_CALLED_SKILL.match(after) or _SKILL_CALLED.search(before)):
        return None
    if _REPLACES.search(before):
        return Link(source.key, "replaces", skill.key, "mention")
    if (passive := _REPLACED.search(before)) and (passive[0][0].isascii() or _TAKES_OVER.match(after)):
        return Link(skill.key, "replaces", source.key, "mention")
    is_asked_for = _NEED_BEFORE_NAME.search(before) or (source.kind == "memory" and _USE.search(before))
    is_needed = is_asked_for and not _ASIDE.search(before) and "instead" not in after
    return Link(source.key, "depends_on" if is_needed else "relates_to", skill.key, "mention")


_MAX_LINKS_PER_NODE = 3
_MAX_HOLDERS = 8
"""A word in more texts than this says nothing about any two of them. It also keeps the work linear."""
_MIN_SHARED_WEIGHT = 2.0
_DEPENDENCY = re.compile(
    r"(?:(?<!not )(?<!n't )(?<!longer )\b(?:depends? on|rel(?:y|ies) on)"
    r"|(?<![不再])(?:依赖|取决于))([^,.;。\n]+)"
)


def shared_word_links(entries: Mapping[str, Node], skills: Mapping[str, str]) -> Iterator[Link]:
    """Guess links from the words that texts share.

    Both mappings are by key. A skill's name and description are compared only with entries.
    """
    texts = {**skills, **{key: node.text for key, node in entries.items()}}
    topics = {key: _topics(text) for key, text in texts.items()}
    holders = defaultdict(list)
    for key, held in topics.items():
        for word in held:
            holders[word].append(key)
    readings = {key: pairs.read(node.text) for key, node in entries.items()}
    for key, node in entries.items():
        for other, worth in _texts_sharing(key, topics[key], holders)[:_MAX_LINKS_PER_NODE]:
            if other in readings and (link := _link_from_relation(key, other, readings)):
                yield link
            elif worth >= _MIN_SHARED_WEIGHT:
                yield Link(key, "relates_to", other, "wording")
        for need in _DEPENDENCY.findall(fold(node.text)):
            wanted = _topics(need)
            best = _texts_sharing(key, wanted, holders)[:2]
            is_clear = len(best) == 1 or (len(best) == 2 and best[0][1] > best[1][1])
            if is_clear and best[0][1] >= 0.6 * sum(map(words.weight, wanted)):
                yield Link(key, "depends_on", best[0][0], "wording")


def _topics(text: str) -> set[str]:
    return words.topics(text) - _stop_words()


@cache
def _stop_words() -> set[str]:
    return words.topics(" ".join([*words.ENGLISH, *words.CHINESE]))


def _texts_sharing(key: str, topics: set[str], holders: Mapping[str, list[str]]) -> list[tuple[str, float]]:
    """Return the other texts with any of these words, those with most first."""
    shared: dict[str, float] = defaultdict(float)
    for word in sorted(topics):
        held = holders.get(word, [])
        for other in held if len(held) <= _MAX_HOLDERS else ():
            shared[other] += words.weight(word)
    shared.pop(key, None)
    return sorted(shared.items(), key=lambda item: -item[1])


def _link_from_relation(key: str, other: str, readings: Mapping[str, Features]) -> Link | None:
    relation = pairs.compare(readings[key], readings[other])
    if relation is Relation.CHANGED:
        new, old = (key, other) if readings[key].changed else (other, key)
        return Link(new, "replaces", old, "wording")
    if relation:
        return Link(key, "contradicts" if relation.kind == "conflict" else "relates_to", other, "wording")
    return None


def skill_node(skill: Skill) -> Node:
    return Node("skill", skill.path, "skill", skill.name, gone=skill.state == "archived")


def declared_links(library: Library, names: NameMatcher) -> Iterator[Link]:
    """Yield the links that each skill's header, folder and text state."""
    paths = {skill.path: skill for skill in library.live}
    for skill in library.live:
        node = skill_node(skill)
        parsed = header.parse(
            records.read(Path(skill.file)).decode(errors="replace")[: layout.MAX_MAIN_CHARS]
        )
        for name in _related_skill_names(parsed.fields):
            for other in library.named(name):
                yield Link(node.key, "relates_to", skill_node(other).key, "metadata")
        if outer := paths.get(skill.category):
            yield Link(skill_node(outer).key, "contains", node.key, "metadata")
        yield from names.links(node, f"{skill.description}\n{parsed.body}")


def _related_skill_names(fields: Mapping[object, object]) -> list[str]:
    """Read `related_skills` as Hermes does.

    It looks under `metadata.hermes`, then at the top, and takes a list or names between commas.
    """
    metadata = fields.get("metadata")
    own = metadata.get("hermes") if isinstance(metadata, dict) else None
    listed = (own.get("related_skills") if isinstance(own, dict) else None) or fields.get("related_skills")
    if isinstance(listed, str):
        listed = listed.strip("[] ").split(",")
    return (
        [name.strip("\"' ") for name in listed if isinstance(name, str)] if isinstance(listed, list) else []
    )


_RECENT_CHANGES = 5
"""How many of a node's changes are looked at."""


def former_entry(place: Place, lineage: str) -> Node:
    """Return the node of a deleted entry or an earlier wording."""
    node_type = guess_type(place.text)
    return Node("history", entry_id(*place), node_type, place.text, place.path, lineage, gone=True)


def earlier_wording(log: Log, entry: Node) -> Node | None:
    """Return the wording that the entry replaced, if there was one."""
    for event in _recent_events(log, entry):
        if event.before and event.before.text != entry.text:
            return former_entry(event.before, entry.lineage)
    return None


def origin_links(log: Log, node: Node) -> Iterator[Link]:
    """Link a node to the sessions that wrote it, which may since have been deleted."""
    if node.kind == "memory":
        only, part = Filter(lineage=node.lineage), node.lineage
    else:
        only, part = Filter(paths=[layout.in_home(node.id)]), layout.in_home(f"{node.id}/{layout.MAIN}")
    for change_id in log.ids(only, _RECENT_CHANGES):
        if session := log.origin(change_id, part).session_id:
            yield Link(node.key, "came_from", f"session:{session}", "origin")


def _recent_events(log: Log, entry: Node) -> Iterator[EntryEvent]:
    """Yield the entry's events, latest first.

    Whole changes are loaded only as a last resort, since one can hold a whole shelf.
    """
    last = log.last_event(entry.lineage)
    if last and last.before:
        yield last
        first = log.first_event(entry.lineage)
        if first and first.place.text != entry.text:
            changes = log.changes(Filter(lineage=entry.lineage), _RECENT_CHANGES)
            yield from (e for change in changes for e in change.events if e.lineage == entry.lineage)
