"""What an entry's wording says about it, in English and Chinese: rules, negations, deadlines and values.

Each pattern reads folded text.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta

from hermes_web.text import secrets
from hermes_web.text.fold import fold

_NOT = (
    r"\b(?:not|no(?! longer)|never|cannot|without|avoids?|forbidden|disabled?|off)\b|\b\w+n't\b|\bdis(?=like)"
    r"|不(?!再)|没有?|禁止|勿|唔|冇"
)
_NO_LONGER = r"\b(?:no longer|formerly|stopped|quit)\b|(?<!is )(?<!are )\bused to\b|不再"
NEGATION = re.compile(_NOT)
DENIAL = re.compile(f"{_NO_LONGER}|{_NOT}")
"""Says that something is not so, or is no longer so."""
CHANGE = re.compile(
    rf"{_NO_LONGER}|\b(?:any ?more|now|instead|switched|moved|changed|migrated|upgraded|replaced|renamed)\b"
    r"|现在|已经?|改[为成用到]|换[成到]|搬[到去]|迁移?到|升级[到为]"
)
_RULE = re.compile(
    r"\b(?:never|always|must(?:n't)?|should(?:n't)?|shall|do not|don't|avoid|forbidden|prohibited|required?s?"
    r"|mandatory|not allowed|make sure|ensure|only (?:if|when|after|with)|before \w+ing|ask first"
    r"|important|critical|rule|warning)\b"
    r"|不要|不得|不准|不许|不能|不可|不用|禁止|严禁|切勿|请勿|必须|务必|一定要|永远|绝不|始终|总是|一律|避免"
    r"|前[要请须]?先|重要|规则|铁律|唔好|唔准|唔可以|(?:^|[,。;:\s])别(?![人的名墅])"
)
_HEALTH = re.compile(
    r"\b(?:allerg|anaphyla|intoleran|medicat|diabet|epilep|asthma|pregnan|emergenc|blood type)"
    r"|过敏|不耐受|忌口|服药|用药|糖尿病|癫痫|哮喘|怀孕|血型|紧急|敏感症"
)
_TEMPORARY = re.compile(
    r"\b(?:(?:this|next) (?:week(?:end)?|month|sprint|morning|afternoon|evening)|today|tonight|tomorrow"
    r"|for now|for the time being|at the moment|right now|temporarily|in progress|todo|wip"
    r"|currently (?:working|debugging|waiting|trying|investigating))\b|^temp(?:orary)?\b"
    r"|[本这下今]个?(?:周|星期|礼拜|月)|今天|今日|今晚|明天|明日|后天|听日"
    r"|暂时|临时(?!文件|目录)|待办|进行中|正在(?:调试|排查|等待|处理|尝试)"
)
_UNCERTAIN = re.compile(
    r"\b(?:maybe|perhaps|probably|possibly|apparently|presumably|might|seems? to|appears? to|i think|i guess"
    r"|not sure|unsure|unclear|unconfirmed|unverified)\b"
    r"|(?<![不尽])可能(?!性)|也许|或许|好像|似乎|貌似|不确定|未确认|待确认|据说|猜测"
)
_GENERIC = re.compile(
    r"(?:the )?user (?:asked|asks|has|had) (?:some |a |many )?(?:questions?|for help)"
    r"|(?:the )?user (?:is|was|seems) (?:very )?(?:nice|friendly|polite|happy|satisfied|curious)"
    r"|(?:the )?user (?:said|says) (?:hello|hi|thanks|thank you)|(?:the )?user uses a computer"
    r"|(?:be|stay) (?:helpful|accurate|polite|friendly)(?: and \w+)?"
    r"|(?:the )?task (?:is |was )?(?:done|completed?)"
    r"|(?:follow|use) best practices|write (?:good|clean) code"
    r"|用户(?:问了|提了|有)(?:一些|一个|很多)?问题|用户很?(?:友好|礼貌|满意)"
    r"|用户(?:打了招呼|表示感谢)"
    r"|任务已?完成了?|遵循最佳实践"
)
_NAMED_STEP = r"\bstep \d|第[一二三四五六七八九\d]步"
_ITEM_NUMBER = r"(?:^|[\s:;,。(])\d[.)、:](?!\d)"
_IN_TURN = (
    r"(?:^|[\n.,:;] ?|\band )(?:first|next|finally)\b(?! (?:name|time|day|week|month|year))"
    r"|\b(?:then|after that)\b|首先|然后|接着|最后(?!一)"
)
_ARROW = r"->|→"
_HOW_TO = r"\b(?:steps|procedure|workflow|runbook|how to)\b|流程|步骤"
_ACTION = (
    r"\W*(?:(?:run|open|click|build|test|tag|push|pull|commit|merge|deploy|install|restart|start|stop|check"
    r"|verify|create|copy|edit|update|export|import|upload|download|fetch|send|save|set|add|remove|delete"
    r"|back ?up|log ?in|ssh|cd|git|docker|npm|make|sudo)\b"
    r"|[先再]?(?:运行|执行|打开|点击|构建|编译|测试|提交|推送|拉取|合并|部署|安装|重启|启动|停止|检查|验证"
    r"|创建|复制|修改|更新|导出|导入|上传|下载|发送|保存|备份|登录|删除))"
)
_ABOUT_USER = re.compile(
    r"(?:the )?user(?: (?:prefers|likes|loves|dislikes|hates|lives|speaks|works (?:at|as)"
    r"|is (?:an?|allergic))"
    r"|'s (?:name|birthday|time ?zone|wife|husband|partner|son|daughter))\b"
    r"|(?:用户|使用者)(?:不?喜欢|偏好|讨厌|习惯|住在|名?叫|是一[名位个]|的(?:名字|生日|时区))"
)
_ABOUT_SYSTEM = re.compile(
    r"(?:the |our )?(?:[\w-]+ )?(?:server|database|repo(?:sitory)?|project|service|cluster|api) "
    r"(?:[\w-]+ )?(?:runs|listens|uses|lives|is (?:at|on|in|hosted|deployed))\b"
    r"|(?:生产|测试|开发)?(?:服务器|数据库|仓库|项目|集群)[^,。;]{0,16}(?:端口|部署在|运行在|位于|路径|地址)"
)
_END_DATE = re.compile(
    r"(?P<before>\b(?:until|till|through|expires?(?: on)?|due(?: on| by)?|deadline(?: is)?|ends(?: on)?):? "
    r"|(?:截止|截至|有效期|直到|到期)(?:日期|时间)?[到至是为:]? ?)?"
    r"(?:(?P<year>20\d\d) ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?(?P<day>\d\d?)(?!\d) ?[日号]?"
    r"|(?:(?P<early>\d\d?) )?(?P<name>[a-z]{3})[a-z]{0,6}\.? (?:(?P<late>\d\d?),? )?(?P<named_year>20\d\d))"
    r"(?P<after> ?(?:之?前|截止|到期|过期|为止))?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


VALUE = re.compile(
    r"(?<![\d.])(?:(?<!\w)-)?\d+(?:[.:]\d+)*|(?:周|星期|礼拜)[一二三四五六日天]"
    r"|[零一二两三四五六七八九十百千万]+(?=[点天周月年岁次个条分秒小号字])"
    r"|\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day(?=s?\b)|(?:two|three|four|five|six|seven|eight|nine|ten"
    r"|january|february|march|april|june|july|august|september|october|november|december)\b)"
)
_DAYS = dict(
    zip("一二三四五六日天", ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun", "sun"), strict=True)
)
_ENGLISH = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBERS = {"两": 2} | {
    word: number
    for words in (enumerate("零一二三四五六七八九十"), enumerate(_ENGLISH, 2))
    for number, word in words
}
_FULL_HOUR = re.compile(r"0?(\d\d?):00")


def is_vital(text: str) -> bool:
    """Return whether the entry is a rule or about health.

    It may never come up, because it is being obeyed.
    """
    return bool(_RULE.search(folded := fold(text)) or _HEALTH.search(folded))


def temporary(text: str) -> str | None:
    """Return the words that tie the entry to a moment, if any."""
    return _quoted_match(_TEMPORARY, text)


def uncertain(text: str) -> str | None:
    """Return the words that hedge the entry, if any."""
    return _quoted_match(_UNCERTAIN, text)


def is_generic(text: str) -> bool:
    """Return whether the entry would be true of any user."""
    return _GENERIC.fullmatch(fold(text).strip(" .。!")) is not None


def is_procedure(text: str) -> bool:
    """Return whether the entry lists steps, and so belongs in a skill.

    Numbers and arrows also list facts, rankings and mappings, so their items must be things to do.
    """
    folded = fold(text)
    if len(text) < 40:
        return False
    if len(re.findall(f"{_NAMED_STEP}|{_IN_TURN}", folded)) >= 3:
        return True
    chains = (re.split(_ARROW, sentence) for sentence in re.split(r"[\n;。]|\. ", folded))
    lists = [chain for chain in chains if len(chain) > 3 and not any("," in link for link in chain[1:-1])]
    lists.append(re.split(_ITEM_NUMBER, folded))
    return any(_are_steps(opening, items) for opening, *items in lists)


def _are_steps(opening: str, items: Sequence[str]) -> bool:
    actions = sum(re.match(_ACTION, item) is not None for item in items)
    return len(items) >= 3 and (2 * actions >= len(items) or re.search(_HOW_TO, opening) is not None)


def is_about_user(text: str) -> bool:
    return _ABOUT_USER.match(fold(text)) is not None


def is_about_system(text: str) -> bool:
    return _ABOUT_SYSTEM.match(fold(text)) is not None


def expired(text: str, today: date) -> date | None:
    """Return the entry's last deadline, if that has passed.

    A date alone, such as a birthday, is no deadline.
    """
    ends = [
        _parse_date(found) for found in _END_DATE.finditer(fold(text)) if found["before"] or found["after"]
    ]
    last = max(filter(None, ends), default=None)
    return last if last and last < today else None


def _parse_date(found: re.Match[str]) -> date | None:
    """Return the matched date, or None if it is invalid. A month without a day means its last day."""
    with suppress(ValueError):
        if found["year"]:
            return date(int(found["year"]), int(found["month"]), int(found["day"]))
        first = date(int(found["named_year"]), _MONTHS.index(found["name"]) + 1, 1)
        if day := found["early"] or found["late"]:
            return first.replace(day=int(day))
        return (first + timedelta(31)).replace(day=1) - timedelta(1)
    return None


def _quoted_match(pattern: re.Pattern[str], text: str) -> str | None:
    found = pattern.search(fold(secrets.mask(text)))  # It gets quoted.
    return found[0] if found else None


def find_values(folded: str) -> frozenset[str]:
    """Return the numbers, weekdays and months in the text, each spelt one way whatever the language."""
    return frozenset(map(_normalize_value, VALUE.findall(folded)))


def _normalize_value(value: str) -> str:
    if value.startswith(("周", "星期", "礼拜")):
        return f"{_DAYS[value[-1]]}day"
    if hour := _FULL_HOUR.fullmatch(value):
        return hour[1]
    return str(_NUMBERS.get(value, value))
