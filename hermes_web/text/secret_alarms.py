"""Which of the values that look like secrets are worth an alarm.

Masking too much costs little, so `secrets.find` takes whatever may be a secret, and all of that stays masked.
An alarm asks the user to act, so it leaves out what is evidently something else: code, a type, a placeholder,
a test card. Each test here names one such kind.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from hermes_web.text import secrets
from hermes_web.text.secrets import Secret

_AROUND = 200
_NAME = r"[A-Za-z_$][\w$]*"
_ASSIGNED = r"""[\w\])"'?] ?(?:[:=]|:=|=>) {0,8}\Z"""
_SECRET_WORD = r"(?i:pass(?:word|wd|phrase)?|pwd?|secret|token|key|credentials?|hash)"
_OBJECT = r"(?:this|self|process|import|os|env|req|request|ctx|config|settings|args|var|local|data)"
_TYPE = (
    r"(?:String|Int|ID|Boolean|Float)!|(?:Secret|Secure)(?:Str|String|Bytes)|(?:string|str|char|byte)\[\]"
    r"|(?i:n?var)?(?i:char)\(\d+"
)
# What people write in place of a password or key when they show how to use one.
_STAND_IN = (
    r"test(?:ing)?|demo|sample|fake|mock|dummy|invalid|wrong|bad|foo|bar|baz|secret|secure|strong"
    r"|pass(?:word|wd|phrase)?|p[@a]ssw[0o]rd|key|token"
)
_FILLER = (
    r"my|your|our|new|old|some|super|very|top|the|an?|user|admin|root|db|api|app|dev|prod|local|project|access"
    r"|auth|client|jwt|valid|plain|hashed|value|string|change|me|this|in|production"
)
_COUNTING = r"0?1(?:2(?:3(?:4(?:5(?:6(?:7(?:8(?:90?)?)?)?)?)?)?)?)?|456|789|2|abc(?:d(?:ef?)?)?|xyz"
_VENDOR_PREFIX = (
    r"(?i)\A(?:[sr]k[-_](?:(?:or-v1|ant(?:-api\d\d)?|proj|live|test)[-_])?|gh[opsur]_|xox[a-z]-|hf_)"
)
_TEST_CARD = (
    r"400000\d{10}|4012888888881881|4012000033330026|5200828282828210|2223003122003222|378282246310005"
    r"|371449635398431|378734493671000|6011000990139424|3530111333300000|3566002020360505"
)
_SHORTEST_KEY = 16
_REMOTE_COMMAND = r"(?i)(?<![a-z])(?:ssh|scp|sftp|rsync|mosh|ssh-copy-id)(?![a-z])"
_MAIL_WORD = r"(?i)mail|contact|-C |邮|郵|信箱|联系|聯絡"


class _Sighting(NamedTuple):
    """A value, with what stands before and after it on its line, and in the lines nearby."""

    value: str
    before: str
    after: str
    nearby: str


def find(text: str, *, personal: bool = False, in_manual: bool = False) -> list[Secret]:
    """Return the secrets that the user should be told of, in order."""
    found = secrets.find(text, personal=personal)
    return [secret for secret in found if is_likely(text, secret, in_manual=in_manual)]


def holds_credential(text: str) -> bool:
    """Return whether the text has a password or key, and not only a card or ID number."""
    return any(secrets.KINDS[secret.kind].is_credential for secret in find(text))


def is_likely(text: str, secret: Secret, *, in_manual: bool = False) -> bool:
    """Return whether nothing shows that the value is no secret.

    `in_manual` says that the text teaches by example, as a skill does. There `secret123` is a stand-in, while
    in memory it is somebody's weak password.
    """
    before = text[max(0, secret.start - _AROUND) : secret.start]
    after = text[secret.end : secret.end + _AROUND]
    seen = _Sighting(
        text[secret.start : secret.end],
        before.rpartition("\n")[2],
        after.partition("\n")[0].rstrip(),
        f"{before}\n{after}",
    )
    tests = (*_ANYWHERE.get(secret.kind, ()), *(_IN_MANUALS.get(secret.kind, ()) if in_manual else ()))
    return not any(test(seen) for test in tests)


def _is_expression(seen: _Sighting) -> bool:
    """Recognise a call, an index or an attribute, as in `password = form.get("pw")`."""
    if not re.search(_ASSIGNED, seen.before):
        return False
    code = seen.value + seen.after
    if re.match(rf"{_OBJECT}\??\.#?[A-Za-z_][A-Za-z_.]*+(?![\d@#$%^&*-])|{_NAME}::{_NAME}", code):
        return True
    path = rf"{_NAME}(?:(?:\??\.|->)#?{_NAME})"
    if re.fullmatch(rf"{path}+!?", seen.value) and re.search(rf"{_SECRET_WORD}!?\Z", seen.value):
        return True
    # A password may hold a bracket too, but seldom one that closes round a name or a text, and ends there.
    return bool(re.match(rf"""{path}*[(\[](?:["'{{]|[)\]](?!\w)|[A-Za-z_][^\n]*[)\]](?![\w!@#]))""", code))


def _is_variable(seen: _Sighting) -> bool:
    """Recognise a name, as in `password: hashedPassword,` or `did_pass = rate >= floor`."""
    if not re.search(_ASSIGNED, seen.before) or not re.fullmatch(r"[A-Za-z_$][A-Za-z_]*", seen.value):
        return False
    is_named_so = re.search(r"[a-z](?:Pass(?:word|wd|phrase)?|Pwd|Secret|Token|Key|Hash)\Z", seen.value)
    is_operand = re.match(r" (?:[<>=!]=|[<>+*]|&&|\|\||\?\??) ", seen.after)
    return bool((is_named_so and re.match(r" ?[,;)}]", seen.after)) or is_operand)


def _is_type(seen: _Sighting) -> bool:
    """Recognise an annotation, as in `password: String!` or `Promise<string>`."""
    is_generic = re.match(r"[A-Z][A-Za-z]+<[A-Za-z][^<>]*[<>](?!\d)", seen.value + seen.after)
    return bool(re.search(_ASSIGNED, seen.before) and (is_generic or re.fullmatch(_TYPE, seen.value)))


def _is_colour(seen: _Sighting) -> bool:
    is_style = re.search(r"(?:fill|stroke|colou?r|background): ?\Z", seen.before)
    return bool(is_style and re.match(r"#[0-9a-fA-F]{3,8}(?![\w!@#])", seen.value))


def _is_verdict(seen: _Sighting) -> bool:
    """Recognise the PASS of a test's report, which a sentence follows."""
    is_login = re.search(r"(?i)user|log ?in|account|ssid|wi-?fi|host|@|\d\.\d|[账帐帳][号號]", seen.before)
    return bool(
        re.search(r"(?<![\w-])PASS: \Z", seen.before) and re.match(" [a-z]", seen.after) and not is_login
    )


def _is_about_a_failure(seen: _Sighting) -> bool:
    """Recognise a sentence on what happens with a bad password, which names none."""
    said = r"(?i)\ban? (?:wrong|invalid|incorrect|missing|empty|weak|expired) password is [`\"']?\Z"
    return seen.value.isalpha() and bool(re.search(said, seen.before))


def _is_too_short(seen: _Sighting) -> bool:
    return seen.value.isascii() and len(seen.value) < 3


def _is_cut_short(seen: _Sighting) -> bool:
    """Recognise the start of a key before an ellipsis. All signed tokens begin alike, for longer."""
    own = re.sub(_VENDOR_PREFIX, "", seen.value)
    is_start = len(own) < _SHORTEST_KEY or (own.startswith("eyJ") and own.count(".") < 2)
    return is_start and seen.after.startswith(("...", "…"))


def _is_stand_in(seen: _Sighting) -> bool:
    """Recognise a value made only of words such as “test” and “password”, and of counting."""
    own = re.sub(_VENDOR_PREFIX, "", seen.value)
    piece = rf"{_STAND_IN}|{_FILLER}|{_COUNTING}|[-_!@#$./]"
    if len(own) > 48 or not re.fullmatch(rf"(?i)(?:{piece}){{1,12}}", own):
        return False
    return bool(re.search(rf"(?i){_STAND_IN}", own))


def _is_counting(seen: _Sighting) -> bool:
    """Recognise a key such as `abc123`. People do choose such passwords, but no service issues such a key."""
    own = re.sub(_VENDOR_PREFIX, "", seen.value)
    return len(own) < _SHORTEST_KEY and bool(re.fullmatch(rf"(?i)(?:{_COUNTING}|def|[-_])+", own))


def _repeats_the_user(seen: _Sighting) -> bool:
    """Recognise the login of a throwaway service, as in `--user root --pass root`."""
    if not re.fullmatch("[a-z]{3,20}", seen.value):
        return False
    return bool(re.search(rf"""(?i:user(?:name)?|-u)["']?[ :=]{{1,3}}["']?{seen.value}\b""", seen.nearby))


def _is_test_card(seen: _Sighting) -> bool:
    """Recognise the numbers that payment services publish for tests. Most repeat two or three digits."""
    digits = "".join(str(int(character)) for character in seen.value if character.isdecimal())
    return (
        len(set(digits[2:-1])) <= 2
        or digits[:4] == digits[4:8] == digits[8:12]
        or bool(re.fullmatch(_TEST_CARD, digits))
    )


def _is_login_at_host(seen: _Sighting) -> bool:
    """Recognise `user@host` in an address or after `ssh`, which only looks like an e-mail address."""
    if re.search(r"://[^\s/]*\Z", seen.before) or re.match(
        r":(?:[~/]|\d{2,5}\b|[\w.-]+/)| -p ?\d", seen.after
    ):
        return True
    clause = re.split(r"[,;，。；]|\. ", seen.before)[-1]
    if re.search(_MAIL_WORD, clause):
        return False
    is_system_user = re.match(r"(?:root|ubuntu|debian|ec2-user|pi|deploy)@", seen.value)
    return bool(is_system_user or re.search(_REMOTE_COMMAND, clause))


def _is_example_address(seen: _Sighting) -> bool:
    stand_in = (
        r"(?i)(?:your|you|user|name|test|someone|john\.?doe|jane\.?doe)[\w.]{0,6}@.*"
        r"|.*[@.](?:(?:example|domain|company|your\w*)\.\w+|example|test|invalid)"
    )
    return bool(re.fullmatch(stand_in, seen.value))


_Tests = Mapping[str, Sequence[Callable[[_Sighting], bool]]]
_CODE = (_is_expression, _is_variable, _is_type)
_ANYWHERE: _Tests = {
    "password": (*_CODE, _is_colour, _is_verdict, _is_about_a_failure, _is_too_short),
    "api_key": (*_CODE, _is_cut_short),
    "bank_card": (_is_test_card,),
    "email": (_is_login_at_host,),
}
_IN_MANUALS: _Tests = {
    "password": (_is_stand_in, _repeats_the_user),
    "api_key": (_is_stand_in, _is_counting),
    "email": (_is_example_address,),
}
