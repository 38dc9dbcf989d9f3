"""What a text says about its own type, and which projects and people it names, in English and Chinese."""

import re
from collections.abc import Iterator

from hermes_web.text import cues, secrets
from hermes_web.text.fold import fold
from hermes_web.upkeep.graph.model import Node, NodeType, named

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
_VENTURE = "(?:项目|項目|专案|專案|仓库|倉庫|公众号|公眾號|产品|產品)"
_PROJECTS = (
    rf"\b(?:[Pp]roject|[Rr]epo(?:sitory)?) (?:called |named )?{_CODE_NAME}",
    rf"(?<![\w/.-]){_CODE_NAME} (?:project|repo(?:sitory)?|codebase)\b",
    rf"(?<![\w/.-]){_CODE_NAME} is (?:an?|the|our|my) (?:[\w-]+ ){{0,3}}"
    r"(?:project|service|app|repo|product)\b",
    rf"{_VENTURE}(?:名?叫做?|是)? ?(?:{_QUOTED}|{_CODE_NAME})",
    rf"(?:{_QUOTED}|(?<![A-Za-z0-9/.-]){_CODE_NAME}) ?{_VENTURE}",
)
_ROLE = (
    "(?i:wife|husband|partner|son|daughter|mother|father|sister|brother|friend|colleague|coworker|teammate"
    "|manager|boss|client|accountant|assistant|doctor|teacher)"
)
_GIVEN = r"([A-Z][a-z]+(?: [A-Z][a-z]+)?)\b"
_SURNAME = "[王李张張刘劉陈陳杨楊黄黃赵趙吴吳徐孙孫胡朱何郭林罗羅郑鄭梁谢謝宋唐韩韓冯馮邓鄧曹彭萧蕭蔡潘袁董]"
_PEOPLE = (
    rf"\b{_ROLE}(?:'s name is|,| is| is called| named)? {_GIVEN}",
    rf"\b{_GIVEN}(?: is|,) (?:my|our|his|her|their|the user's) {_ROLE}\b",
    r"\b((?:Dr|Mr|Mrs|Ms|Prof)\.? [A-Z][a-z]+)\b",
    rf"(?<![主紧緊纸紙一几幾这這那每])({_SURNAME}(?:老师|老師|经理|經理|医生|醫生|师傅|師傅|先生|女士|教授))",
    rf"(?:同事|朋友|老板|老闆|客户|客戶|助理|室友|会计|會計)是?([小老阿]{_SURNAME})",
    r"(?:妻子|丈夫|老婆|老公|儿子|兒子|女儿|女兒|同事|朋友|老板|老闆)名?叫(?![我你他她])([一-鿿]{2,3})(?![一-鿿])",
)
# Capitalised only because they start a sentence, or stand where a name might.
_NO_NAME = re.compile(
    r"the|this|that|each|every|our|my|his|her|their|user|main|new|old|current|any|one|git|github|gitlab"
    r"|python|rust|go|java|node|django|react|side|open-source|per-\w+|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
)


def type_of(text: str) -> NodeType:
    folded = fold(text)
    if _DECISION.search(folded):
        return "decision"
    if _PREFERENCE.search(folded):
        return "preference"
    return "rule" if cues.is_vital(text) else "fact"


def names(text: str) -> Iterator[Node]:
    """Only where the text says what the name stands for. Elsewhere, a known name is simply recognised."""
    text = secrets.mask(text)
    patterns: dict[NodeType, tuple[str, ...]] = {"project": _PROJECTS, "person": _PEOPLE}
    for node_type, some in patterns.items():
        for found in (found for pattern in some for found in re.finditer(pattern, text)):
            name = next(filter(None, found.groups()))
            if not _NO_NAME.fullmatch(name.lower()):
                yield named(name, node_type)
