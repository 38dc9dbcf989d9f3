import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.text import encoding

SAMPLES = [
    ("gbk", "用户住在杭州，喜欢简短的回答。\n§\n数据库每天凌晨三点备份。"),
    ("gbk", "用户住在杭州"),
    ("big5", "使用者住在台北，喜歡簡短的回答。\n§\n資料庫每天備份。"),
    ("cp932", "ユーザーは東京に住んでいます。\n§\n短い回答が好きです。"),
    ("cp949", "사용자는 서울에 살고 있습니다.\n§\n짧은 답변을 좋아합니다."),
    ("cp1252", "The café opens at nine – “sharp”.\n§\nZoë prefers metric units."),
    ("cp1251", "Пользователь живёт в Казани.\n§\nЛюбит короткие ответы."),
    ("utf-16", "用户住在杭州。\n§\nMetric units."),
    ("utf-16-le", "Short answers.\n§\nMetric units."),
    ("utf-16-be", "Short answers.\n§\nMetric units."),
]


@pytest.mark.parametrize(("name", "text"), SAMPLES)
def test_the_likeliest_reading_is_what_was_saved(name, text):
    assert encoding.readings(text.encode(name))[0].text == text


def test_a_file_that_is_part_utf8_and_part_gbk_is_read_whole():
    data = "智能体写的一行。\n§\n".encode() + "记事本加的一行。".encode("gbk")
    assert encoding.readings(data)[0].text == "智能体写的一行。\n§\n记事本加的一行。"


@given(st.binary())
def test_any_bytes_have_a_reading_that_can_be_saved(data):
    assert all(isinstance(reading.text.encode(), bytes) for reading in encoding.readings(data))
    assert encoding.readings(data)


@given(st.booleans(), st.lists(st.sampled_from(["a", "数", " ", "\n", "\r\n", "\r"])).map("".join))
def test_text_that_went_through_a_browser_untouched_gives_the_same_bytes(has_mark, text):
    data = (encoding.BOM * has_mark + text).encode()
    assert encoding.from_editor(encoding.for_editor(data).replace("\n", "\r\n"), data) == data


def test_a_new_line_takes_the_ending_of_its_file():
    assert encoding.from_editor("a\nnew\nb\n", b"a\r\nb\r\n") == b"a\r\nnew\r\nb\r\n"
    assert encoding.from_editor("a\r\nnew\r\nb\r\n", b"a\nb\n") == b"a\nnew\nb\n"
