"""Whether a user's message contradicts an entry, from English and Chinese wording and, if given, meaning.

Two things must hold: the message is about the entry's subject, and it tells of a change. The first is shared
words and the cosine. The second is a sum of signs, such as another value of the same shape or a verb of
ending, less the signs that things stay as they are.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

from hermes_web.text import cues, words
from hermes_web.text.fold import fold

Kind = Literal["value", "ended", "preference", "changed"]

# Patterns read folded text, and are compiled on first use. `_DONE` closes a Chinese verb: it has happened.
_DONE = r"[^\s,。]{0,5}?(?:了|咗|掉|啦|喇|啰|囉)"
_ENDED = (
    r"\b(?:no longer|any ?more|no more|used to|sold|quit|cancell?ed|stopped|ended|retired|resigned|graduated"
    r"|decommissioned|uninstalled|unsubscribed|discontinued|disbanded|dissolved|terminated|scrapped|ditched"
    r"|abandoned|donated|rehomed|divorced|lapsed|died|passed away|laid off|paid off|got rid|broke up|split up"
    r"|(?:gave|given|giving) (?:\w+ ){0,3}(?:up|away|back|notice)|(?:shut|wound|tore|torn"
    r"|took) (?:\w+ ){0,3}down"
    r"|(?:handed|traded|turned) (?:\w+ ){0,3}(?:in|back|over)|pulled (?:the plug|out)|(?:moved|dropped) out"
    r"|(?:done|finished|through) with|wrapped up|(?:ran|run) out(?! of)|closed (?:down|my|our)|left (?:my"
    r"|our)|(?:deleted|killed|dropped) (?:my|our)|(?:is|are|'s|all) (?:over|gone|history|dead)\b(?! (?:the"
    r"|a|\d))"
    r"|(?:last|final) (?:day|session|class|lesson|episode|issue|shift|payment|one) (?:was|ever|at))\b"
    rf"|(?:退|卖|停|戒|辞|扔|丢|拆|弃|转让|转手|出手|送人|送走|注销|取消|解约|解散|结束|到期|下线|下架|关停"
    rf"|关掉|卸载"
    rf"|还清|结清|分手|离婚|毕业|离职|去世|过世|倒闭|结业|收摊|完结|结课|放弃|调走|搬走|转学|退休|停更|关门"
    rf"|作废|过期|报废|脱手|送给|还给){_DONE}"
    r"|不再|再也不|唔再|(?:不|唔|没在?|冇)(?![错行好见到了对同多少])[^\s,。]{1,4}(?:了|喇|啦)(?![吗吧么])"
    r"|最后一[期次天堂节课集班]"
)
_CHANGED = (
    r"\b(?:switched|swapped|moved|migrated|upgraded|downgraded|renamed|replaced|relocated|rescheduled"
    r"|changed(?! (?:the|an?|its|their) (?:\w+ ?){1,2}(?: on| in|,|$))|(?<!me )bumped|shifted|transferred"
    r"|promoted|ported|rewrote|(?:went|gone) (?:up|down|back) to|(?:took|taken) over"
    r"|these days|nowadays|(?:is|are|'s|'re|'m|am) now)\b"
    rf"|(?:换|改|搬|迁|挪|升级|调整|涨|降|跳槽|转){_DONE}|(?:换|改|搬|迁移?|挪|升级?|涨|降|调|转|变"
    rf"|切)[到成为至去]|改[用叫由在]|换用"
    r"|(?:现在|如今|而家|目前)(?:都|只|已经)?(?:是|系|在|用|住|叫|归|由|改)"
)
_HENCEFORTH = (
    r"\b(?:from (?:now|here|today|this \w+) on|going forwards?|for good|permanently|in (?:the )?future"
    r"|henceforth"
    r"|never again|stop \w+ing|changed my mind|effective|as of|starting (?:next|this|from))\b"
    r"|(?:^|[\s,。]|[^完好了])(?:以后|往后|今后)|从今|从此|别再|不要再|不用再|唔好再|(?:之后|接下来)(?:都"
    r"|就|固定|一律|改|只)|[周月天年期](?:起|开始)"
)
_HINT = (
    r"(?<=\w )now\b|\b(?:since|new|instead|lately|recently|finally|started|left|closed|dropped|finished"
    r"|returned"
    r"|deleted|removed|expired|killed|joined|became|old|ex|former|turns out|these days|officially)\b"
    r"|现在|而家|最近|已经|终于|总算|新的?|原来|以前|正式|一律|[考做写读学上跑修还]完"
)
_STAYS = (
    r"\b(?:still|staying|sticking|keeping|as (?:usual|always|ever)|same as|unchanged|renewed|no change)\b"
    r"|照旧|照常|依旧|依然|仍然?|不变|没变|老样子|老规矩|继续|接着|算了|还是(?![改换])|还在|仲系|一直"
)
_ONCE = (
    r"\b(?:just (?:this|for)|this (?:once|time|week)|for (?:now|today|a (?:day|bit|while))|one.off"
    r"|temporar\w+"
    r"|tonight|tomorrow)\b|这一?次|暂时|临时|今天|今晚|明天|[这本今]个?(?:周|星期|礼拜)"
)
_NOT_STATED = (
    r"\?|^(?:is|are|was|were|does|do (?:i|we|you)|did|has|can|could|should|would|what|when|where|which|who"
    r"|why|how)\b"
    r"|\b(?:if|whether|might|maybe|thinking (?:of|about)|considering|almost|nearly)\b"
    r"|[吗么]$|[了咗][没未]$|是不是|有没有|要不要|会不会|怎么|如果|要是|假如|万一|考虑|差点"
)
_DENIED = r"(?:\b(?:not|never)|n'?t|[没未冇]有?|[不唔][会用要]*|想要?|打算|准备|别)\s?(?:[a-z]+ )?$"
_LIKES = r"\b(?:prefer|like|love|enjoy|favou?r|want)s?\b|喜欢|偏好|偏爱|习惯|爱|钟意|中意|希望"
_DISLIKES = (
    r"\b(?:dislikes?|hates?|avoids?|(?:can'?t|cannot) stand|(?:sick|tired) of|fed up|(?:gone|went) off"
    r"|(?:not|n'?t|never) (?:like|want|eat|drink|enjoy|use)s?)\b|讨厌|[不唔](?:喜欢|爱|钟意|想|吃|喝|食|饮)"
    r"|受不了|受够|[腻怕烦]了"
)
_WON_OVER = (
    r"\b(?:love|loving|obsessed|hooked|(?:really|got|gotten) into|grown on|come a?round)\b|[爱迷]上|喜欢上?"
    r"|上瘾|真香|钟意"
)
_ADDRESS = (
    r"\d{1,3}(?:\.\d{1,3}){3}|[a-z0-9.+_-]+@[a-z0-9.-]+[a-z]|https?://[!-~]*[a-z0-9/]"
    r"|(?<![a-z0-9])(?:~|[a-z]:)?[/\\][!-~]*[a-z0-9]|(?<![a-z0-9.-])(?:[a-z0-9-]+\.)+(?:com|net|org|io|dev"
    r"|cn|lan|local)\b"
)
_CLOCK = r"(?<![\d.:])(\d\d?)(?::(\d\d)|(?= ?[ap]m\b|点))"
_FORMER = r"(?:\b(?:from|not|of|was|old|than)|从|不是|不再是|原来是?|以前是?|之前是?)\s?(?:[a-z]+ ?)?$"
_LIST_NUMBER = r"(?m)^[ \t]*\d\d?(?:[.)] |、)"
_DURATIONS = "seconds minutes hours 分钟 小时"
_UNITS = f"{_DURATIONS} months years percent degrees dollars euros"
_CLAUSE = r"[^,;!?。\n]+\??"
_CLAUSE_GAP = r"(?<=[^ -~]) +| +(?=[^ -~]{3})|\. +"

# Cosines, for paraphrase-multilingual-MiniLM-L12-v2.
_NEAR_WITH_A_WORD = 0.3
_NEAR_ALONE = 0.5
_POSSIBLY_NEAR = 0.3
ENOUGH_SIGNS = 2
_STRONG_SIGNS = frozenset({"ended", "changed", "henceforth"})
_VERY_CLOSE = 1.5
_MANY_TOPICS = 10
_WORTH_BY_CHANCE = 0.6
"""Enough for a candidate, but not for a contradiction even beside a value of the same shape."""


@dataclass(frozen=True)
class Statement:
    """What `compare` needs to know about an entry or a message."""

    topics: frozenset[str]
    names: frozenset[str]
    """The topics that are written with a capital, or in Latin letters among Chinese."""
    modifiers: Mapping[str, str]
    """The word before a topic, where that may make it another thing, as in "front desk"."""
    values: Mapping[str, str]
    """The shape of each value: `address`, `path`, `day`, `time` or `number`."""
    former: frozenset[str]
    """The values that it gives as the old ones, as in "from 14 to 17"."""
    signs: frozenset[str]

    @property
    def tells_of_change(self) -> bool:
        return bool(self.signs & _STRONG_SIGNS)

    @property
    def may_tell_of_change(self) -> bool:
        return bool(self.values or self.signs - {"stays", "once", "likes"})


@dataclass(frozen=True)
class Comparison:
    closeness: float
    """How surely the two have the same subject. From 1 on, that is taken as so."""
    signs: int
    kind: Kind
    swap: tuple[str, str] | None = None
    """The entry's value and the message's, where exactly one gives way to one other."""
    confirms: bool = False

    @property
    def is_contradiction(self) -> bool:
        return self.closeness >= 1 and self.signs >= ENOUGH_SIGNS

    @property
    def is_candidate(self) -> bool:
        """Whether a language model should have a look."""
        return (
            self.closeness >= 0.5 and self.signs >= (0 if self.closeness >= 0.8 else 1) and not self.confirms
        )


def topics(text: str) -> frozenset[str]:
    """Return the words that name a text's subject."""
    return frozenset(word for word in words.topics(text) - _stop_words() if not word[0].isdigit())


def read(text: str) -> Statement:
    """Extract the features of an entry or a message. A question or a supposition tells of no change."""
    folded = fold(text).replace("’", "'")
    clauses = [
        clause.strip() for part in re.findall(_CLAUSE, folded) for clause in re.split(_CLAUSE_GAP, part)
    ]
    stated = ",".join(clause for clause in clauses if not re.search(_NOT_STATED, clause))
    patterns = {
        "ended": _ENDED,
        "changed": _CHANGED,
        "henceforth": _HENCEFORTH,
        "hint": _HINT,
        "stays": _STAYS,
        "once": _ONCE,
        "likes": _LIKES,
        "dislikes": _DISLIKES,
        "won_over": _WON_OVER,
    }
    signs = {name for name, pattern in patterns.items() if _affirms(pattern, stated)}
    values = _find_values(fold(re.sub(_LIST_NUMBER, "", text)))
    former = {
        value
        for value in values
        if (at := folded.find(value)) > 0 and re.search(_FORMER, folded[max(at - 20, 0) : at])
    }
    names = re.findall(r"(?<=[a-z,] )[A-Z]\w+" if text.isascii() else r"[A-Za-z]\w+", text, re.ASCII)
    modifiers = {
        head: modifier
        for first, second in re.findall(
            r"\b(?:the|my|our|a|that) ([a-z]+)(?<!ed) (?=([a-z]+))", f"the {folded}"
        )
        for modifier in topics(first)
        for head in topics(second)
    }
    return Statement(
        topics(text),
        topics(" ".join(names)),
        modifiers,
        values if stated else {},
        frozenset(former),
        frozenset(signs),
    )


def shared_worth(entry: Statement, said: Statement, common: Collection[str] = ()) -> float:
    """Return the worth of the words in both: about one each, more for a name, less for a `common` one.

    A unit says little too: "ten minutes" and "five minutes" may measure anything. So does one plain word
    among many others, which a long message shares with some entry by chance.
    """
    worth, both = 0.0, entry.topics & said.topics
    for word in both:
        if word in common or word in _topics_of(_UNITS) or said.modifiers.get(word, word) not in entry.topics:
            worth += 0.25
        else:
            worth += 1.25 if word in entry.names else 0.75 if words.is_unspaced(word) else 1
    is_by_chance = len(both) == 1 and len(said.topics) > _MANY_TOPICS and not both & entry.names
    return min(worth, _WORTH_BY_CHANCE) if is_by_chance else worth


def compare(entry: Statement, said: Statement, shared: float, cosine: float | None = None) -> Comparison:
    """Compare an entry with a later message, given their `shared_worth`."""
    kept = entry.values.keys() & (said.values.keys() - said.former)
    old = [value for value in entry.values if value not in kept]
    swaps = [
        (was, now)
        for was in old
        for now, shape in said.values.items()
        if now not in entry.values and now not in said.former and shape == entry.values[was]
        if shape != "number" or abs(len(was) - len(now)) <= (len(was) != 2)
    ]
    # An entry that itself tells of an ending was probably written from such a message.
    signs = said.signs - (entry.signs & {"ended"})
    if "dislikes" in entry.signs:
        is_reversed = "won_over" in signs and "dislikes" not in signs
    else:
        is_reversed = "likes" in entry.signs and "dislikes" in signs
    count = 2 * bool(is_reversed or signs & _STRONG_SIGNS) + ("hint" in signs)
    # A length of time is no sign of the same subject where the entry gives none.
    durations = _topics_of(_DURATIONS)
    is_alike = entry.topics & durations or not said.topics & durations
    has_like_value = any(is_alike or said.values[now] != "number" for _, now in swaps)
    closeness = _closeness(shared + 0.5 * bool(has_like_value and shared), cosine)
    if swaps:
        is_distinctive = any(said.values[now] in ("address", "path") for _, now in swaps)
        count += 2 if is_distinctive or (closeness >= _VERY_CLOSE and not kept) else 1
    count += bool(said.former & entry.values.keys())
    confirms = "stays" in signs or (bool(kept) and not swaps and "ended" not in signs)
    count -= 2 * confirms + ("once" in signs and "henceforth" not in signs) + bool(kept and not old and swaps)
    kind: Kind = "value" if swaps else "ended" if "ended" in signs else "changed"
    if is_reversed or (kind != "value" and entry.signs & {"likes", "dislikes"}):
        kind = "preference"
    return Comparison(closeness, count, kind, swaps[0] if len(swaps) == 1 else None, confirms)


def _closeness(shared: float, cosine: float | None) -> float:
    """Combine words and meaning. One shared word may be a pun, which meaning or a second word rules out."""
    if cosine is None:
        return shared / 1.2
    if not shared:
        return 0.5 + 0.5 * (cosine - _POSSIBLY_NEAR) / (_NEAR_ALONE - _POSSIBLY_NEAR)
    return 0.4 * min(shared, 2) + 0.6 * max(cosine, 0) / _NEAR_WITH_A_WORD


def _affirms(pattern: str, text: str) -> bool:
    """Return whether the text has the pattern without a "not" just before it."""
    return any(
        found[0].startswith("any") or not re.search(_DENIED, text[max(found.start() - 20, 0) : found.start()])
        for found in re.finditer(pattern, text)
    )


def _find_values(folded: str) -> dict[str, str]:
    found = {
        value: "path" if re.match(r"~|.:|[/\\]", value) else "address"
        for value in re.findall(_ADDRESS, folded)
    }
    rest = re.sub(_ADDRESS, " ", folded)
    found |= {f"{int(hour) % 12}:{minute or '00'}": "time" for hour, minute in re.findall(_CLOCK, rest)}
    rest = re.sub(r"(?<=\d),(?=\d{3})", "", re.sub(_CLOCK, " ", rest))
    return found | {v: "day" if v.endswith("day") else "number" for v in sorted(cues.find_values(rest))}


@cache
def _stop_words() -> frozenset[str]:
    return frozenset(
        words.topics(" ".join([*words.ENGLISH, *words.CHINESE, "每周 每月 每年 喜欢 偏好 prefers"]))
    )


@cache
def _topics_of(word_list: str) -> frozenset[str]:
    return topics(word_list)


def value_pattern(value: str) -> re.Pattern[str]:
    """Return a pattern for the value where it stands whole: 80 is not in 8080 or 1.80, nor Ann in Anna."""
    letter = "0-9A-Za-z_\u00c0-\u052f"
    before = rf"(?<![{letter}])" if re.match(f"[{letter}]", value) else ""
    after = rf"(?![{letter}])" if re.match(f"[{letter}]", value[-1]) else ""
    # One or two digits may be part of a time or a date. More may be a port after an address.
    joiner = "[.:-]" if value.isdecimal() and len(value) < 3 else r"\."
    if value[0].isdecimal():
        before += rf"(?<!\d{joiner})" + (r"(?<!\d,)" if re.fullmatch(r"\d{3}", value) else "")
    if value[-1].isdecimal():
        after += rf"(?!{joiner}\d)" + (r"(?!,\d{3}(?!\d))" if value.isdecimal() and len(value) < 4 else "")
    return re.compile(before + re.escape(value) + after)
