"""The words of a text that carry its subject."""

import re

from hermes_web.text.fold import UNSPACED, fold

_PIECE = re.compile(rf"[{UNSPACED}]+|\d+(?:[.:]\d+)*|[^\W\d_{UNSPACED}][^\W_{UNSPACED}]*(?:'[a-z]+|\+\+|#)?")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|ed|es|ly|(?<!s)s|e|y)$")
# Articles, pronouns, auxiliaries, the vaguest prepositions, and "user", the subject of so many entries.
_GRAMMAR = re.compile(
    r"a|an|the|this|that|these|those|it|its|he|she|they|them|his|her|their|i|me|my|we|our|you|your|user"
    r"|am|is|are|be|been|being|do|does|has|have|of|in|on|at|for|to|by|with|as|and|so|also|very|please"
)
_PARTICLES = re.compile("用户|使用者|[的了着是在和与及也都就很请把我你他她它们这那个嘅咗喺佢哋]")


def sequence(text: str) -> list[str]:
    """Folded, in order and without endings. Where a script has no spaces, each character is a word."""
    return [word for piece in _pieces(text) for word in (piece if is_unspaced(piece) else [piece])]


def topics(text: str) -> set[str]:
    """What to look for in other texts. One Han character says too little, so those come in pairs."""
    found: set[str] = set()
    for piece in _pieces(text):
        if is_unspaced(piece):
            found.update(piece[at : at + 2] for at in range(len(piece) - 1))
        elif len(piece) > 2:
            found.add(piece)
    return found


def is_unspaced(word: str) -> bool:
    return _UNSPACED.match(word) is not None


def weight(word: str) -> float:
    """A Chinese word takes about two characters, or overlapping pairs of them."""
    return 0.6 if is_unspaced(word) else 1.0


def _pieces(text: str) -> list[str]:
    pieces = (piece.removesuffix("'s") for piece in _PIECE.findall(_PARTICLES.sub(" ", fold(text))))
    return [_ENDING.sub("", piece) for piece in pieces if not _GRAMMAR.fullmatch(piece)]


ENGLISH = frozenset(
    """
    a able about above actually add after again against ago all almost already also always am an and
    another any anything are around as ask at away back bad be because been before being below best
    better between big both but by came can cannot change check come could day days did different do
    does doing done down during each either else enough even ever every everything explain few find fine
    first fix for found from get gets getting give go goes going gone good got great had has have having
    he hello help her here hey hi him his how however i if in instead into is it its just keep kind know
    last later least less let lets like little long look looking looks lot made make makes making many
    may maybe me mean might more most much must my need needs never new next no not note nothing now of
    off ok okay old on once one only onto or other our out over own per please put quite rather really
    remember right run said same say see seems set she should show since so some something sorry start
    still such sure take takes tell than thank thanks that the their them then there these they thing
    things think this those though three through time to today tomorrow too try trying two under until
    up us use used uses using very via want wanted was way we week well went were what when where
    whether which while who whole why will with within without work working works would write wrong yeah
    yes yesterday yet you your    """.split()  # noqa: SIM905
)

CHINESE = """
    为什么 怎么样 能不能 可不可以 是不是 有没有 要不要 不好意思 帮我 帮忙 给我 告诉 请问 麻烦 谢谢
    你好 好的 一下 一个 一些 一点 一直 一起 一样 一定 一次 这个 那个 这些 那些 这样 那样 这里 那里
    这么 那么 这次 哪个 哪些 哪里 什么 怎么 如何 多少 可以 可能 能够 应该 需要 想要 希望 知道 觉得
    看看 看到 记住 记得 我们 你们 他们 咱们 自己 大家 现在 今天 明天 昨天 刚才 最近 以后 以前 之前
    之后 时候 已经 正在 还是 还有 或者 但是 不过 因为 所以 如果 然后 而且 就是 只是 不是 没有 不要
    不能 不会 不用 所有 其他 另外 比较 非常 真的 继续 开始 进行 使用 东西 事情 问题 情况 关于 里面
    上面 下面 出来 起来 直接 每天 每次""".split()  # noqa: SIM905

GLUE = "的了吗呢吧啊呀嘛哦么我你您他她它们这那把被很也"
"""Characters that are almost never part of a subject."""
COUNTED = "[一两几这那哪每][篇份张条件个次位台本只种段句]"
"""A number or pointer with its measure word."""
EDGES = "是在和与及都就请个有不要给让到从对为还又再"
"""Characters that a subject may contain, but hardly starts or ends with."""
