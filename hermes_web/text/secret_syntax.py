"""The form of a rule for finding secrets, and the pieces of pattern that many rules share.

Chinese sets values right beside its words, so the edges here are those of ASCII words, never `\\b`.
A pattern either has a bounded length or consumes the run that it reads, which keeps a search linear.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from hermes_web.text import secret_checks as checks


@dataclass(frozen=True)
class Rule:
    """`pattern` has a group `value`. It is tried at each lower-case cue, or with no cues everywhere."""

    kind: str
    cues: tuple[str, ...]
    pattern: str
    accept: Callable[[re.Match[str]], bool] = checks.anything
    reach: int = 0
    """How far before its cue a match may start, for a value that comes first."""


# In the JSON of tool calls, a newline or a Chinese character before a key ends in a letter or digit.
START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-f]{4}))"
END = r"(?![A-Za-z0-9])"
NUMBER_END = r"(?![A-Za-z\d_]|[.]\d)"

_CLOSE = r"""[\\"'`*\]]{0,4}"""
_SPACE = r"[ \t\u3000]{0,20}+"
_WHOSE = r"(?: (?:for|of|to|on|at|in)(?: [\w.@'’-]{1,30}){1,4}?| ?[(（][^()（）\n]{1,30}[)）])?"
_VERB = r" (?:(?:is |was )?(?:set|changed|reset) to|is (?:now|still|currently)|will be|is|was)[ :]"
_CHINESE_ADVERB = (
    r"(?:我|已经|已經|已|现在|現在|目前|默认|預設|统一|統一|一直|应该|應該|暂时|[都也就还還]){0,3}"
)
_CHINESE_VERB = (
    rf"{_CHINESE_ADVERB}(?:是|为|為|(?:[修更]?改|设置?|設[定置]?|重置|换|換)(?:[为為成]了?|了)?|如下|用的是)"
)
# What stands between a name and its value: "for the router is", ": ", "改成了".
IS = rf"{_CLOSE}{_WHOSE}(?:{_VERB}|{_SPACE}(?:{_CHINESE_VERB}[:：]?|=>|:=|[:=：＝]))\*{{0,2}}{_SPACE}"
# A value on the line after its name, perhaps in a list, a quotation or a block of code.
_BREAK = r"[ \t]{0,20}+(?:\r?\n|\\n)"
NEXT_LINE = (
    rf"(?:{IS}|\*{{0,2}}(?: is)?)(?:{_BREAK}){{1,2}}(?:[ \t]{{0,20}}+```\w{{0,12}}{_BREAK})?"
    r"""[ \t]{0,20}+(?:[->*] )?["'`]?"""
)
ON_ITS_OWN = rf"""(?=["'`]?[.。]?(?:{_BREAK}|[ \t]{{0,20}}\Z|"| ?[（(，]))"""
