import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_web.text.fold import fold, unfold

AWKWARD = st.text("aAßéÉe\u0301 ﬁ½ｶﾞカ\u3099備份后後서\u1109\u1165\u200d👩ำน้İ\n")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Straße", "STRASSE"),
        ("résumé", "resume"),
        ("Łódź Ørsted", "lodz orsted"),
        ("İstanbul", "istanbul"),
        ("ΟΔΌΣ", "οδος"),
        ("ＮＧＩＮＸ", "nginx"),
        ("ｶﾞｲﾄﾞ", "ガイド"),
        ("機器學習的後臺", "机器学习的后台"),
        ("這裡看著", "这里看着"),
        ("doesn’t", "doesn't"),
        ("❤\ufe0f", "❤"),
        ("soft\u00adware", "software"),
        ("كَتَبَ", "كتب"),
        (unicodedata.normalize("NFD", "서울 ガイド"), "서울 ガイド"),
    ],
)
def test_spellings_of_one_word_fold_alike(one, other):
    assert fold(one) == fold(other)


@pytest.mark.parametrize(("part", "whole"), [("カ", "ガ"), ("서", "설"), ("ดี", "ดู"), ("कि", "का")])
def test_marks_that_change_the_word_are_kept(part, whole):
    assert fold(part) not in fold(whole)


@given(st.one_of(AWKWARD, st.text()))
def test_folding_twice_changes_nothing_more(text):
    assert fold(fold(text)) == fold(text)


@given(AWKWARD, AWKWARD)
def test_a_place_in_the_folded_text_leads_back_to_the_original(before, after):
    text = f"{before}#{after}"
    assert unfold(text, fold(text).index("#")) == len(before)
    assert unfold(text, len(fold(text))) == len(text)


def test_everyday_simplified_words_fold_to_themselves():
    assert fold("为什么怎么这么") == fold("為什麼怎麼這麼") == "为什么怎么这么"
