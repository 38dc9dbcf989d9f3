"""The table of what keys, passwords and numbers with a checksum look like."""

import re
from collections.abc import Callable

from hermes_web.text import secret_checks as checks
from hermes_web.text.personal_rules import PERSONAL_RULES
from hermes_web.text.secret_syntax import END, IS, NUMBER_END, START, Rule

# Opening with the digit itself lets `re` skip quickly to the next one.
_FIRST_DIGIT = r"\d(?<![A-Za-z\d_]\d)(?<!\d[.]\d)"
_OPEN = r"""[\\"'`*“‘「『]{0,4}"""
_KEY = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"
_BASE64 = "[A-Za-z0-9+/=]"
# Between the lines of a key: white space, as such or escaped, and the line numbers of a file listing.
_BREAK = r"(?:(?:\s|\\{1,2}[nr]|[0-9]{1,6}\|){1,40}+)"

_KEY_WORDS = ("key", "token", "secret", "credential", "密钥", "密鑰", "秘钥", "金鑰", "私钥", "私鑰", "令牌")
_NOT_SECRET = "".join(
    f"(?<!{word}.)" for word in ("public", "primary", "cache", "foreign", "page", "idempotency")
)
_KEY_NAME = rf"(?i:{_NOT_SECRET}(?<!pub)(?<!public)(?<!page)(?:{'|'.join(_KEY_WORDS)})(?:_[a-z0-9]{{1,12}})?)"
_KEY_VALUE = r"[A-Za-z0-9_+/~-][A-Za-z0-9_+/.~-]{%d,}(?<!\.)={0,2}"

_PASSWORD_WORDS = ("pass", "pwd", "密码", "密碼", "口令", "授权码", "授權碼")
_PASSWORD = r"(?i:pass(?:word|wd|phrase|code)|(?<=[a-z]_)pass|(?<!old)pwd|密码|密碼|口令|授权码|授權碼)"
# Printable ASCII without quotes, backslashes and brackets that close; punctuation may not end it.
_BARE = r"(?P<value>(?:(?!&\w{1,30}=|;\w{1,30}=|</)[!#-&(-\[\]-_a-~]){4,128}(?<![.,;:)\]}>?]))"


def _vendor(cues: str, value: str) -> Rule:
    return Rule("api_key", tuple(cues.split()), rf"{START}(?P<value>{value})", checks.vendor_key)


def _number(kind: str, rest: str, accept: Callable[[re.Match[str]], bool]) -> Rule:
    """`rest` is what follows the first digit."""
    return Rule(kind, (), rf"(?P<value>{_FIRST_DIGIT}(?:{rest})){NUMBER_END}", accept)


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
    _vendor("akia asia", rf"A[KS]IA[A-Z0-9]{{16}}{END}"),
    _vendor("aiza ya29. gocspx-", rf"(?:AIza|ya29\.|GOCSPX-){_KEY}{{28,}}"),
    # Aliyun, Tencent Cloud and Volcengine.
    _vendor("ltai akid aklt", rf"LTAI{_ALNUM}{{12,}}|AKID{_ALNUM}{{28,}}|AKLT{_KEY}{{28,}}"),
    # Feishu's access tokens.
    _vendor("t-g10", r"t-g10[A-Za-z0-9_.]{28,}(?<!\.)"),
    Rule("api_key", ("eyj",), rf"{START}(?<![_-])(?P<value>eyJ{_KEY}{{8,}}+\.{_KEY}{{8,}}+\.{_KEY}{{8,}})"),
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
        rf"(?i:authorization{IS}{_OPEN}(?:basic|bot) )(?P<value>{_KEY_VALUE % 11})",
        checks.filled_in,
    ),
    Rule(
        "api_key",
        _KEY_WORDS,
        rf"{_KEY_NAME}(?:(?i:{IS})| |(?<![ -~])){_OPEN}(?P<value>{_KEY_VALUE % 15})",
        checks.named_key,
    ),
    Rule(
        "api_key",
        ("api", "secret", "access", "auth"),
        rf"(?i:(?:api[ _-]?(?:key|token)|secret(?:[ _-]?key)?|(?:access|auth)[ _-]?(?:key|token))"
        rf"{IS}){_OPEN}(?P<value>{_KEY_VALUE % 7})",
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
        rf"""{_PASSWORD}(?:(?i:{IS})| ?(?=[“「『]))\\?["'`“‘「『](?![\s,:;)+])"""
        r"""(?P<value>[^\n"'`“”‘’「」『』\\•]{3,128}+)\\?["'`”’」』]""",
        checks.quoted_password,
    ),
    Rule("password", _PASSWORD_WORDS, rf"{_PASSWORD}(?i:{IS}){_BARE}", checks.bare_password),
    Rule("password", _PASSWORD_WORDS, rf"{_PASSWORD}(?: |(?<![ -~])){_BARE}", checks.strong_password),
    # Google shows an app password as four groups of four letters.
    Rule(
        "password",
        ("app password", "专用密码"),
        rf"(?i:(?:app password|专用密码){IS})(?P<value>[a-z]{{4}}(?: [a-z]{{4}}){{3}}){END}",
        checks.filled_in,
    ),
    Rule("password", ("pass", "pw"), rf"{START}(?i:pass|pw) ?[:=：] ?{_BARE}", checks.strong_password),
    Rule("password", ("sshpass",), rf"""sshpass -p ?["']?{_BARE}""", checks.quoted_password),
    Rule(
        "password",
        ("curl ",),
        rf"""curl (?:[^\s]{{1,200}}+ ){{0,8}}?(?:-u|--user) ["']?[\w.@-]{{1,64}}+:{_BARE}""",
        checks.quoted_password,
    ),
    Rule(
        "password",
        ("pin",),
        rf"{START}(?:PIN|[Pp]in(?= code))(?: code| ?[码碼])?(?:{IS}| )(?P<value>\d{{4,8}}){NUMBER_END}",
    ),
    _number("chinese_id", r"\d{5}[ -]?\d{8}[ -]?\d{3}[\dXxＸ]", checks.chinese_id),
    _number(
        "bank_card", r"\d{14,18}|\d{3}(?:[ -]\d{4}){3}|\d{3}[ -]\d{6}[ -]\d{5}|\d{5} \d{13}", checks.bank_card
    ),
    _number("bank_card", r"\d{3}(?:[ -]\d{4}){3}[ -]\d{1,3}", checks.bank_card),
    *PERSONAL_RULES,
)
