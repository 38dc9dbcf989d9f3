"""The table of what keys, passwords and numbers with a checksum look like."""

import re
from collections.abc import Callable

from hermes_web.text import secret_checks as checks
from hermes_web.text.password_rules import PASSWORD_RULES
from hermes_web.text.personal_rules import PERSONAL_RULES
from hermes_web.text.secret_syntax import END, IS, NEXT_LINE, NUMBER_END, ON_ITS_OWN, START, Rule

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
# Some keys have several parts, or are escaped for a URL. Once a key is known to start, all of it is taken.
_MORE_PARTS = (
    r"(?:(?:[:|=!#$*^%]{1,4}|@(?![\w-]+\.[a-z]))[A-Za-z0-9_+~-][A-Za-z0-9_+/.~-]*(?<!\.)){0,40}={0,2}"
)
_VENDOR_REST = r"(?a:(?:%[0-9A-F]{2}(?<!%2[026])(?<!%0A)|[.:+/](?=[\w-]{0,20}\d)(?=[\w-]{12}))[\w-]*+){0,20}"
_SECRET_NAME = r"api[ _-]?(?:key|token)|secret(?:[ _-]?key)?|(?:access|auth)[ _-]?(?:key|token)"


def _key_value(shortest: int) -> str:
    return rf"(?P<value>[A-Za-z0-9_+/~-][A-Za-z0-9_+/.~-]{{{shortest - 1},}}(?<!\.){_MORE_PARTS})"


def _vendor(cues: str, value: str) -> Rule:
    return Rule(
        "api_key", tuple(cues.split()), rf"{START}(?P<value>(?:{value}){_VENDOR_REST})", checks.vendor_key
    )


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
    Rule("api_key", ("bearer ",), rf"(?i:bearer) {_key_value(16)}", checks.named_key),
    Rule(
        "api_key",
        ("authorization",),
        rf"(?i:authorization{IS}{_OPEN}(?:basic|bot) ){_key_value(12)}",
        checks.filled_in,
    ),
    Rule(
        "api_key",
        _KEY_WORDS,
        rf"{_KEY_NAME}(?:(?i:{IS})| |(?<![ -~])){_OPEN}{_key_value(16)}",
        checks.named_key,
    ),
    Rule(
        "api_key",
        ("api", "secret", "access", "auth"),
        rf"(?i:(?:{_SECRET_NAME}){IS}){_OPEN}{_key_value(8)}",
        checks.assigned_key,
    ),
    # Here the first part may be short, as in `12|…`, and Django's keys hold brackets.
    Rule(
        "api_key",
        ("api", "secret", "access", "auth", "_key", "_token", "bearer "),
        rf"(?:(?:(?i:{_SECRET_NAME})|_KEY|_TOKEN)(?i:{IS})|Bearer ){_OPEN}"
        r"(?P<value>(?:(?!&\w{1,30}=)[!#-&(-+\--:=?-Z^_a-z|~]){16,256}(?<![.:?)*]))",
        checks.key_with_symbols,
    ),
    Rule(
        "api_key", _KEY_WORDS, rf"{_KEY_NAME}(?i:{NEXT_LINE}){_key_value(16)}{ON_ITS_OWN}", checks.named_key
    ),
    Rule("api_key", ("://",), rf"://(?P<value>{_KEY}{{20,200}}+):?@\w", checks.named_key),
    Rule(
        "private_key",
        ("private key",),
        rf"PRIVATE KEY(?: BLOCK)?-----{_BREAK}?(?:[A-Z][A-Za-z-]{{1,20}}: [^\n\\]{{1,80}}{_BREAK}){{0,4}}"
        rf"(?P<value>{_BASE64}{{20,}}+"
        rf"(?:{_BREAK}(?:{_BASE64}{{20,}}+|{_BASE64}++(?={_BREAK}?(?:-----END|=))))*+)",
    ),
    Rule("private_key", ("age-secret-key-",), r"AGE-SECRET-KEY-(?P<value>1[A-Z0-9]{50,})"),
    *PASSWORD_RULES,
    _number("chinese_id", r"\d{5}[ -]?\d{8}[ -]?\d{3}[\dXxＸ]", checks.chinese_id),
    _number(
        "bank_card", r"\d{14,18}|\d{3}(?:[ -]\d{4}){3}|\d{3}[ -]\d{6}[ -]\d{5}|\d{5} \d{13}", checks.bank_card
    ),
    _number("bank_card", r"\d{3}(?:[ -]\d{4}){3}[ -]\d{1,3}", checks.bank_card),
    *PERSONAL_RULES,
)
