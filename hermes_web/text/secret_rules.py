"""The table of what keys, passwords, numbers with a checksum and personal details look like.

Chinese sets values right beside its words, so the edges here are those of ASCII words, never `\\b`. A pattern
either has a bounded length or consumes the run that it reads, which keeps a search linear.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from hermes_web.text import secret_checks


@dataclass(frozen=True)
class Rule:
    """`pattern` has a group `value`. It is tried at each lower-case cue, or with no cues everywhere."""

    kind: str
    cues: tuple[str, ...]
    pattern: str
    accept: Callable[[re.Match[str]], bool] = secret_checks.anything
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
_LINE_END = r"[ \t]{0,20}+(?:\r?\n|\\n)"
NEXT_LINE = (
    rf"(?:{IS}|\*{{0,2}}(?: is)?)(?:{_LINE_END}){{1,2}}(?:[ \t]{{0,20}}+```\w{{0,12}}{_LINE_END})?"
    r"""[ \t]{0,20}+(?:[->*] )?["'`]?"""
)
ON_ITS_OWN = rf"""(?=["'`]?[.。]?(?:{_LINE_END}|[ \t]{{0,20}}\Z|"| ?[（(，]))"""


# Passwords as people write them: in sentences, beside a user name, in commands and in addresses.
_PASSWORD_WORDS = ("pass", "pwd", "密码", "密碼", "口令", "授权码", "授權碼")
_PASSWORD = r"(?i:pass(?:word|wd|phrase|code)|(?<=[a-z]_)pass|(?<!old)pwd|密码|密碼|口令|授权码|授權碼)"
# Printable ASCII. A quote or backslash counts only inside a value, and punctuation may not end it.
_CHARACTER = (
    r"(?:(?!&\w{1,30}=|;\w{1,30}=|</|\*\*(?![!-+/-9A-~]))"
    r"""[!#-&(-\[\]-_a-~]|(?<=\w)(?:['"]|\\(?![nrtu]))(?=[A-Za-z0-9]))"""
)
_BARE = rf"(?P<value>{_CHARACTER}{{4,256}}(?<![.,;:)\]}}>?]))"
_MARKED = rf"""[\\"'`*“「]{{0,3}}{_BARE}"""
_QUOTED = r"""\\?(?P<quote>["'])(?P<value>(?:(?!\\?(?P=quote))[^\n•]){3,256}+)\\?(?P=quote)"""
_ARGUMENT = rf"""(?!["'-])(?P<value>{_CHARACTER}{{3,256}}(?<![.,;)]))"""
# The words of one command, which may go on over several lines.
_ARGUMENTS = r"(?:(?:[ \t]|\\\r?\n){1,40}+(?!&&|[|;])[^\s]{1,200}+){0,16}?(?:[ \t]|\\\r?\n){1,40}+"

_LOGIN_WORDS = (
    *("login", "log in", "logon", "sign in", "signin", "cred", "account", "user", "wifi", "wi-fi", "ssh"),
    *(
        "登录",
        "登陆",
        "登入",
        "登錄",
        "账号",
        "帐号",
        "账户",
        "帳號",
        "帳戶",
        "账密",
        "帳密",
        "用户",
        "用戶",
        "后台",
        "凭据",
    ),
)
_USER = r"""[`"'*]{0,2}(?P<user>[A-Za-z0-9][\w.@+-]{0,63}+)[`"'*]{0,2}"""
_PAIR = rf"(?<![!-&(-)+-9;-_a-~]){_USER}(?P<between> ?[/／] ?|[:：]| [|:] )(?!/){_MARKED}"


def _password_rule(
    cues: str | tuple[str, ...], pattern: str, accept: Callable[[secret_checks.Match], bool]
) -> Rule:
    return Rule("password", tuple(cues.split()) if isinstance(cues, str) else cues, pattern, accept)


def _argument_rules(cues: str, before: str) -> list[Rule]:
    """Return the rules for a value after `before`, with quotes and without."""
    return [
        _password_rule(cues, f"{before}{value}", secret_checks.command_password)
        for value in (_QUOTED, _ARGUMENT)
    ]


def _option_rules(programs: str, option: str) -> list[Rule]:
    """Return the rules for an option that means a password only to these programs, as `-p` does."""
    names = "|".join(programs.split())
    return _argument_rules(programs, rf"{START}(?:{names})[\w.-]{{0,12}}+{_ARGUMENTS}(?:{option})")


# Whose password it is, at any length: "for the staging database on the office server".
_LONG_WHOSE = r"(?: (?:for|of|to|on|at|in|that|which|used|[Iw]e?) [^\n。;；]{1,120}?)"
_CHANGED = r"(?:changed|reset|rotated|updated|switched|went)"
_CHANGED_FROM = (
    rf"(?i:{_PASSWORD}(?:{_LONG_WHOSE}?(?: (?:was|is|has been|got))?(?: {_CHANGED})? from "
    rf"|{_CHINESE_ADVERB}[从從由] ?))"
)
_CHANGED_TO = (
    r"""["'`”」]?(?: (?:to|into) | ?(?:->|→) ?| ?(?:[修更]?改|重置|更新|[变變换換])[为為成到]了? ?)"""
)

_IN_SENTENCES = (
    _password_rule(
        _PASSWORD_WORDS,
        rf"{_PASSWORD}(?i:{_LONG_WHOSE}(?:{_VERB}|[:：] ?))(?=\S{{0,64}}[\d!@#$%^&]){_MARKED}",
        secret_checks.distant_password,
    ),
    _password_rule(_PASSWORD_WORDS, rf"{_CHANGED_FROM}{_MARKED}{_CHANGED_TO}", secret_checks.strong_password),
    _password_rule(
        _PASSWORD_WORDS,
        rf"{_CHANGED_FROM}[^\s，。]{{1,64}}?{_CHANGED_TO}{_MARKED}",
        secret_checks.strong_password,
    ),
    _password_rule("pass pw", rf"{START}(?i:pass|pw) {_MARKED}", secret_checks.password_after_short_word),
    # QQ Mail and others give mail programs a code of 16 letters.
    _password_rule(
        ("授权码", "授權碼", "专用密码", "專用密碼", "app password", "authorization code"),
        rf"(?i:授[权權][码碼]|[专專]用密[码碼]|app password|authorization code)(?:{IS}|{_SPACE})"
        rf"(?P<value>[a-z]{{16}}|[A-Z]{{16}}){END}",
        secret_checks.quoted_password,
    ),
    _password_rule(
        _PASSWORD_WORDS,
        rf"""{_PASSWORD}(?:(?i:{IS})| ?(?=[“「『]))\\?["'`“‘「『](?![\s,:;)+])"""
        r"""(?P<value>(?:[^\n"'`“”‘’「」『』\\•]|(?<=\w)(?:['"]|\\(?![nrtu]))(?=[A-Za-z0-9])){3,256}+)"""
        r"""\\?["'`”’」』]""",
        secret_checks.quoted_password,
    ),
    _password_rule(
        _PASSWORD_WORDS, rf"{_PASSWORD}(?i:{IS})(?:\*\*(?!\*))?+{_BARE}", secret_checks.bare_password
    ),
    _password_rule(
        _PASSWORD_WORDS,
        rf"{_PASSWORD}(?:\*{{0,2}}(?: (?:[-–—→]|->|to|of))? {{1,8}}|(?<![ -~])[都也就]?用? ?){_MARKED}",
        secret_checks.strong_password,
    ),
    _password_rule(
        _PASSWORD_WORDS,
        rf"(?<![,|\t]){_PASSWORD}(?i:{NEXT_LINE}){_BARE}{ON_ITS_OWN}",
        secret_checks.strong_password,
    ),
    _password_rule(
        ("密码", "密碼", "口令"),
        rf"{_PASSWORD}{IS}(?P<value>[一-鿿]{{1,4}}[!-~]{{4,64}}+)(?![一-鿿]| \w)",
        secret_checks.chinese_password,
    ),
    _password_rule(
        "passphrase",
        rf"(?i:passphrase{IS})(?P<value>[a-z]{{3,12}}(?: [a-z]{{3,12}}){{3,11}})(?=[.。]?(?:\n|\Z))",
        secret_checks.passphrase,
    ),
    # Google shows an app password as four groups of four letters.
    _password_rule(
        ("app password", "专用密码"),
        rf"(?i:(?:app password|专用密码){IS})(?P<value>[a-z]{{4}}(?: [a-z]{{4}}){{3}}){END}",
        secret_checks.filled_in,
    ),
    _password_rule(
        "pass pw psk",
        rf"{START}(?i:pass|pw|psk)(?: ?[:=：] ?| is |是){_MARKED}",
        secret_checks.strong_password,
    ),
    Rule(
        "password",
        ("password", "密码", "密碼"),
        rf"""(?<![!#-&(-_a-~]){_BARE}["'`]?"""
        r"(?: (?:is|as) (?:the|my|our|its) (?:[\w-]{1,20} ){0,2}password"
        r"| ?(?:就?是|作为|作為)[^\s，。]{0,8}密[码碼])",
        secret_checks.unmistakable_password,
        reach=90,
    ),
    _password_rule(
        "pin",
        rf"{START}(?:PIN|[Pp]in(?= code))(?: code| ?[码碼])?(?:{IS}| )(?P<value>\d{{4,8}}){NUMBER_END}",
        secret_checks.anything,
    ),
)

_BESIDE_A_USER = (
    _password_rule(
        _LOGIN_WORDS,
        rf"{START}(?i:{'|'.join(_LOGIN_WORDS)})[^\n.。;；(){{}}=]{{0,40}}?(?:[:：]\s{{1,8}})?{_PAIR}",
        secret_checks.paired_password,
    ),
    _password_rule("admin root", rf"(?<!:)(?=(?i:admin|root)){_PAIR}", secret_checks.paired_password),
    _password_rule(
        ("login", "log in", "sign in", "logs in"),
        rf"(?i:(?:login|logs? in|sign in)[^\n]{{0,40}}? as ){_USER} (?:with|using) {_MARKED}",
        secret_checks.unmistakable_password,
    ),
    _password_rule(
        "auth", rf"""(?i:auth) ?=? ?\(["'][^"'\n]{{1,64}}["'], ?{_QUOTED}\)""", secret_checks.strong_password
    ),
    _password_rule(
        "://",
        r"""://[^\s:/"'<>]{0,100}+:(?P<value>[^\s/"'\\\x80-\U0010ffff]{1,200})@[\w\[]""",
        secret_checks.url_password,
    ),
    # The address of a MySQL server, as Go programs take it.
    Rule(
        "password", ("@tcp(",), r"""\w:(?P<value>[^\s"']{3,64})@tcp\(""", secret_checks.url_password, reach=70
    ),
)

_IN_COMMANDS = (
    *_argument_rules(
        "pass", r"(?:(?<=[ -]-)|(?<=-[a-z]{2}-)|(?<=-[a-z]{4}-)|(?<=-[a-z]{5}-))pass(?:word|wd|phrase)? "
    ),
    *_argument_rules("-storepass -keypass", "-(?:store|key)pass "),
    *_argument_rules("requirepass masterauth", r"(?<![^\n-])(?:requirepass|masterauth) "),
    *_argument_rules("/p:", "(?<= )/p:"),
    *_option_rules("mysql mariadb 7z rar unrar", "-p"),
    *_option_rules("sshpass", "-p ?"),
    *_option_rules("mongo", r"-p (?!\d+:\d)"),
    *_option_rules("redis-cli valkey-cli", "-a "),
    *_option_rules("sqlcmd bcp ipmitool mosquitto_ zip unzip", "-P ?"),
    *_option_rules("ldap", "-w "),
    *_argument_rules("login", rf"(?<=[a-z] )login{_ARGUMENTS}-p "),
    *_option_rules("curl http", r"""(?:-u ?|--user[ =]|-a |--auth[ =])["']?[\w.@-]{1,64}+:"""),
    *_option_rules("smbclient rpcclient", r"""(?:-U ?|--user=)["']?[\w.@/\\-]{1,64}+%"""),
    *_option_rules("lftp", r"""-u ["']?[\w.@-]{1,64}+,"""),
    _password_rule(
        "sqlplus expdp impdp",
        rf"(?:sqlplus|expdp|impdp){_ARGUMENTS}\w{{1,30}}/(?P<value>[\w!#$%^*-]{{3,64}}+)(?![./])",
        secret_checks.command_password,
    ),
    *_argument_rules("htpasswd", r"htpasswd -[A-Za-z]{0,4}b[A-Za-z]{0,4} \S{1,200} \S{1,64} "),
    *_argument_rules("/user:", r"/user:\S{1,64} (?!/)"),
    _password_rule(
        "identified", rf"(?i:identified (?:with \w{{1,30}} )?by ){_QUOTED}", secret_checks.command_password
    ),
    _password_rule("password", rf"(?:PASSWORD|(?<=with )password) {_QUOTED}", secret_checks.command_password),
    _password_rule(
        "securestring", rf"(?i:securestring (?:-string )?){_QUOTED}", secret_checks.command_password
    ),
    _password_rule("password>", r"(?i:password)>(?P<value>[^\s<>•]{3,256})</", secret_checks.quoted_password),
    _password_rule(
        "echo",
        rf"""echo ["']?{_ARGUMENT}["']? ?\| ?"""
        rf"""(?:sudo -S|(?:sudo )?passwd --stdin|[^\n|]{{1,99}}--password-stdin)""",
        secret_checks.command_password,
    ),
    _password_rule(
        "echo",
        rf"""echo ["']?\w{{1,32}}:{_ARGUMENT}["']? ?\| ?(?:sudo )?chpasswd""",
        secret_checks.command_password,
    ),
)

PASSWORD_RULES = (*_IN_SENTENCES, *_BESIDE_A_USER, *_IN_COMMANDS)


# The milder kinds: ID numbers, e-mail addresses, phones and street addresses.
_FIRST_CAPITAL = "[A-Z](?<![A-Za-z0-9].)"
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


PERSONAL_RULES = (
    Rule(
        "id_number",
        (),
        r"(?=\d)(?<![A-Za-z\d-])(?P<value>(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4})(?![A-Za-z\d-])",
    ),
    Rule(
        "id_number",
        (),
        rf"(?P<value>{_FIRST_CAPITAL}[A-Z]?[0-9]{{6}} ?[(（][0-9A][)）])",
        secret_checks.hong_kong_id,
    ),
    Rule("id_number", (), rf"(?P<value>{_FIRST_CAPITAL}[1289][0-9]{{8}}){END}", secret_checks.taiwan_id),
    # A number that is called an ID is personal even when mistyped, or of a kind with no checksum.
    Rule(
        "id_number",
        ("ssn", "social security", "passport", "hkid", "身份证", "身份證", "身分證", "护照", "護照"),
        r"(?i:(?:ssn|social security|passport|hkid|身[份分][证證]|[护護]照)"
        r"(?: number| no\.?|字?[号號][码碼]?)?"
        rf"(?:{IS}| ?))(?P<value>[A-Z]{{0,2}}\d[\d -]{{4,18}}[\dXx](?:\([\dA]\))?)",
    ),
    Rule(
        "email",
        (),
        r"(?<![A-Za-z0-9._%+-])(?!git@)(?P<value>[A-Za-z0-9._%+-]{1,64}+@(?:[A-Za-z0-9-]{1,63}+\.){1,8}(?!png|jpg)[A-Za-z]{2,24})",
    ),
    Rule(
        "phone",
        ("+",),
        r"(?<![A-Za-z\d+])(?P<value>\+[1-9](?:\)?[ .-]?\(?\d){7,14})(?!\d)",
        secret_checks.phone,
    ),
    Rule(
        "phone",
        (),
        r"(?=[\d(（])(?<![A-Za-z\d_])(?<!\d[.-])(?P<value>(?:86[ -]?)?[1１][3-9３-９]\d[ -]?\d{4}[ -]?\d{4}"
        r"|(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[.-]\d{4}|09\d\d-?\d{3}-?\d{3}|07\d{3} \d{6}"
        rf"|(?:0\d{{1,3}}[ -]|[(（]0\d{{1,3}}[)）] ?)\d{{3,4}}[ -]?\d{{4}}){NUMBER_END}(?!-\d)",
    ),
    Rule(
        "phone",
        ("phone", "tel", "mobile", "cell", "call ", "whatsapp", "电话", "電話", "手机", "手機"),
        r"(?i:(?:phone|(?<![a-z])(?:tel\.?|mobile|cell|whatsapp|call \w{1,20} (?:at|on))|电话|電話|手机|手機)"
        rf"(?: number|[号號][码碼]?)?(?:{IS}| ?))(?P<value>\(?\d(?:[ ()-]{{0,2}}\d){{6,14}}){NUMBER_END}",
        secret_checks.phone,
    ),
    Rule(
        "address",
        (),
        rf"(?<![A-Za-z\d.:/-])(?P<value>(?:{_FLAT},? )?\d{{1,5}}[A-Za-z]? (?:{_PLACE} ){{1,4}}"
        rf"(?:{_STREET}){END}(?: [NS][EW]{END})?(?:\.?,? {_FLAT})?"
        rf"(?:\.?,(?: [A-Z][A-Za-z.]{{1,20}}){{1,3}},? {_POSTCODE})?)",
    ),
    Rule(
        "address",
        (),
        rf"(?:(?<!{_HAN_NAME})|(?<=[号號楼樓室]))(?P<value>{_HAN_NAME}{{2,40}}"
        rf"(?:路|街|道|巷|弄|胡同|村)(?:{_COUNT}[段巷弄]){{0,3}}{_COUNT}[号號](?![线線])[楼樓院]?"
        rf"(?:之\d{{1,3}})?(?:{_HAN_NAME}{{0,10}}?{_INDOORS}{{1,4}}(?:\d{{3,4}})?)?"
        rf"|{_HAN_NAME}{{2,40}}(?:小区|小區|花园|花園|公寓|大厦|大廈|苑|邨){_INDOORS}{{1,4}}(?:\d{{3,4}})?)",
    ),
)


# Opening with the digit itself lets `re` skip quickly to the next one.
_FIRST_DIGIT = r"\d(?<![A-Za-z\d_]\d)(?<!\d[.]\d)"
_OPEN = r"""[\\"'`*“‘「『]{0,4}"""
_KEY = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"
_BASE64 = "[A-Za-z0-9+/=]"
# Between the lines of a key: white space, as such or escaped, and the line numbers of a file listing.
_PEM_GAP = r"(?:(?:\s|\\{1,2}[nr]|[0-9]{1,6}\|){1,40}+)"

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
# All of a Cookie header after its first name: each site has its own name for the one that logs in.
_COOKIE_NAME = r"[A-Za-z_][A-Za-z0-9_.-]{0,63}+="
_COOKIE_VALUE = r"[!#-&(-+\--:<-\[\]-_a-~]{0,4096}+"
_COOKIES = rf"{_COOKIE_NAME}(?P<value>{_COOKIE_VALUE}(?:; ?{_COOKIE_NAME}{_COOKIE_VALUE}){{0,100}}+)"


def _key_value(shortest: int) -> str:
    return rf"(?P<value>[A-Za-z0-9_+/~-][A-Za-z0-9_+/.~-]{{{shortest - 1},}}(?<!\.){_MORE_PARTS})"


def _vendor_rule(cues: str, value: str) -> Rule:
    return Rule(
        "api_key",
        tuple(cues.split()),
        rf"{START}(?P<value>(?:{value}){_VENDOR_REST})",
        secret_checks.vendor_key,
    )


def _number_rule(kind: str, rest: str, accept: Callable[[re.Match[str]], bool]) -> Rule:
    """Return the rule for a number. `rest` is what follows the first digit."""
    return Rule(kind, (), rf"(?P<value>{_FIRST_DIGIT}(?:{rest})){NUMBER_END}", accept)


RULES = (
    # Anthropic, OpenAI, OpenRouter, DeepSeek, Moonshot, DashScope and many more share this prefix.
    _vendor_rule("sk-", rf"sk-{_KEY}{{16,}}"),
    _vendor_rule("sk_ rk_ whsec_", rf"(?:[sr]k_(?:live|test)_|sk_|whsec_){_ALNUM}{{20,}}"),
    _vendor_rule(
        "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_", rf"gh[opsur]_{_ALNUM}{{20,}}|github_pat_[A-Za-z0-9_]{{22,}}"
    ),
    _vendor_rule(
        "glpat- xai- pplx- tvly- nvapi- pypi-",
        rf"(?:glpat-|tvly-|nvapi-|pypi-Ag){_KEY}{{20,}}|(?:xai|pplx)-{_ALNUM}{{30,}}",
    ),
    _vendor_rule("hf_ gsk_ npm_ r8_ ntn_ dop_v1_", rf"(?:hf|gsk|npm|r8|ntn|dop_v1)_{_ALNUM}{{30,}}"),
    _vendor_rule("xox xapp-", rf"(?:xox[abeprs]|xapp)-[0-9]{_KEY}{{10,}}"),
    _vendor_rule("akia asia", rf"A[KS]IA[A-Z0-9]{{16}}{END}"),
    _vendor_rule("aiza ya29. gocspx-", rf"(?:AIza|ya29\.|GOCSPX-){_KEY}{{28,}}"),
    # Aliyun, Tencent Cloud and Volcengine.
    _vendor_rule("ltai akid aklt", rf"LTAI{_ALNUM}{{12,}}|AKID{_ALNUM}{{28,}}|AKLT{_KEY}{{28,}}"),
    # Feishu's access tokens.
    _vendor_rule("t-g10", r"t-g10[A-Za-z0-9_.]{28,}(?<!\.)"),
    Rule("api_key", ("eyj",), rf"{START}(?<![_-])(?P<value>eyJ{_KEY}{{8,}}+\.{_KEY}{{8,}}+\.{_KEY}{{8,}})"),
    # Telegram's bots: the number before the colon is public.
    Rule("api_key", (":aa",), rf"(?<=[0-9]{{6}}):(?P<value>AA{_KEY}{{30,}})", secret_checks.filled_in),
    # Whoever has the address of a Slack, Discord or Feishu webhook can post to it.
    Rule(
        "api_key",
        ("hooks.slack.com/", "/api/webhooks/", "/bot/v2/hook/"),
        r"(?:hooks\.slack\.com/services|/api/webhooks/[0-9]{1,30}|/bot/v2/hook)/(?P<value>[A-Za-z0-9/_-]{24,})",
        secret_checks.filled_in,
    ),
    Rule("api_key", ("bearer ",), rf"(?i:bearer) {_key_value(16)}", secret_checks.named_key),
    Rule(
        "api_key",
        ("authorization",),
        rf"(?i:authorization{IS}{_OPEN}(?:basic|bot) ){_key_value(12)}",
        secret_checks.filled_in,
    ),
    Rule(
        "api_key",
        _KEY_WORDS,
        rf"{_KEY_NAME}(?:(?i:{IS})| |(?<![ -~])){_OPEN}{_key_value(16)}",
        secret_checks.named_key,
    ),
    Rule(
        "api_key",
        ("api", "secret", "access", "auth"),
        rf"(?i:(?:{_SECRET_NAME}){IS}){_OPEN}{_key_value(8)}",
        secret_checks.assigned_key,
    ),
    # Here the first part may be short, as in `12|…`, and Django's keys hold brackets.
    Rule(
        "api_key",
        ("api", "secret", "access", "auth", "_key", "_token", "bearer "),
        rf"(?:(?:(?i:{_SECRET_NAME})|_KEY|_TOKEN)(?i:{IS})|Bearer ){_OPEN}"
        r"(?P<value>(?:(?!&\w{1,30}=)[!#-&(-+\--:=?-Z^_a-z|~]){16,256}(?<![.:?)*]))",
        secret_checks.key_with_symbols,
    ),
    Rule(
        "api_key",
        _KEY_WORDS,
        rf"{_KEY_NAME}(?i:{NEXT_LINE}){_key_value(16)}{ON_ITS_OWN}",
        secret_checks.named_key,
    ),
    Rule("api_key", ("cookie",), rf"(?i:cookies?(?:{IS}| )){_OPEN}{_COOKIES}", secret_checks.login_cookies),
    Rule(
        "api_key",
        ("sessdata", "bili_jct", "phpsessid", "jsessionid", "bduss"),
        rf"(?i:sessdata|bili_jct|phpsessid|jsessionid|bduss)(?:{IS}| ){_OPEN}(?P<value>{_COOKIE_VALUE})",
        secret_checks.login_cookies,
    ),
    Rule("api_key", ("://",), rf"://(?P<value>{_KEY}{{20,200}}+):?@\w", secret_checks.named_key),
    Rule(
        "private_key",
        ("private key",),
        rf"PRIVATE KEY(?: BLOCK)?-----{_PEM_GAP}?(?:[A-Z][A-Za-z-]{{1,20}}: [^\n\\]{{1,80}}{_PEM_GAP}){{0,4}}"
        rf"(?P<value>{_BASE64}{{20,}}+"
        rf"(?:{_PEM_GAP}(?:{_BASE64}{{20,}}+|{_BASE64}++(?={_PEM_GAP}?(?:-----END|=))))*+)",
    ),
    Rule("private_key", ("age-secret-key-",), r"AGE-SECRET-KEY-(?P<value>1[A-Z0-9]{50,})"),
    *PASSWORD_RULES,
    _number_rule("chinese_id", r"\d{5}[ -]?\d{8}[ -]?\d{3}[\dXxＸ]", secret_checks.chinese_id),
    _number_rule(
        "bank_card",
        r"\d{14,18}|\d{3}(?:[ -]\d{4}){3}|\d{3}[ -]\d{6}[ -]\d{5}|\d{5} \d{13}",
        secret_checks.bank_card,
    ),
    _number_rule("bank_card", r"\d{3}(?:[ -]\d{4}){3}[ -]\d{1,3}", secret_checks.bank_card),
    *PERSONAL_RULES,
)
