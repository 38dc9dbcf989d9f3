"""Judging whether a user's message corrects the agent, from the four texts of one exchange.

Few corrections say "wrong". What gives one away is its place in the exchange: it names something that the
agent chose unasked, and the agent then concedes or does the work again. Wording, in English and Chinese,
only adds to that or takes from it.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property

from hermes_web.text import words
from hermes_web.text.fold import fold

CANDIDATE = 0.5
"""The weight from which a message is worth a closer look, by grouping or by a language model."""
CLEAR = 3.0
"""The weight from which a message counts as a correction although nothing like it was said elsewhere."""
_KEPT_CHARS = 400
_PASSAGE_CHARS = 200
_LONG_CHARS = 1500
"""A message this long is a new task, or something pasted."""

# Each reads folded text, so Traditional Chinese comes as Simplified.
_PATTERNS = {
    "concedes": r"\b(?:sorry|apolog\w+|my (?:mistake|bad|fault|error)|you'?re right|you are right|good catch"
    r"|should(?:n't| not)? have|understood|noted|got it|from now on|going forward|in future|next time"
    r"|won't|i'll (?:use|keep|stick|always|remember|ask|leave|only))\b"
    r"|抱歉|对不起|对唔住|不好意思|唔好意思|我的错|我的疏忽|你说得对|明白|记住|记下|今后|下次|不再"
    # After a verb or a name, as in 写完以后, these two only mean "after".
    r"|(?<![^\W我那就的])(?<![a-z0-9] )[以之]后",
    "redoes": r"\b(?:fixed|corrected|changed|switched|swapped|replaced|removed|deleted|dropped|moved|reverted"
    r"|restored|converted|updated|undone|instead|re-?(?:did|done|wrote|written|ran|sent|built|made)"
    r"|re(?!ceiv|quest|quir|turn|port|main|cord|view|commend)\w{4,}ed)\b"
    r"|改[为成正用好回到]|[已我]改|换[成为用回一]|已换|重[新写做排发]|[更修纠]正|还原|恢复|撤[回销]|[去删拿]掉|[删移剔]除",
    "objects": r"\b(?:no|not|nope|never|stop|wrong|without|instead|rather|only|too|why|should|supposed"
    r"|(?:do|does|did|ca|wo|is|are|was|have|should)n'?t|cannot)\b|\?\?|!!"
    r"|(?<!差)不|(?<![特区分级类识性个告差辨])别(?![的人名墅处])|(?<!有)没|[错唔冇勿]|(?<![猫妈])咪"
    r"|怎么|为什么|为啥|干嘛|点解|谁让|应该|只[要用能]|(?<!太)太(?![太阳空原湖极])",
    "rejects": r"^\W*(?:no|nope|wrong|stop|wait)[,.!:]|^\W*not (?:that|like|this)\b"
    r"|\b(?:that'?s|that is|this is) (?:wrong|not)\b|\byou (?:forgot|missed|should have)\b"
    r"|^\W*(?:不对|不是|错了|唔系|唔啱)|你(?:忘|漏|[搞弄写用]错)",
    "repeats": r"\b(?:again|always|never|every|still|keep|already|how many times|last time|as usual"
    r"|(?:told|asked) you|i (?:said|meant)|you know|remember|(?:second|third|\w+th) time)\b"
    r"|又|还是|每次|总是|老是|一直|一律|永远|从来|说过|讲过|说了|话咗|讲咗|上次|上回|多少[次遍]|几[次遍]|第.[次遍]|记住|我说的",
    "approves": r"^\W*(?:ok(?:ay)?|yes|yep|yeah|sure|good|great|nice|cool|perfect|lovely|awesome|exactly)\b"
    r"|\b(?:thanks?|thx|cheers|not bad|no (?:problem|worries)|(?:looks|sounds) good|that works|love it)\b"
    r"|^\W*(?:好的?|对|是的|可以|行|嗯+)(?:\W|$)|谢|唔该|[不没唔冇]错|太好|很好|挺好|完美|没问题",
    "owns": r"\b(?:my (?:bad|mistake|fault)|oops|whoops|i (?:was wrong|misread|forgot|mistyped)|actually"
    r"|changed? (?:my|of) (?:mind|plans?)|on second thought|never ?mind|(?:scratch|forget) that)\b"
    r"|我(?:\w{0,4})错了|我忘了|我的锅|原来|改主意|改变主意|算了",
    "goes_on": r"^\W*(?:and|also|now|next|then|what about|how about)\b|顺便|另外|还有|再来|接下来|然后|^那",
}
_OPENING_CLAUSE = re.compile(r"(.+?)(?:[，。！？；：]|[,.!?;:]+\s)[\s，。！？!?]*(?=\S)")
_WEIGHTS = {"objects": 1.0, "rejects": 2.0, "repeats": 1.0, "approves": -2.5, "owns": -2.5, "goes_on": -1.0}


@dataclass(frozen=True)
class Texts:
    """The four texts of one exchange. Only the opening of each is looked at."""

    request: str
    reply: str
    text: str
    """What the user said to the reply."""
    after: str
    """What the agent said to that."""
    actions: str = ""
    """The commands that the agent ran for the request."""

    @cached_property
    def _topics(self) -> list[set[str]]:
        request, reply, said, after = map(topics, (self.request, self.reply, self.text, self.after))
        return [request, reply | topics(self.actions), said, after]

    @cached_property
    def weight(self) -> float:
        """How much speaks for a correction. Compare it with `CANDIDATE` and `CLEAR`."""
        request, reply, said, after = self._topics
        text, answer = _folded(self.text), _folded(self.after[:_PASSAGE_CHARS])
        total = sum(weight for name, weight in _WEIGHTS.items() if _pattern(name).search(text))
        total += 2.0 * bool(_pattern("concedes").search(answer))
        total += 1.5 * bool(_pattern("redoes").search(answer))
        total += 1.0 * bool(said & reply - request)  # It names what the agent chose unasked.
        total += 0.5 * bool(said & after - reply - request)  # The agent takes up something new.
        total += 0.5 * _is_reworded(self.reply, self.after)
        total -= 1.5 * self.reply.rstrip().endswith(("?", "？"))  # It answers a question.
        return total - 2.0 * (len(self.text) > _LONG_CHARS)

    @cached_property
    def terms(self) -> dict[str, float]:
        """The words that say what the correction is about. Those of the request only name the task."""
        request, reply, said, after = self._topics
        weights = dict.fromkeys(reply | after, 0.5) | dict.fromkeys(said, 1.0)
        weights |= dict.fromkeys(said & (reply | after), 1.5)
        return {term: weight * (0.5 if term in request else 1) for term, weight in weights.items()}

    @property
    def task(self) -> set[str]:
        return self._topics[0]

    @property
    def said(self) -> set[str]:
        return self._topics[2]

    @property
    def rejected(self) -> set[str]:
        """The words of what the agent did, and then no longer did."""
        request, reply, said, after = self._topics
        return reply - (after - said) - request

    @property
    def wanted(self) -> set[str]:
        """The words that the user brought in, and the agent had lacked."""
        request, reply, said, _ = self._topics
        return said - reply - request

    @property
    def passages(self) -> list[str]:
        """What to embed: the user's words with what they answer, and with what came of them."""
        reply, text, after = (text[:_PASSAGE_CHARS] for text in (self.reply, self.text, self.after))
        return [f"{reply}\n{text}", f"{text}\n{after}"]


def topics(text: str) -> set[str]:
    """Return the words that carry a subject, without those that any correction has."""
    folded = _folded(text)
    for name in ("concedes", "repeats"):
        folded = _pattern(name).sub(" ", folded)
    return {word for word in words.topics(folded) - _stop_words() if not word[0].isdigit()}


def without_complaint(text: str) -> str:
    """Return a correction without opening clauses such as "Wrong again.", which tell the agent nothing."""
    rest = text
    while (clause := _OPENING_CLAUSE.match(rest)) and _only_complains(clause[1]):
        rest = rest[clause.end() :]
    return rest if topics(rest) else text


def _only_complains(clause: str) -> bool:
    folded = _folded(f"{clause}.")
    complains = _pattern("rejects").search(folded) or _pattern("repeats").search(folded)
    return bool(complains) and not topics(_pattern("objects").sub(" ", _pattern("repeats").sub(" ", folded)))


def _is_reworded(reply: str, after: str) -> bool:
    first, second = (set(words.sequence(text[:_PASSAGE_CHARS])) for text in (reply, after))
    return 3 * len(first & second) >= len(second) > 1


def _folded(text: str) -> str:
    return fold(text[:_KEPT_CHARS]).replace("’", "'")


@cache
def _stop_words() -> set[str]:
    return words.topics(" ".join([*words.ENGLISH, *words.CHINESE]))


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(_PATTERNS[name])
