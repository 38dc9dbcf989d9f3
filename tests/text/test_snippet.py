import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.text.query import mark, opening, parse, snippet
from hermes_web.text.secrets import MASK, find

FILLER = "lorem ipsum dolor " * 60
VALUE = "Zq7Xw9Kv" * 5
SECRETS = [
    f"sk-{VALUE}",
    f"The password for the shed is {VALUE[:16]}",
    f"api_key: {VALUE * 30}",
    f'密码是 "Zq7X {VALUE[:8]} {VALUE[:8]} w9Kv"',
    "-----BEGIN PRIVATE KEY-----\n" + f"{VALUE}{VALUE[:24]}\n" * 25 + "-----END PRIVATE KEY-----",
]


def marked(found):
    return [text for text, matched in found.parts if matched]


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ("strasse", "Die Straße … ist gesperrt", ["Straße"]),
        ("备份", "…請先備份資料庫", ["備份"]),
        ("cafe", "ﬁrst cafe\u0301, then CAFÉ", ["cafe\u0301", "CAFÉ"]),
        ("ガイド", "観光ｶﾞｲﾄﾞです", ["ｶﾞｲﾄﾞ"]),
        ("deploy* NOT tonight", "deployed tonight", ["deploy"]),
        ('"good morning" morning', "good\n morning", ["good morning"]),
    ],
)
def test_the_original_spelling_is_marked(query, text, expected):
    assert marked(snippet(f"{FILLER}{text} {FILLER}", parse(query))) == expected


def test_terms_far_apart_are_each_shown():
    found = snippet(f"{FILLER} apples {FILLER} pears {FILLER}", parse("pears apples"))
    assert marked(found) == ["apples", "pears"]
    assert len(found.text) < 350
    assert found.text.count("…") == 3


def test_a_text_without_the_terms_shows_its_opening():
    assert snippet("Short\nand plain", parse("role:user")).text == "Short and plain"


def test_marking_keeps_the_whole_text():
    text = f"{FILLER}\n猫 and 貓"
    assert mark(text, parse("猫")).text == text
    assert marked(mark(text, parse("猫"))) == ["猫", "貓"]


@given(st.sampled_from(SECRETS), st.integers(0, 160), st.sampled_from(" \n"), st.booleans())
def test_no_cut_shows_part_of_a_secret(secret, distance, gap, before):
    between = f"{gap}{'. ' * (distance // 2)}{gap}"
    text = FILLER + (f"{secret}{between}needle" if before else f"needle{between}{secret}") + f" {FILLER}"
    assert find(text)
    shown = snippet(text, parse("needle")).text + opening(text[len(FILLER) :], distance)
    assert "needle" in shown
    assert not any(piece in shown for piece in ("Zq", "7X", "w9", "Kv"))


def test_searching_for_a_secret_does_not_reveal_it():
    assert snippet(f"key sk-{VALUE} here", parse("zq7x*")).text == f"key {MASK} here"
