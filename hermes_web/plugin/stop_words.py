"""The words that say nothing about a text's subject. Recall needs them inside Hermes."""


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# The stop words, in three tiers. Each includes the one before, and a task takes the widest that it can spare.
GRAMMAR = _word_set(
    """
    a an the this that these those it its he she they them his her their i me my we our you your user am is
    are be been being do does has have of in on at for to by with as and so also very please
    """
)
"""Dropping these leaves a statement's meaning intact. "User" is the subject of most entries."""
FUNCTION_WORDS = GRAMMAR | _word_set(
    """
    about all always ask but can every from had if into like must need needs never no not note now or over
    really remember said say should than use used uses using want was were when will would
    """
)
"""Dropping these leaves its subject intact, but may turn its meaning round."""
ENGLISH = FUNCTION_WORDS | _word_set(
    """
    able above actually add after again against ago almost already another any anything around away back bad
    because before below best better between big both came cannot change check come could day days did
    different doing done down during each either else enough even ever everything explain few find fine
    first fix found get gets getting give go goes going gone good got great having hello help here hey hi
    him how however instead just keep kind know last later least less let lets little long look looking
    looks lot made make makes making many may maybe mean might more most much new next nothing off ok okay
    old once one only onto other out own per put quite rather right run same see seems set show since some
    something sorry start still such sure take takes tell thank thanks then there thing things think though
    three through time today tomorrow too try trying two under until up us via wanted way week well went
    what where whether which while who whole why within without work working works write wrong yeah yes
    yesterday yet
    """
)
"""These turn up in a conversation whatever its subject is."""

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
