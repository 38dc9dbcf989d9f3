import re

import polib
import pytest

from hermes_web import message
from scripts import messages

PLACEHOLDER = re.compile(r"%\(\w+\)\w|\{\w+\}|</?\w+")


@pytest.mark.parametrize("catalogue", messages.CATALOGUES, ids=lambda path: path.parts[-3])
def test_every_text_is_translated_with_the_same_placeholders(catalogue):
    entries = polib.pofile(str(catalogue)).translated_entries()
    translated = {entry.msgid: entry.msgstr or entry.msgstr_plural[0] for entry in entries}
    texts = messages.extract()
    assert translated.keys() == texts.keys(), "Run `make messages`, and translate what is new."
    for text, (plural, _) in texts.items():
        assert set(PLACEHOLDER.findall(translated[text])) == set(PLACEHOLDER.findall(plural or text)), text


@pytest.mark.parametrize(
    ("accepted", "word"), [("zh-CN", "记忆"), ("zh-TW", "記憶"), ("zh-HK", "記憶"), ("fr", "Memory")]
)
def test_the_browsers_language_is_used(client, accepted, word):
    assert f"<title>{word} · " in client.get("/memory/", headers={"Accept-Language": accepted}).text


@pytest.mark.parametrize("catalogue", messages.CATALOGUES, ids=lambda path: path.parts[-3])
def test_shelves_and_recall_have_no_second_chinese_name(catalogue):
    """A shelf is 备用区, and to recall is 回想."""
    assert re.findall("[书書]架|召回|回[忆憶]", catalogue.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    ("what", "sentence"), [(message.msg("the notes"), "你修改了笔记"), ("SOUL.md", "你修改了 SOUL.md")]
)
def test_a_space_sets_off_a_latin_name_and_no_chinese_phrase(what, sentence):
    chinese = message.catalogue("zh_Hans")
    said = message.msg("%(who)s changed %(what)s", who=message.msg("You"), what=what)
    assert said.render(chinese.gettext, chinese.ngettext) == sentence
