import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.errors import Invalid, Unreadable
from hermes_web.text import encoding

SAMPLES = [
    ("gbk", "用户住在杭州，喜欢简短的回答。\n§\n数据库每天凌晨三点备份。"),
    ("gbk", "用户住在杭州"),
    ("big5", "使用者住在台北，喜歡簡短的回答。\n§\n資料庫每天備份。"),
    ("cp932", "ユーザーは東京に住んでいます。\n§\n短い回答が好きです。"),
    ("cp949", "사용자는 서울에 살고 있습니다.\n§\n짧은 답변을 좋아합니다."),
    ("cp1251", "Пользователь живёт в Казани.\n§\nЛюбит короткие ответы."),
    ("utf-16", "用户住在杭州。\n§\nMetric units."),
    ("utf-16-le", "Short answers.\n§\nMetric units."),
    ("utf-16-be", "Short answers.\n§\nMetric units."),
]


@pytest.mark.parametrize(("name", "text"), SAMPLES)
def test_a_file_converts_to_what_was_saved(name, text):
    assert encoding.convert(text.encode(name), "MEMORY.md") == text
    assert encoding.decode_text(text.encode(name)) == text


@pytest.mark.parametrize("name", ["cp1252", "gbk", "big5"])
def test_a_file_with_too_little_to_go_by_is_named_and_takes_a_choice(name):
    text = "Metric units.\n§\nShort answers."
    with pytest.raises(Unreadable, match=r"USER\.md .*line 2"):
        encoding.convert(text.encode(name), "USER.md")
    assert text in [
        encoding.convert(text.encode(name), "", c) for c in encoding.choices_for(text.encode(name))
    ]


@pytest.mark.parametrize("first", ["智能体写的一行。", "Written by the agent."])
def test_a_file_that_is_part_utf8_and_part_gbk_is_named_and_takes_a_choice(first):
    added = "记事本加的一行，用户住在杭州，喜欢简短的回答。"
    data = f"{first}\n§\n".encode() + added.encode("gbk")
    with pytest.raises(Unreadable, match="line 3"):
        encoding.convert(data, "MEMORY.md")
    assert encoding.convert(data, "MEMORY.md", "gbk") == f"{first}\n§\n{added}"
    assert encoding.decode_text(data).startswith(f"{first}\n§\n")


@pytest.mark.parametrize("choice", ["ascii", "no-such-encoding", "hex", "a\0"])
def test_a_choice_that_does_not_fit_lists_those_that_do(choice):
    with pytest.raises(Invalid, match="Choose one of: gb18030"):
        encoding.convert("用户住在杭州。".encode("gbk"), "MEMORY.md", choice)


@given(st.binary())
def test_any_bytes_can_be_searched_and_have_a_choice_that_can_be_saved(data):
    assert isinstance(encoding.decode_text(data).encode(), bytes)
    assert all(isinstance(encoding.convert(data, "", c).encode(), bytes) for c in encoding.choices_for(data))
    assert encoding.choices_for(data)


@given(st.booleans(), st.lists(st.sampled_from(["a", "数", " ", "\n", "\r\n", "\r"])).map("".join))
def test_text_that_went_through_a_browser_untouched_gives_the_same_bytes(has_mark, text):
    data = (encoding.BOM * has_mark + text).encode()
    assert encoding.from_editor(encoding.for_editor(data).replace("\n", "\r\n"), data) == data


def test_a_new_line_takes_the_ending_of_its_file():
    assert encoding.from_editor("a\nnew\nb\n", b"a\r\nb\r\n") == b"a\r\nnew\r\nb\r\n"
    assert encoding.from_editor("a\r\nnew\r\nb\r\n", b"a\nb\n") == b"a\nnew\nb\n"
