"""Telling a real secret from what only has its shape, and finding secrets in tables.

Each check takes a match with a group `value`, and rules out placeholders, code, ordinary words or a wrong
checksum.
"""

import re
from collections.abc import Iterator
from itertools import cycle

Match = re.Match[str]

_PLACEHOLDER = (
    r"xxxx|XXXX|\*\*\*|\.\.\.|^(?:\$[A-Z_a-z]+\Z|\$[A-Z_0-9]+\Z|\$[{(]|%[(A-Z]|<|\{|\[)"
    r"|(?i:example|placeholder|change_?me|redacted|\(forgotten|•|(?<![a-z0-9])(?:your|dummy|xxx(?![a-z0-9]))|[-_]here\Z)"
)
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_CODE_OR_PATH = (
    r"\(?[A-Za-z_.]{3,}[(\[](?!\w*+[)\]][A-Za-z0-9])"
    r"|[A-Za-z_]+(?:\.[A-Za-z_]+)+\Z|[A-Z]+(?:_[A-Z0-9]+)+\Z|[~.]*/|--|\w+://"
    r"|(?i:(?:[a-z_-]*[_-]|my|the|new|old|user|db|api)?"
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key)s?(?:[_-][a-z_-]*)?\Z)"
)
# What follows "the password is" in a sentence that does not give it away.
_ORDINARY_WORD = (
    r"(?i)[a-z-]+(?:ed|ing|ble|ly|ive|less|ional)|(?:in|un)?(?:correct|valid|known|safe|secure|set|available)"
    r"|wrong|empty|blank|weak|strong|short|long|hidden|same|different|fine|okay|good|here|there|below|above"
    r"|unique|random|private|mandatory|necessary|temporary|forgotten|lost|stolen|kept|sent|shown|given|right"
    r"|none|null|true|false|string|bytes|text|default|undefined|optional|present|absent|elsewhere|reset"
    r"|1password|bitwarden|keepass(?:xc)?|lastpass|keychain|vault|bcrypt|argon2\w*|sha-?\d+|base64|\d+-\w+s?"
)
_ABOUT_AN_OPTION = (
    r"flags?|options?|arg(?:ument)?s?|parameters?|value|prompts?|switch|file|and|are|the|for|with|when|that"
    r"|will|can|not|from|you|only|also|but|instead|takes|sets|may|must|should|unless|was|via|stdin|host|port"
)
# What has digits and is still no password: an address, a file, a version, a time, a size or a standard.
_OTHER_NAME = (
    r"(?i)[\w.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}|[\w./-]+\.[a-z]{2,4}(?::\d+)?|v?\d+(?:\.\d+)+[\w.-]*"
    r"|\d{4}-\d\d-\d\d.*|\d+[a-z]{1,3}|oauth ?2\w*|pbkdf2\S*|aes-?\d+\S*|[\w-]+@(?:v?\d+\.[\d.]+|latest|main)"
)
_USER_WORD = r"(?i:user(?: ?name)?|login|account|e-?mail|ssid|用[户戶]名?|[账帐帳][号號户戶])"
_USER_AND_PASSWORD = rf"{_USER_WORD} ?(?:[/&和与與及、]|and)? ?(?i:pass(?:word|wd)?|pwd?|密[码碼])|[账帳]密"
_COMMON_USER = r"(?i)admin(?:istrator)?|root|ubuntu|pi|postgres|sa|guest|user|test|demo|deploy"
_LOGIN = (
    r"(?i)user ?name|用[户戶]名|log ?[io]n|sign ?in|cred|wi-?fi|登[录陆入錄]|[账帐帳][号號户戶]|后台|凭据"
)
_CARD_ISSUER = r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7]|35)\d{14}|3[47]\d{13}|(?:6[025]\d\d|9558|9559)\d{12,15}"
_CHINESE_ID = r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{3}"
_TAIWAN_LETTERS = "ABCDEFGHJKLMNPQRSTUVXYWZIO"


_PASSWORD = r"pass(?:word|wd|phrase)|pwd|密码|密碼|口令"
_KEY = r"key|token|secret|密钥|密鑰|金鑰|令牌"
_HEADING = re.compile(
    rf"(?i)(?:[\w-]{{1,20}}[ _]|[一-鿿]{{1,6}}|api|app)?(?:(?P<password>{_PASSWORD})|{_KEY})"
)
_USER_HEADING = re.compile(r"(?i)user(?: ?name)?|login|account|ssid|用[户戶]名?|[账帐帳][号號户戶]")
_ENDS_A_CELL = re.compile(rf"(?:{_PASSWORD}|{_KEY})[*`\"]{{0,2}} {{0,40}}(?:[|│\t,]|\r?\n)")
_CELL = re.compile(r"""[\s*`"']*+(?P<value>[!-~]{4,256}?)(?:\*\*)?[`"']?\s*""")
_LONGEST_ROW = 2000


def anything(_match: Match) -> bool:
    return True


def filled_in(match: Match) -> bool:
    """Accept any value that is not a placeholder."""
    return not re.search(_PLACEHOLDER, match["value"])


def vendor_key(match: Match) -> bool:
    """Accept a key, but not a name that begins like one, such as `sk-learn-compatible-models`."""
    return filled_in(match) and bool(re.search(r"[0-9A-Z]|[a-z]{20}", match["value"][3:]))


def named_key(match: Match) -> bool:
    """Accept a random value after a word such as "token", which also names coins, paths and public links."""
    value = match["value"]
    if not filled_in(match) or re.match(r"[~.]*/[a-z.]+/|0x[0-9a-fA-F]{40}\Z|[A-Z]+(?:_[A-Z]+)+[=:]", value):
        return False
    if "alt=media" in match.string[max(0, match.start() - 16) : match.start()]:
        return False
    return bool(re.search(_UUID, value)) or any(map(_looks_random, re.findall(r"[A-Za-z0-9+/]{10,}", value)))


def assigned_key(match: Match) -> bool:
    """Accept a value after `api_key =` and the like, even a short or wordy one."""
    value = match["value"]
    if not filled_in(match) or re.match(_CODE_OR_PATH, value[:128]):
        return False
    mixed = re.search(r"[0-9]", value) and re.search(r"[A-Za-z]", value)
    return bool(mixed or re.fullmatch(r"[a-z]{16,}|[A-Z]{16,}|[0-9]{16,}", value)) or _looks_random(value)


def key_with_symbols(match: Match) -> bool:
    """Accept a random value with symbols, which the plainer rules would take in part or not at all."""
    value = match["value"]
    if (
        not filled_in(match)
        or re.match(_CODE_OR_PATH, value)
        or re.match(r"(?:arn|urn|sha\d+|env|file):", value)
    ):
        return False
    has_symbol = re.search(r"[!#$%&(*:^|?@]", value) and not re.search(r"@[\w-]+\.[a-z]|\$[A-Z{]{3}", value)
    return bool(has_symbol) and _looks_random(re.sub("[^A-Za-z0-9]", "", value))


def quoted_password(match: Match) -> bool:
    """Accept anything but a placeholder, code, a path or an ordinary word."""
    value = match["value"]
    if not filled_in(match) or re.match(_CODE_OR_PATH, value) or re.fullmatch(_ORDINARY_WORD, value):
        return False
    return not _is_user_of_a_pair(match)


def bare_password(match: Match) -> bool:
    """Accept a plain word only at the end of a clause: "is sunflower." but not "is under the mat"."""
    if not quoted_password(match):
        return False
    if not re.fullmatch(r"[A-Z]?[a-z]+(?:[-_/'][a-z]+)*|[A-Z]+", match["value"]):
        return True
    return not re.match(r" +[A-Za-z(=|]|:", match.string[match.end() : match.end() + 8])


def strong_password(match: Match) -> bool:
    """Accept only letters with digits or a symbol, or a long number. No "is" or colon came before."""
    mixed = re.search(r"[A-Za-z].*[0-9]|[0-9].*[A-Za-z]|[0-9]{6}|[A-Za-z][!@#$%^&]+[A-Za-z]", match["value"])
    return bool(mixed) and quoted_password(match) and not re.fullmatch(_OTHER_NAME, match["value"])


def unmistakable_password(match: Match) -> bool:
    """Accept only mixed case with digits, or a symbol. The words round the value say little."""
    value = match["value"]
    is_mixed = all(re.search(letters, value) for letters in ("[a-z]", "[A-Z]", "[0-9]"))
    if len(value) < 6 or re.search(r"""[/\\=(\[{<"']""", value) or not strong_password(match):
        return False
    return bool(re.search("[!@#$%^&*]", value) or (is_mixed and not re.search(r"[-_.].*[-_.]", value)))


def distant_password(match: Match) -> bool:
    """Accept a strong value after a long subject, unless another sentence or subject began on the way."""
    between = match.string[match.start() : match.start("value")]
    if re.search(r"[.!?,] |(?i: (?:and|but|is|are|was|see) .* (?:is|was)\b)", between):
        return False
    return len(match["value"]) >= 6 and strong_password(match)


def password_after_short_word(match: Match) -> bool:
    """Accept a value after "pass", which is also a verb: one with a symbol, or one beside a login."""
    before = match.string[max(0, match.start() - 60) : match.start()].rpartition("\n")[2]
    is_login = re.search(rf"{_LOGIN}|ssh |\w@\d|\buser \S+ \Z", before)
    has_symbol = re.search(r"\w[!#$%^&]|[A-Z]\w*@", match["value"])
    return bool(is_login or has_symbol) and unmistakable_password(match)


def login_cookies(match: Match) -> bool:
    """Accept cookies if one is long and random, as a login is and a theme or a language is not."""
    values = (cookie.partition("=")[2].strip("=") or cookie for cookie in match["value"].split(";"))
    return any(
        len(value) >= 16
        and not re.search(_PLACEHOLDER, value)
        and not re.match(_CODE_OR_PATH, value)
        and _looks_random(re.sub("[^A-Za-z0-9]", "", value))
        for value in values
    )


def paired_password(match: Match) -> bool:
    """Accept the second half of `user / value`, unless it is a path, a port or the tag of an image."""
    before = match.string[max(0, match.start() - 4) : match.start("user")]
    if re.search(_USER_AND_PASSWORD, before) and not re.fullmatch(_USER_WORD, match["user"]):
        return quoted_password(match)
    if (
        re.search(r"\.[a-z]{2,}\Z", match["user"])
        and "@" not in match["user"]
        and " " not in match["between"]
    ):
        return False
    is_common, is_login = re.fullmatch(_COMMON_USER, match["user"]), re.search(_LOGIN, before)
    if (
        is_login
        and (is_common or match["between"] == " / ")
        and re.fullmatch("[A-Za-z0-9]{6,}", match["value"])
    ):
        return strong_password(match)
    # Without a word about logging in, `Python3 / TypeScript5` is a list and `mira/Orchard2` a repository.
    is_sure = is_common or is_login or re.search("[!@#$%^&*]", match["value"])
    return bool(is_sure) and unmistakable_password(match)


def command_password(match: Match) -> bool:
    """Accept an option's value, but not the start of a sentence about the option."""
    value = match["value"]
    if not quoted_password(match) or re.fullmatch(r"[A-Z_]+|[\W_]+|\$\d|(?i:x+)", value):
        return False
    return not re.fullmatch(_ABOUT_AN_OPTION, value)


def chinese_password(match: Match) -> bool:
    """Accept a Chinese name with digits after it, but not a phrase that ends in a number or a program."""
    value = match["value"]
    if re.search("[在于於到存见見用由是为為成了的少多过過第个個和]|如下|默认|设置", value) or not filled_in(
        match
    ):
        return False
    return bool(re.search(r"[0-9]{3}", value))


def passphrase(match: Match) -> bool:
    words = match["value"].split()
    return not any(
        re.fullmatch(_ORDINARY_WORD, word) or re.fullmatch(_ABOUT_AN_OPTION, word) for word in words
    )


def _is_user_of_a_pair(match: Match) -> bool:
    """Return whether the value is the name, which comes first after "user and password:"."""
    start = match.start("value")
    if "user" in match.re.groupindex or not re.match(
        r"[\w.@-]+ ?[/／:] ?[!-~•]", match.string[start : start + 80]
    ):
        return False
    return bool(re.search(_USER_AND_PASSWORD, match.string[max(0, match.start() - 16) : start]))


def url_password(match: Match) -> bool:
    return filled_in(match) and not re.fullmatch(
        r"(?i)(?:my|db)?[-_]?(?:pass(?:word|wd)?|pwd?|secret|token)", match["value"]
    )


def bank_card(match: Match) -> bool:
    """Check the issuer's prefix and the Luhn digit."""
    digits = _digits(match["value"])
    if not re.fullmatch(_CARD_ISSUER, "".join(map(str, digits))):
        return False
    return (
        sum(sum(divmod(digit * weight, 10)) for digit, weight in zip(digits[::-1], cycle((1, 2)))) % 10 == 0
    )


def chinese_id(match: Match) -> bool:
    """Check by GB 11643: a region, a date of birth, a serial number and a check digit modulo 11."""
    digits = _digits(match["value"]) + ([] if match["value"][-1].isdecimal() else [10])
    if not re.fullmatch(_CHINESE_ID, "".join(map(str, digits[:17]))):
        return False
    return sum(digit * 2**place for place, digit in enumerate(reversed(digits))) % 11 == 1


def hong_kong_id(match: Match) -> bool:
    values = [int(character, 36) for character in match["value"] if character.isalnum()]
    padded = [36, *values][-9:]
    return sum(value * (9 - place) for place, value in enumerate(padded)) % 11 == 0


def taiwan_id(match: Match) -> bool:
    digits = [*divmod(_TAIWAN_LETTERS.index(match["value"][0]) + 10, 10), *_digits(match["value"])]
    return sum(map(int.__mul__, digits, (1, 9, 8, 7, 6, 5, 4, 3, 2, 1, 1))) % 10 == 0


def phone(match: Match) -> bool:
    """Accept what is not a date or a decimal."""
    return not re.match(r"\+?\d{4}-\d\d-\d\d(?!\d)|\+\d\.\d+\Z", match["value"])


def _digits(value: str) -> list[int]:
    return [int(character) for character in value if character.isdecimal()]


def _looks_random(run: str) -> bool:
    """Return whether it keeps changing between letters, capitals and digits. Names do so only a few times."""
    pieces = re.findall(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+", run)
    if run.isalpha():
        return len(run) >= 20 and len(pieces) * 3 > len(run)
    if re.fullmatch(r"[0-9a-fA-F]{16,}", run):
        return not run.isdecimal()
    return sum(piece.isdecimal() for piece in pieces) >= 2 or len(pieces) * 3.5 > len(run) >= 16


def find_in_tables(text: str, lowered: str) -> Iterator[tuple[str, int, int]]:
    """Yield the kind, start and end of each secret in a Markdown, CSV or tab-separated table.

    There a heading far from the value gives it away.
    """
    done = 0
    for cue in _ENDS_A_CELL.finditer(lowered):
        if cue.start() >= done:
            start, done = text.rfind("\n", 0, cue.start()) + 1, _line_end(text, cue.start())
            separator = next((sign for sign in "|│\t," if sign in text[start:done]), None)
            if separator and done - start < _LONGEST_ROW:
                found, done = _in_table(text, start, separator)
                yield from found


def _in_table(text: str, start: int, separator: str) -> tuple[list[tuple[str, int, int]], int]:
    """Read the rows from `start` on. Return what they hold, and where they end."""
    found, end = [], _line_end(text, start)
    columns: dict[int, re.Match[str]] = {}
    width, has_users = text.count(separator, start, end), False
    while True:
        cells = text[start:end].split(separator)
        names = [cell.strip(' \r*`"') for cell in cells]
        headings = {number: match for number, name in enumerate(names) if (match := _HEADING.fullmatch(name))}
        # In a table of settings, the name stands before the value.
        beside = {number + 1: match for number, match in headings.items()} if separator != "," else {}
        position = start
        for number, cell in enumerate(cells):
            heading = columns.get(number) or beside.get(number)
            value = heading and _CELL.fullmatch(text, position, position + len(cell))
            if heading and value and _is_secret(heading, value, has_users=has_users and number in columns):
                found.append(("password" if heading["password"] else "api_key", *value.span("value")))
            position += len(cell) + 1
        if not columns and not found:
            columns, has_users = headings, any(map(_USER_HEADING.fullmatch, names)) and separator != ","
        following = _line_end(text, end + 1)
        is_rule = text[end + 1 : following].lstrip().startswith(("+-", "├", "┡"))
        if end >= len(text) or not (is_rule or text.count(separator, end, following) == width):
            return found, end
        start, end = end + 1, following


def _is_secret(heading: re.Match[str], value: re.Match[str], *, has_users: bool) -> bool:
    if not re.search("[A-Za-z0-9]", value["value"]):
        return False
    if not heading["password"]:
        is_named = heading[0].lower() != "key" and re.fullmatch(r"[\w+/.~:=-]{16,}", value["value"])
        return bool(is_named) and named_key(value)
    return quoted_password(value) if has_users else strong_password(value)


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end
