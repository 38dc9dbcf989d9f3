"""How people write passwords down: in sentences, beside a user name, in commands and in addresses."""

from collections.abc import Callable

from hermes_web.text import secret_checks as checks
from hermes_web.text.secret_syntax import END, IS, NEXT_LINE, NUMBER_END, ON_ITS_OWN, START, Rule

_WORDS = ("pass", "pwd", "密码", "密碼", "口令", "授权码", "授權碼")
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


def _rule(cues: str | tuple[str, ...], pattern: str, accept: Callable[[checks.Match], bool]) -> Rule:
    return Rule("password", tuple(cues.split()) if isinstance(cues, str) else cues, pattern, accept)


def _argument(cues: str, before: str) -> list[Rule]:
    """Return the rules for a value after `before`, with quotes and without."""
    return [_rule(cues, f"{before}{value}", checks.command_password) for value in (_QUOTED, _ARGUMENT)]


def _option(programs: str, option: str) -> list[Rule]:
    """Return the rules for an option that means a password only to these programs, as `-p` does."""
    names = "|".join(programs.split())
    return _argument(programs, rf"{START}(?:{names})[\w.-]{{0,12}}+{_ARGUMENTS}(?:{option})")


_IN_SENTENCES = (
    _rule(
        _WORDS,
        rf"""{_PASSWORD}(?:(?i:{IS})| ?(?=[“「『]))\\?["'`“‘「『](?![\s,:;)+])"""
        r"""(?P<value>(?:[^\n"'`“”‘’「」『』\\•]|(?<=\w)(?:['"]|\\(?![nrtu]))(?=[A-Za-z0-9])){3,256}+)"""
        r"""\\?["'`”’」』]""",
        checks.quoted_password,
    ),
    _rule(_WORDS, rf"{_PASSWORD}(?i:{IS})(?:\*\*(?!\*))?+{_BARE}", checks.bare_password),
    _rule(
        _WORDS,
        rf"{_PASSWORD}(?:\*{{0,2}}(?: (?:[-–—→]|->|to|of))? {{1,8}}|(?<![ -~])[都也就]?用? ?){_MARKED}",
        checks.strong_password,
    ),
    _rule(_WORDS, rf"(?<![,|\t]){_PASSWORD}(?i:{NEXT_LINE}){_BARE}{ON_ITS_OWN}", checks.strong_password),
    _rule(
        ("密码", "密碼", "口令"),
        rf"{_PASSWORD}{IS}(?P<value>[一-鿿]{{1,4}}[!-~]{{4,64}}+)(?![一-鿿]| \w)",
        checks.chinese_password,
    ),
    _rule(
        "passphrase",
        rf"(?i:passphrase{IS})(?P<value>[a-z]{{3,12}}(?: [a-z]{{3,12}}){{3,11}})(?=[.。]?(?:\n|\Z))",
        checks.passphrase,
    ),
    # Google shows an app password as four groups of four letters.
    _rule(
        ("app password", "专用密码"),
        rf"(?i:(?:app password|专用密码){IS})(?P<value>[a-z]{{4}}(?: [a-z]{{4}}){{3}}){END}",
        checks.filled_in,
    ),
    _rule("pass pw psk", rf"{START}(?i:pass|pw|psk)(?: ?[:=：] ?| is |是){_MARKED}", checks.strong_password),
    Rule(
        "password",
        ("password", "密码", "密碼"),
        rf"""(?<![!#-&(-_a-~]){_BARE}["'`]?"""
        r"(?: (?:is|as) (?:the|my|our|its) (?:[\w-]{1,20} ){0,2}password"
        r"| ?(?:就?是|作为|作為)[^\s，。]{0,8}密[码碼])",
        checks.unmistakable_password,
        reach=90,
    ),
    _rule(
        "pin",
        rf"{START}(?:PIN|[Pp]in(?= code))(?: code| ?[码碼])?(?:{IS}| )(?P<value>\d{{4,8}}){NUMBER_END}",
        checks.anything,
    ),
)

_BESIDE_A_USER = (
    _rule(
        _LOGIN_WORDS,
        rf"{START}(?i:{'|'.join(_LOGIN_WORDS)})[^\n.。;；(){{}}=]{{0,40}}?(?:[:：]\s{{1,8}})?{_PAIR}",
        checks.paired_password,
    ),
    _rule("admin root", rf"(?<!:)(?=(?i:admin|root)){_PAIR}", checks.paired_password),
    _rule(
        ("login", "log in", "sign in", "logs in"),
        rf"(?i:(?:login|logs? in|sign in)[^\n]{{0,40}}? as ){_USER} (?:with|using) {_MARKED}",
        checks.unmistakable_password,
    ),
    _rule("auth", rf"""(?i:auth) ?=? ?\(["'][^"'\n]{{1,64}}["'], ?{_QUOTED}\)""", checks.strong_password),
    _rule(
        "://",
        r"""://[^\s:/"'<>]{0,100}+:(?P<value>[^\s/"'\\\x80-\U0010ffff]{1,200})@[\w\[]""",
        checks.url_password,
    ),
    # The address of a MySQL server, as Go programs take it.
    Rule("password", ("@tcp(",), r"""\w:(?P<value>[^\s"']{3,64})@tcp\(""", checks.url_password, reach=70),
)

_IN_COMMANDS = (
    *_argument(
        "pass", r"(?:(?<=[ -]-)|(?<=-[a-z]{2}-)|(?<=-[a-z]{4}-)|(?<=-[a-z]{5}-))pass(?:word|wd|phrase)? "
    ),
    *_argument("-storepass -keypass", "-(?:store|key)pass "),
    *_argument("requirepass masterauth", r"(?<![^\n-])(?:requirepass|masterauth) "),
    *_argument("/p:", "(?<= )/p:"),
    *_option("mysql mariadb 7z rar unrar", "-p"),
    *_option("sshpass", "-p ?"),
    *_option("mongo", r"-p (?!\d+:\d)"),
    *_option("redis-cli valkey-cli", "-a "),
    *_option("sqlcmd bcp ipmitool mosquitto_ zip unzip", "-P ?"),
    *_option("ldap", "-w "),
    *_argument("login", rf"(?<=[a-z] )login{_ARGUMENTS}-p "),
    *_option("curl http", r"""(?:-u ?|--user[ =]|-a |--auth[ =])["']?[\w.@-]{1,64}+:"""),
    *_option("smbclient rpcclient", r"""(?:-U ?|--user=)["']?[\w.@/\\-]{1,64}+%"""),
    *_option("lftp", r"""-u ["']?[\w.@-]{1,64}+,"""),
    _rule(
        "sqlplus expdp impdp",
        rf"(?:sqlplus|expdp|impdp){_ARGUMENTS}\w{{1,30}}/(?P<value>[\w!#$%^*-]{{3,64}}+)(?![./])",
        checks.command_password,
    ),
    *_argument("htpasswd", r"htpasswd -[A-Za-z]{0,4}b[A-Za-z]{0,4} \S{1,200} \S{1,64} "),
    *_argument("/user:", r"/user:\S{1,64} (?!/)"),
    _rule("identified", rf"(?i:identified (?:with \w{{1,30}} )?by ){_QUOTED}", checks.command_password),
    _rule("password", rf"(?:PASSWORD|(?<=with )password) {_QUOTED}", checks.command_password),
    _rule("securestring", rf"(?i:securestring (?:-string )?){_QUOTED}", checks.command_password),
    _rule("password>", r"(?i:password)>(?P<value>[^\s<>•]{3,256})</", checks.quoted_password),
    _rule(
        "echo",
        rf"""echo ["']?{_ARGUMENT}["']? ?\| ?"""
        rf"""(?:sudo -S|(?:sudo )?passwd --stdin|[^\n|]{{1,99}}--password-stdin)""",
        checks.command_password,
    ),
    _rule(
        "echo", rf"""echo ["']?\w{{1,32}}:{_ARGUMENT}["']? ?\| ?(?:sudo )?chpasswd""", checks.command_password
    ),
)

PASSWORD_RULES = (*_IN_SENTENCES, *_BESIDE_A_USER, *_IN_COMMANDS)
