from hypothesis import given
from hypothesis import strategies as st

from hermes_web.upkeep.report import topics
from hermes_web.upkeep.report.topics import UserMessage


def said(*texts):
    return [UserMessage(str(number), text) for number, text in enumerate(texts)]


def found(*texts, earlier=()):
    return [topic.text for topic in topics.find_topics(said(*texts), said(*earlier))]


def test_english_phrases_come_whole_and_filler_does_not():
    assert found(
        "Can you please check the Rate Limits for PostgreSQL?",
        "Thanks, that's good. Why is the rate limit so low?",
        "Please check postgresql again, thanks",
        "It's the rate limit again",
    ) == ["Rate Limits", "PostgreSQL"]


def test_chinese_phrases_come_whole_in_the_script_they_were_written_in():
    assert set(
        found(
            "幫我看一下數據庫為什麼這麼慢",
            "请把数据库迁到Docker里，谢谢",
            "帮我写一篇公众号文章",
            "这篇公众号文章的标题可以改一下吗？",
            "用docker部署，顺便备份数据库",
        )
    ) == {"數據庫", "公众号文章", "Docker"}


def test_chinese_question_words_are_no_topics():
    assert found("番茄怎么种", "黄瓜怎麼摘", "为什么下雨", "什么颜色") == []


def test_what_is_always_talked_about_gives_way_to_what_is_new():
    week = ["standup", "standup?", "standup!", "passport", "my passport"]
    assert found(*week) == ["standup", "passport"]
    ranked = topics.find_topics(said(*week), said(*["the standup"] * 30))
    assert [(topic.text, topic.is_new) for topic in ranked] == [("passport", True), ("standup", False)]


def test_secrets_links_and_pasted_code_are_no_topics():
    text = "https://example.org/page ```import numpy``` password: tulip-Kettle-93x"
    assert found(f"a {text}", f"b {text}") == ["password"]


@given(
    st.lists(
        st.text(st.sampled_from("ab s.数據库的ﬁİß㍿Ａé\u0301\nの") | st.characters(), max_size=30), max_size=4
    )
)
def test_a_topic_is_always_something_that_was_written(texts):
    assert all(any(topic in text for text in texts) for topic in found(*texts, *texts, earlier=texts))
