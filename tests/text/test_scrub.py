import json
from urllib.parse import quote, quote_plus

import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st

from hermes_web.errors import Unreadable
from hermes_web.history.tombstones import Tombstones
from hermes_web.text.scrub import PLACEHOLDER, Scrubber, is_binary, occurrences
from tests.support.traces import KEY

CHINESE = '门禁密码是"青瓷"\\九七'
texts = st.text('ab门禁"\\\n 😀é', min_size=6, max_size=14)
noise = st.text("xyz中 \n,", max_size=20)


@pytest.fixture(params=["known", "tombstone"])
def scrubber_of(request):
    if request.param == "known":
        return Scrubber.of
    return lambda *texts: Tombstones.decode(Tombstones.of(texts).encode()).scrubber()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_keeps_its_encoding_and_line_ends(scrubber_of, encoding, ending):
    def saved(middle):
        return f"第一行\n{middle} 之后\n".replace("\n", ending).encode(encoding)

    assert scrubber_of("门禁密码\n青瓷九七").data(saved("门禁密码\n青瓷九七")) == saved(PLACEHOLDER)


def test_a_tool_call_loses_the_text_and_keeps_its_ids_and_shape(scrubber_of):
    def call(text):
        arguments = json.dumps({"content": f"记住 {text}", "file": json.dumps({"key": text})})
        return json.dumps([{"id": f"call_{CHINESE}", "function": {"arguments": arguments}}]).encode()

    assert scrubber_of(CHINESE).record(call(CHINESE)) == call(PLACEHOLDER)


def test_a_match_that_starts_inside_an_escape_is_no_match(scrubber_of):
    record = json.dumps({"content": "line\n0rthwind-77"}).encode()
    assert scrubber_of("n0rthwind-77").record(record) == record


def test_a_number_in_arguments_goes_but_one_of_the_record_stays(scrubber_of):
    record = json.dumps({"at": 6222021234567894, "arguments": '{"card": 6222021234567894}'}).encode()
    assert json.loads(scrubber_of("6222021234567894").record(record)) == {
        "at": 6222021234567894,
        "arguments": json.dumps({"card": PLACEHOLDER}),
    }


def test_a_skill_header_stays_yaml(scrubber_of):
    header = scrubber_of(KEY).text(f"description: {KEY} opens it\ntags: [{KEY}]")
    assert yaml.safe_load(header) == {"description": f"{PLACEHOLDER} opens it", "tags": [PLACEHOLDER]}


def test_a_password_is_found_in_a_url(scrubber_of):
    assert scrubber_of("p@ss/w0rd!").text("db://me:p%40ss%2Fw0rd%21@host") == f"db://me:{PLACEHOLDER}@host"


@given(texts, noise, noise, st.booleans(), st.booleans())
def test_nested_json_stays_json_and_a_tombstone_finds_what_the_text_finds(text, before, after, inner, outer):
    assume(text.strip() == text)
    arguments = json.dumps({"content": before + text + after}, ensure_ascii=inner)
    record = json.dumps({"arguments": arguments}, ensure_ascii=outer).encode()
    scrubbed = Scrubber.of(text).record(record)
    content = json.loads(json.loads(scrubbed)["arguments"])["content"]
    assert text not in content
    assert content.startswith(before)
    assert content.endswith(after)
    assert Tombstones.of([text]).scrubber().record(record) == scrubbed


ESCAPES = [
    quote,
    quote_plus,
    lambda text: quote(text, safe="!'()*+"),
    lambda text: "".join(f"%{byte:02x}" for byte in text.encode()),
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("&", "\\u0026").replace("+", "\\u002B"),
]


@given(st.text('a4F门"\\\n 😀%+/&', max_size=10), st.lists(st.sampled_from(ESCAPES), max_size=3))
def test_a_text_is_found_under_any_layers_of_escapes(middle, layers):
    text = spelled = f"Zq{middle}W0rd"
    for escape in layers:
        spelled = escape(spelled)
    before, after = "前 \\n 100% a+b %20 =", "; \\u4e2d 后"
    found = occurrences(before + spelled + after, [text, "absent"])
    assert found == [(len(before), len(before + spelled), text)]
    for scrubber in (Scrubber.of(text), Tombstones.of([text]).scrubber()):
        assert scrubber.text(before + spelled + after) == before + PLACEHOLDER + after


def test_escapes_are_undone_in_utf_16_and_a_url_may_hold_gbk(scrubber_of):
    saved = '\ufeff{"key": "%s"}'
    for encoding in ("utf-16-le", "utf-16-be"):
        scrubbed = scrubber_of("p&ssw0rd").data((saved % "p\\u0026ssw0rd").encode(encoding))
        assert scrubbed == (saved % PLACEHOLDER).encode(encoding)
    assert scrubber_of("青瓷九七").text(f"?q={quote('青瓷九七', encoding='gbk')}&") == f"?q={PLACEHOLDER}&"


@pytest.mark.parametrize(
    ("path", "data", "expected"),
    [
        ("a.sqlite", b"SQLite format 3\0", True),
        ("a.pdf", b"%PDF-1.4\nxref\n", True),
        ("a.pb", b"\n\x16alice.wong@example.org\x10\x01", True),
        ("a.mp3", b"\xff\xfe\0\0\x01\0", True),
        ("a.txt", "门禁\r\n".encode("gbk"), False),
        ("a.txt", "门禁\r\n".encode("utf-16"), False),
        ("a.log", b"\x1b[31mred\x1b[0m\a", False),
        ("SKILL.md", b"A stray \0", False),
    ],
)
def test_binary_files_are_told_from_text(path, data, expected):
    assert is_binary(data, path) == expected


def test_tombstones_merge_in_any_order_and_do_not_hold_the_text():
    a, b = Tombstones.of([KEY]), Tombstones.of([KEY])
    assert a != b
    assert (a | b).encode() == (b | a | b).encode()
    assert (a | b) - a == b
    assert (a | b).epoch == 2
    assert not any(KEY[at : at + 6].encode() in a.encode() for at in range(9))


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"[]",
        b'{"format": 3, "tombstones": []}',
        b'{"format": 1, "tombstones": [{"salt": "a", "marks": [["utf-8", 0, "", "b"]]}]}',
        b'{"format": 1, "tombstones": [{"salt": "a", "marks": [["utf-8", 3, "abc", "b"]]}]}',
    ],
)
def test_a_damaged_list_of_tombstones_is_not_taken_for_an_empty_one(data):
    with pytest.raises(Unreadable):
        Tombstones.decode(data)
