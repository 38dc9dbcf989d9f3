"""The table of what secrets and personal details look like.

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


# In the JSON of tool calls, a newline or a Chinese character before a key ends in a letter or digit.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=\\u[0-9a-f]{4}))"
_END = r"(?![A-Za-z0-9])"
_KEY = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"
_BASE64 = "[A-Za-z0-9+/=]"
# Between the lines of a key: white space, as such or escaped, and the line numbers of a file listing.
_BREAK = r"(?:(?:\s|\\{1,2}[nr]|[0-9]{1,6}\|){1,40}+)"
# Opening with the digit itself lets `re` skip quickly to the next one.
_FIRST_DIGIT = r"\d(?<![A-Za-z\d_]\d)(?<!\d[.]\d)"
_NUMBER_END = r"(?![A-Za-z\d_]|[.]\d)"

_CLOSE = r"""[\\"'`*\]]{0,4}"""
_OPEN = r"""[\\"'`*“‘「『]{0,4}"""
_SPACE = r"[ \t\u3000]{0,20}+"
_WHOSE = r"(?: (?:for|of|to|on|at|in)(?: [\w.@'’-]{1,30}){1,4}?| ?[(（][^()（）\n]{1,30}[)）])?"
_VERB = r" (?:is now|is still|is|was|(?:is |was )?(?:set|changed|reset) to)[ :]"
_CHINESE_ADVERB = r"(?:已经|已經|已|现在|現在|[都也就还還])?"
_CHINESE_VERB = rf"{_CHINESE_ADVERB}(?:是|为|為|(?:[修更]?改|设置?|設[定置]?|重置|换|換)[为為成了]?)"
_IS = rf"{_CLOSE}{_WHOSE}(?:{_VERB}|{_SPACE}(?:{_CHINESE_VERB}[:：]?|=>|:=|[:=：＝]))\*{{0,2}}{_SPACE}"

_KEY_WORDS = (
    "key",
    "token",
    "secret",
    "credential",
    "密钥",
    "密鑰",
    "秘钥",
    "金鑰",
    "私钥",
    "私鑰",
    "令牌",
    "授权码",
    "授權碼",
)
_NOT_SECRET = "".join(
    f"(?<!{word}.)" for word in ("public", "primary", "cache", "foreign", "page", "idempotency")
)
_KEY_NAME = rf"(?i:{_NOT_SECRET}(?<!pub)(?<!public)(?<!page)(?:{'|'.join(_KEY_WORDS)})(?:_[a-z0-9]{{1,12}})?)"
_KEY_VALUE = r"[A-Za-z0-9_+/~-][A-Za-z0-9_+/.~-]{%d,}(?<!\.)={0,2}"

_PASSWORD_WORDS = ("pass", "pwd", "密码", "密碼", "口令")
_PASSWORD = r"(?i:pass(?:word|wd|phrase|code)|(?<=[a-z]_)pass|(?<!old)pwd|密码|密碼|口令)"
# Printable ASCII without quotes, backslashes and brackets that close; punctuation may not end it.
_BARE = r"(?P<value>(?:(?!&\w{1,30}=|;\w{1,30}=|</)[!#-&(-\[\]-_a-~]){4,128}(?<![.,;:)\]}>?]))"

_PLACE = r"[A-Z0-9][A-Za-z0-9.'’-]{0,20}"
_STREET = (
    "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Pl|Terrace|Square"
    "|Close|Crescent|Parkway|Pkwy|Highway|Hwy|Circle|Gardens|Row|Alley"
)
_FLAT = r"(?:(?:Apt|Apartment|Suite|Ste|Unit|Flat|Floor|Room)\.? |#)#?[A-Za-z0-9-]{1,6}"
_POSTCODE = r"(?:[A-Z]{2},? \d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]{2} [A-Z]\d[A-Z] \d[A-Z]\d)"
_HAN_NAME = r"(?:(?![在是于於到至址的住为為往寄])[\u4e00-\u9fff])"
_COUNT = r" ?[\d一二三四五六七八九十百零A-Z-]{1,6} ?"
_INDOORS = rf"(?:{_COUNT}(?:号楼|號樓|号院|栋|棟|幢|座|单元|單元|楼|樓|层|層|室))"


def _vendor(cues: str, value: str) -> Rule:
    return Rule("api_key", tuple(cues.split()), rf"{_START}(?P<value>{value})", checks.vendor_key)


def _number(kind: str, rest: str, accept: Callable[[re.Match[str]], bool] = checks.anything) -> Rule:
    """`rest` is what follows the first digit."""
    return Rule(kind, (), rf"(?P<value>{_FIRST_DIGIT}(?:{rest})){_NUMBER_END}", accept)


RULES = (
    # Anthropic, OpenAI, OpenRouter, DeepSeek, Moonshot, DashScope and many more share this prefix.
    _vendor("sk-", rf"sk-{_KEY}{{16,}}"),
    _vendor("sk_ rk_ whsec_", rf"(?:[sr]k_(?:live|test)_|sk_|whsec_){_ALNUM}{{20,}}"),
    _vendor(
        "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_", rf"gh[opsur]_{_ALNUM}{{20,}}|github_pat_[A-Za-z0-9_]{{22,}}"
    ),
    _vendor(
        "glpat- xai- pplx- tvly- nvapi- pypi-",
        rf"(?:glpat-|tvly-|nvapi-|pypi-Ag){_KEY}{{20,}}|(?:xai|pplx)-{_ALNUM}{{30,}}",
    ),
    _vendor("hf_ gsk_ npm_ r8_ ntn_ dop_v1_", rf"(?:hf|gsk|npm|r8|ntn|dop_v1)_{_ALNUM}{{30,}}"),
    _vendor("xox xapp-", rf"(?:xox[abeprs]|xapp)-[0-9]{_KEY}{{10,}}"),
    _vendor("akia asia", rf"A[KS]IA[A-Z0-9]{{16}}{_END}"),
    _vendor("aiza ya29. gocspx-", rf"(?:AIza|ya29\.|GOCSPX-){_KEY}{{28,}}"),
    # Aliyun, Tencent Cloud and Volcengine.
    _vendor("ltai akid aklt", rf"LTAI{_ALNUM}{{12,}}|AKID{_ALNUM}{{28,}}|AKLT{_KEY}{{28,}}"),
    # Feishu's access tokens.
    _vendor("t-g10", r"t-g10[A-Za-z0-9_.]{28,}(?<!\.)"),
    Rule("api_key", ("eyj",), rf"{_START}(?<![_-])(?P<value>eyJ{_KEY}{{8,}}+\.{_KEY}{{8,}}+\.{_KEY}{{8,}})"),
    # Telegram's bots: the number before the colon is public.
    Rule("api_key", (":aa",), rf"(?<=[0-9]{{6}}):(?P<value>AA{_KEY}{{30,}})", checks.filled_in),
    # Whoever has the address of a Slack, Discord or Feishu webhook can post to it.
    Rule(
        "api_key",
        ("hooks.slack.com/", "/api/webhooks/", "/bot/v2/hook/"),
        r"(?:hooks\.slack\.com/services|/api/webhooks/[0-9]{1,30}|/bot/v2/hook)/(?P<value>[A-Za-z0-9/_-]{24,})",
        checks.filled_in,
    ),
    Rule("api_key", ("bearer ",), rf"(?i:bearer) (?P<value>{_KEY_VALUE % 15})", checks.named_key),
    Rule(
        "api_key",
        ("authorization",),
        rf"(?i:authorization{_IS}{_OPEN}(?:basic|bot) )(?P<value>{_KEY_VALUE % 11})",
        checks.filled_in,
    ),
    Rule(
        "api_key",
        _KEY_WORDS,
        rf"{_KEY_NAME}(?:(?i:{_IS})| |(?<![ -~])){_OPEN}(?P<value>{_KEY_VALUE % 15})",
        checks.named_key,
    ),
    Rule(
        "api_key",
        ("api", "secret", "access", "auth"),
        rf"(?i:(?:api[ _-]?(?:key|token)|secret(?:[ _-]?key)?|(?:access|auth)[ _-]?(?:key|token))"
        rf"{_IS}){_OPEN}(?P<value>{_KEY_VALUE % 7})",
        checks.assigned_key,
    ),
    Rule(
        "private_key",
        ("private key",),
        rf"PRIVATE KEY(?: BLOCK)?-----{_BREAK}?(?:[A-Z][A-Za-z-]{{1,20}}: [^\n\\]{{1,80}}{_BREAK}){{0,4}}"
        rf"(?P<value>{_BASE64}{{20,}}+"
        rf"(?:{_BREAK}(?:{_BASE64}{{20,}}+|{_BASE64}++(?={_BREAK}?(?:-----END|=))))*+)",
    ),
    Rule("private_key", ("age-secret-key-",), r"AGE-SECRET-KEY-(?P<value>1[A-Z0-9]{50,})"),
    Rule(
        "password",
        ("://",),
        r"""://[^\s:/@"'<>]{0,100}+:(?P<value>[^\s/"'\\\x80-\U0010ffff]{1,200})@[\w\[]""",
        checks.url_password,
    ),
    Rule(
        "password",
        _PASSWORD_WORDS,
        rf"""{_PASSWORD}(?:(?i:{_IS})| ?(?=[“「『]))\\?["'`“‘「『](?![\s,:;)+])"""
        r"""(?P<value>[^\n"'`“”‘’「」『』\\•]{3,128}+)\\?["'`”’」』]""",
        checks.quoted_password,
    ),
    Rule("password", _PASSWORD_WORDS, rf"{_PASSWORD}(?i:{_IS}){_BARE}", checks.bare_password),
    Rule("password", _PASSWORD_WORDS, rf"{_PASSWORD}(?: |(?<![ -~])){_BARE}", checks.strong_password),
    Rule(
        "password",
        ("pin",),
        rf"{_START}(?:PIN|[Pp]in(?= code))(?: code| ?[码碼])?(?:{_IS}| )(?P<value>\d{{4,8}}){_NUMBER_END}",
    ),
    _number("chinese_id", r"\d{5}[ -]?\d{8}[ -]?\d{3}[\dXxＸ]", checks.chinese_id),
    _number(
        "bank_card", r"\d{14,18}|\d{3}(?:[ -]\d{4}){3}|\d{3}[ -]\d{6}[ -]\d{5}|\d{5} \d{13}", checks.bank_card
    ),
    _number("bank_card", r"\d{3}(?:[ -]\d{4}){3}[ -]\d{1,3}", checks.bank_card),
    Rule(
        "id_number",
        (),
        r"(?<![A-Za-z\d-])(?P<value>(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4})(?![A-Za-z\d-])",
    ),
    Rule(
        "id_number", (), rf"{_START}(?P<value>[A-Z]{{1,2}}[0-9]{{6}} ?[(（][0-9A][)）])", checks.hong_kong_id
    ),
    Rule("id_number", (), rf"{_START}(?P<value>[A-Z][1289][0-9]{{8}}){_END}", checks.taiwan_id),
    # A number that is called an ID is personal even when mistyped, or of a kind with no checksum.
    Rule(
        "id_number",
        ("ssn", "social security", "passport", "hkid", "身份证", "身份證", "身分證", "护照", "護照"),
        r"(?i:(?:ssn|social security|passport|hkid|身[份分][证證]|[护護]照)"
        r"(?: number| no\.?|字?[号號][码碼]?)?"
        rf"(?:{_IS}| ?))(?P<value>[A-Z]{{0,2}}\d[\d -]{{4,18}}[\dXx](?:\([\dA]\))?)",
    ),
    Rule(
        "email",
        (),
        r"(?<![A-Za-z0-9._%+-])(?!git@)(?P<value>[A-Za-z0-9._%+-]{1,64}+@(?:[A-Za-z0-9-]{1,63}+\.){1,8}(?!png|jpg)[A-Za-z]{2,24})",
    ),
    Rule("phone", ("+",), r"(?<![A-Za-z\d+])(?P<value>\+[1-9](?:[ .-]?\(?\d\)?){7,14})(?!\d)", checks.phone),
    Rule(
        "phone",
        (),
        r"(?<![A-Za-z\d_])(?<!\d[.-])(?P<value>(?:86[ -]?)?[1１][3-9３-９]\d[ -]?\d{4}[ -]?\d{4}"
        r"|(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[.-]\d{4}|09\d\d-?\d{3}-?\d{3}|07\d{3} \d{6}"
        rf"|(?:0\d{{1,3}}[ -]|[(（]0\d{{1,3}}[)）] ?)\d{{3,4}}[ -]?\d{{4}}){_NUMBER_END}(?!-\d)",
    ),
    Rule(
        "phone",
        ("phone", "tel", "mobile", "cell", "call ", "whatsapp", "电话", "電話", "手机", "手機"),
        r"(?i:(?:phone|(?<![a-z])(?:tel\.?|mobile|cell|whatsapp|call \w{1,20} (?:at|on))|电话|電話|手机|手機)"
        rf"(?: number|[号號][码碼]?)?(?:{_IS}| ?))(?P<value>\(?\d(?:[ ()-]{{0,2}}\d){{6,14}}){_NUMBER_END}",
        checks.phone,
    ),
    Rule(
        "address",
        (),
        rf"(?<![A-Za-z\d.:/-])(?P<value>(?:{_FLAT},? )?\d{{1,5}}[A-Za-z]? (?:{_PLACE} ){{1,4}}"
        rf"(?:{_STREET}){_END}(?: [NS][EW]{_END})?(?:\.?,? {_FLAT})?"
        rf"(?:\.?,(?: [A-Z][A-Za-z.]{{1,20}}){{1,3}},? {_POSTCODE})?)",
    ),
    Rule(
        "address",
        (),
        rf"(?P<value>{_HAN_NAME}{{2,20}}(?:路|街|道|巷|弄|胡同|村)(?:{_COUNT}[段巷弄]){{0,3}}{_COUNT}[号號](?![线線])[楼樓院]?"
        rf"(?:之\d{{1,3}})?(?:{_HAN_NAME}{{0,10}}?{_INDOORS}{{1,4}}(?:\d{{3,4}})?)?"
        rf"|{_HAN_NAME}{{2,20}}(?:小区|小區|花园|花園|公寓|大厦|大廈|苑|邨){_INDOORS}{{1,4}}(?:\d{{3,4}})?)",
    ),
)
