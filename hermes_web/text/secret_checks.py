"""Telling a real secret from what only has its shape: checksums, placeholders, code and ordinary words."""

import re
from itertools import cycle

Match = re.Match[str]

_PLACEHOLDER = (
    r"xxxx|XXXX|\*\*\*|\.\.\.|^(?:\$[A-Z_a-z]+\Z|\$[A-Z_0-9]+\Z|\$[{(]|%[(A-Z]|<|\{|\[)"
    r"|(?i:example|placeholder|change_?me|redacted|\(forgotten|(?<![a-z0-9])(?:your|dummy|xxx(?![a-z0-9]))|[-_]here\Z)"
)
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_CODE_OR_PATH = (
    r"\(?[A-Za-z_.]{3,}[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]+)+\Z|[A-Z]+(?:_[A-Z0-9]+)+\Z|[~.]*/|--|\w+://"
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
_CARD_ISSUER = r"4\d{15}(?:\d{3})?|(?:5[1-5]|2[2-7]|35)\d{14}|3[47]\d{13}|(?:6[025]\d\d|9558|9559)\d{12,15}"
_CHINESE_ID = r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{3}"
_TAIWAN_LETTERS = "ABCDEFGHJKLMNPQRSTUVXYWZIO"


def anything(_match: Match) -> bool:
    return True


def filled_in(match: Match) -> bool:
    return not re.search(_PLACEHOLDER, match["value"])


def vendor_key(match: Match) -> bool:
    """Not a name that happens to begin like a key, such as `sk-learn-compatible-models`."""
    return filled_in(match) and bool(re.search(r"[0-9A-Z]|[a-z]{20}", match["value"][3:]))


def named_key(match: Match) -> bool:
    """After a word such as "token", which also names coins, paths and parts of public links."""
    value = match["value"]
    if not filled_in(match) or re.match(r"[~.]*/[a-z.]+/|0x[0-9a-fA-F]{40}\Z", value):
        return False
    if "alt=media" in match.string[max(0, match.start() - 16) : match.start()]:
        return False
    return bool(re.search(_UUID, value)) or any(map(_looks_random, re.findall(r"[A-Za-z0-9+/]{10,}", value)))


def assigned_key(match: Match) -> bool:
    """After `api_key =` and the like, even a short or wordy value counts."""
    value = match["value"]
    if not filled_in(match) or re.match(_CODE_OR_PATH, value[:128]):
        return False
    mixed = re.search(r"[0-9]", value) and re.search(r"[A-Za-z]", value)
    return bool(mixed or re.fullmatch(r"[a-z]{16,}|[A-Z]{16,}|[0-9]{16,}", value)) or _looks_random(value)


def quoted_password(match: Match) -> bool:
    value = match["value"]
    return filled_in(match) and not re.match(_CODE_OR_PATH, value) and not re.fullmatch(_ORDINARY_WORD, value)


def bare_password(match: Match) -> bool:
    """A plain word counts only at the end of a clause: "is sunflower." but not "is under the mat"."""
    if not quoted_password(match):
        return False
    if not re.fullmatch(r"[A-Z]?[a-z]+(?:[-_/'][a-z]+)*|[A-Z]+", match["value"]):
        return True
    return not re.match(r" +[A-Za-z(=|]|:", match.string[match.end() : match.end() + 8])


def strong_password(match: Match) -> bool:
    """With no "is" or colon before it, only a mix of letters and digits, or a long number, counts."""
    return quoted_password(match) and bool(
        re.search(r"[A-Za-z].*[0-9]|[0-9].*[A-Za-z]|[0-9]{6}", match["value"])
    )


def url_password(match: Match) -> bool:
    return filled_in(match) and not re.fullmatch(
        r"(?i)(?:my|db)?[-_]?(?:pass(?:word|wd)?|pwd?|secret|token)", match["value"]
    )


def bank_card(match: Match) -> bool:
    digits = _digits(match["value"])
    if not re.fullmatch(_CARD_ISSUER, "".join(map(str, digits))):
        return False
    return (
        sum(sum(divmod(digit * weight, 10)) for digit, weight in zip(digits[::-1], cycle((1, 2)))) % 10 == 0
    )


def chinese_id(match: Match) -> bool:
    """GB 11643: a region, a date of birth, a serial number and a check digit modulo 11."""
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
    """Not a date or a decimal."""
    return not re.match(r"\+?\d{4}-\d\d-\d\d(?!\d)|\+\d\.\d+\Z", match["value"])


def _digits(value: str) -> list[int]:
    return [int(character) for character in value if character.isdecimal()]


def _looks_random(run: str) -> bool:
    """Names change between letters, capitals and digits a few times; keys do so all the time."""
    pieces = re.findall(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+", run)
    if run.isalpha():
        return len(run) >= 20 and len(pieces) * 3 > len(run)
    if re.fullmatch(r"[0-9a-fA-F]{16,}", run):
        return not run.isdecimal()
    return sum(piece.isdecimal() for piece in pieces) >= 2 or len(pieces) * 3.5 > len(run) >= 16
