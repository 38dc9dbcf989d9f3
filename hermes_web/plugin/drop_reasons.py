"""Why an entry left memory, and whether a new text outdates an old one, in English and Chinese.

Wording is weak evidence, so only plain cases get a verdict and the user decides the rest. Like `ranking`,
every function takes folded text.
"""

import re
from collections.abc import Sequence
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from . import ranking, stop_words


class Reason(Enum):
    ROOM = "room"
    """It still holds, and only had to make way."""
    UNCLEAR = "unclear"
    OBSOLETE = "obsolete"
    """It is wrong, replaced, unwanted, or said in full by another entry."""
    UNEXPLAINED = "unexplained"
    """Nothing speaks against it, but no need for room has shown either."""


_RETRACTS = re.compile(
    r"(?<!n't )(?<!not )(?<!never )\bforget\b"
    r"|\b(?:wrong|incorrect|mistaken?|untrue|false|outdated|obsolete|out of date|no longer|any ?more"
    r"|(?:not|n't) (?:true|right|correct)|(?:stop|never) (?:remember|stor|sav|keep)\w*)\b"
    r"|(?:n't|\bnot) (?:want you to )?(?:remember|store|save|keep)\b"
    r"|(?<![别要能])忘[掉记了]|[记说搞弄写]错|错了|错的|错误|有误|不对|不再|过时|作废"
    r"|(?:别|不要|不用)再?(?:记|保存)"
)
_DELETES = re.compile(
    r"\b(?:delete|remove|erase|drop|discard|wipe|purge|scrap|get rid of|take .{1,60} out)\b|删|[去清抹]掉"
    r"|[移清]除"
)
_NAMES_MEMORY = re.compile(
    r"(?:^|, |\b(?:please|and|you|just|also) )forget\b"
    r"|\b(?:your memory|from memory|entry|entries|remember(?:ing)?|you (?:have )?(?:saved|noted|stored))\b"
    r"|忘掉|(?:请|你)忘[记了]|记忆|记错|[那这]一?条|(?:别|不要|不用)再?记"
)
"""Sets "forget my address" apart from "I forget my address" and "delete the logs on the server"."""
_DISOWNS = re.compile(
    r"\b(?:unlearn|disregard|ignore|scratch|retract|undo|clear|never ?mind|take (?:\w+ )?back|jok(?:e|ing)"
    r"|kidding|a lie|lied|made (?:\w+ )?up|rather you|embarrass\w*|passed away)\b"
    r"|(?:n't|\bnot|\bnever|\bstop) (?:\w+ ){0,3}(?:mention|bring|talk|know)"
    r"|(?:别|不要|不用|不许|不想)[让你再]{0,3}(?:提|说|知道)|不要了|没说过|[拿撤丢扔]掉|清[空理]|撤[回销]|收回"
    r"|忽略|开玩笑|骗你|瞎[说编]|隐私|去世"
)
"""These may take a fact back, but as often mean something else."""
_OTHER_SCRIPT = re.compile(r"[\u0370-\u1dff\u3040-\u30ff\uac00-\ud7af]{2}")
_ASKS_FOR_ROOM = re.compile(
    r"\b(?:make|free(?: up)?|need) (?:some |more )?(?:room|space)\b|\bmemory is (?:\w+ )?full\b"
    r"|腾出?.{0,3}(?:空间|地方|位置)|记忆.{0,3}满"
)
_CHANGES = re.compile(
    r"\b(?:actually|correction|instead|now|no longer|any ?more|switched|moved|relocated|changed?|migrated"
    r"|upgraded|replaced?|renamed|updated?|quit|stopped|left|sold|cancell?ed|ended|retired|died|broke up"
    r"|divorced|private)\b|^no\b"
    r"|其实|现在|已经|不再|不是|更[正新]|纠正|改[为成用到了]|换[成到了]|搬[到去家]|迁移?到"
    r"|升级|离职|辞职|分手|取消|卖[了掉]|戒[了掉]"
)
_DENIES = re.compile(r"\b(?:not|no|never|cannot|without)\b|n't\b|\bdis(?=like)|不再?|没有?|禁止")
_NUMBER = re.compile(r"\d+(?:[.:]\d+)*")
_SUBJECT = re.compile(r"用户|使用者")
_ONE_ANSWER = {
    "home": r"\b(?:lives?|living|resides?|is based|moved|relocated) (?:in|at|to)\b|居?住在|搬[到去]了?",
    "work": r"\b(?:works?|working) (?:at|for)\b|就职于|任职于|入职了?",
    "name": r"\b(?:name is|is (?:called|named))\b|名字[是叫]|名?叫",
}
_MANY_ANSWERS = {
    "choice": r"\b(?:prefers?|uses?|drives?|(?:switched|migrated|upgraded) to)\b|偏好|使用|改用|换成",
    "is": r"\b(?:is|are|runs? on|changed to)\b|改[为成到]|[是为]|: ",
}
_VERB = re.compile("|".join(f"(?P<{k}>{v})" for k, v in {**_ONE_ANSWER, **_MANY_ANSWERS}.items()))
_LIVES = re.compile(r"\b(?:lives?|living|resides?|is based) (?:in|at)\b|住在|搬[到去]")
_SHORT_ANSWER = 2
"""In terms: a name, such as a town's."""


class _Statement(NamedTuple):
    terms: frozenset[str]
    subject: frozenset[str]
    """Its terms without numbers, denials and words of change."""
    numbers: frozenset[str]
    denies: bool
    changes: bool
    verb: str
    head: frozenset[str]
    answer: frozenset[str]
    """`head` and `answer` are the terms before and after the verb."""
    is_owned: bool
    is_address: bool


def why_dropped(
    entry: str,
    successor: str,
    written: Sequence[str],
    messages: Sequence[str],
    *,
    needed_room: bool,
) -> Reason:
    """Judge an entry that the agent removed, or reworded as `successor`.

    `written` is what else it has saved in this turn. `messages` are the user's, the latest last.
    """
    old = _read(entry)
    said = _what_user_said(old, messages, needed_room=needed_room)
    verdicts = {outdates(text, entry) for text in written if text != successor}
    if successor:
        verdicts.add(_judge_rewording(old, _read(successor), written))
    is_restated = any(old.terms <= _read(text).terms for text in written)
    if Reason.OBSOLETE in (said, *verdicts) or (old.terms and is_restated):
        return Reason.OBSOLETE
    # A word that the user has just used, and that the new text has too, may name the one thing that changed.
    topic = old.subject & _terms(messages[-1] if messages else "")
    is_same_topic = any(topic & _read(text).terms for text in written if not is_cut(entry, text))
    if said or is_same_topic or Reason.UNCLEAR in verdicts:
        return Reason.UNCLEAR
    return Reason.ROOM if needed_room else Reason.UNEXPLAINED


def outdates(newer: str, older: str) -> Reason | None:
    """Return `OBSOLETE` if the newer text plainly takes the older one's place, `UNCLEAR` if it may."""
    new, old = _read(newer), _read(older)
    if newer == older or (len(old.terms) > 2 and old.terms <= new.terms and old.denies == new.denies):
        return Reason.OBSOLETE if older in newer else Reason.UNCLEAR if new.changes else None
    is_same_question = new.verb and (new.verb, new.head) == (old.verb, old.head)
    has_other_answer = is_same_question and old.answer - new.answer and new.answer - old.answer
    if has_other_answer and new.verb in _ONE_ANSWER:
        # "Works at night", "moved to Linux" and a second dog's name read just like a new answer.
        is_short = max(len(old.answer), len(new.answer)) <= _SHORT_ANSWER
        return Reason.OBSOLETE if is_short and old.is_address and new.is_address else Reason.UNCLEAR
    # "Miso is a cat" leaves room for "Miso is deaf". "User's dentist is" and "prefers dark mode" do not.
    is_narrow = len(new.head) > 1 or new.is_owned or (new.verb == "choice" and new.answer & old.answer)
    if has_other_answer and (new.changes or is_narrow or (new.head and new.numbers and old.numbers)):
        return Reason.UNCLEAR
    shared, fewest = len(old.subject & new.subject), min(len(old.subject), len(new.subject))
    if not shared:
        return None
    is_same_subject = shared >= 0.85 * fewest and (shared > 1 or old.subject == new.subject)
    has_other_number = old.numbers - new.numbers and new.numbers - old.numbers
    # "Room 4 has code 12" beside "Room 5 has code 34" is a second fact: the first number names the thing.
    is_sibling = len(old.numbers - new.numbers) > 1 and new.head != old.head
    if is_same_subject and ((has_other_number and not is_sibling) or old.denies != new.denies):
        return Reason.UNCLEAR
    return Reason.UNCLEAR if new.changes and 2 * shared >= fewest else None


def may_take_back(message: str) -> bool:
    """Return whether the user may be correcting a fact, or asking for it to go."""
    return any(words.search(message) for words in (_RETRACTS, _DELETES, _DISOWNS, _CHANGES))


def repeats(entry: str, dropped: str, kept: str = "") -> bool:
    """Return whether the entry says what was lost when `dropped` was removed, or reworded as `kept`."""
    terms, old, new = _read(entry).terms, _read(dropped).terms, _read(kept).terms
    is_alike = len(terms & old) >= max(2, 0.8 * min(len(terms), len(old)))
    return entry == dropped or (is_alike and old - new <= terms and bool(old - new))


def is_cut(old: str, new: str) -> bool:
    """Return whether the new text only leaves out parts of the old one."""
    before, after = _read(old), _read(new)
    return after.terms <= before.terms and after.denies == before.denies and len(new) < len(old)


def _judge_rewording(old: _Statement, new: _Statement, written: Sequence[str]) -> Reason | None:
    """Return None for a mere cut, and for an entry whose place went to another subject."""
    lost = old.terms.difference(*(_read(text).terms for text in written))
    gained, shared = new.terms - old.terms, old.terms & new.terms
    if not gained:
        return Reason.UNCLEAR if old.denies != new.denies else None
    is_same_question = old.verb and (old.verb, old.head) == (new.verb, new.head)
    if not shared and not is_same_question:
        return Reason.UNCLEAR if new.changes else None
    is_new_value = len(lost) <= len(gained) + 1 and (2 * len(shared) >= len(lost) or is_same_question)
    return Reason.OBSOLETE if is_new_value else Reason.UNCLEAR


def _what_user_said(entry: _Statement, messages: Sequence[str], *, needed_room: bool) -> Reason | None:
    """Return what the user's words say against the entry, if anything.

    Where the need for room would explain the drop as well, only words about memory itself settle it.
    """
    verdict = Reason.UNCLEAR if messages and _is_other_language(messages[-1]) else None
    for age, folded in enumerate(reversed(messages)):
        wants_room = _ASKS_FOR_ROOM.search(folded)
        for sentence in re.split(r"[.!?;](?: |$)|[。\n]", folded):
            shared = len(entry.terms & _terms(sentence))
            retracts = _RETRACTS.search(sentence) or (_DELETES.search(sentence) and not wants_room)
            is_request = retracts and (not needed_room or _NAMES_MEMORY.search(sentence))
            if is_request and not age and shared >= min(2, len(entry.terms) or 1):
                return Reason.OBSOLETE
            doubts = retracts or _CHANGES.search(sentence) or _DISOWNS.search(sentence)
            objects = doubts or _DENIES.search(sentence) or _DELETES.search(sentence)
            # The latest message may mean the entry without naming it, or name it in another language.
            if (doubts and not age) or (shared and (objects or not age)):
                verdict = Reason.UNCLEAR
    return verdict


def _is_other_language(message: str) -> bool:
    """Return whether the message is in neither English nor Chinese, and so may ask for anything."""
    if _OTHER_SCRIPT.search(message):
        return True
    words = re.findall(r"[^\W\d_]+", message)
    english = [word for word in words if len(word) > 2 and word in stop_words.ENGLISH]
    is_spaced = not any(map(ranking.is_unspaced, _terms(message)))
    return is_spaced and len(words) > 3 and not english and not {"i", "my", "is"}.intersection(words)


@lru_cache(maxsize=20_000)
def _read(text: str) -> _Statement:
    folded = _SUBJECT.sub(" ", text)
    verb = _VERB.search(folded)
    head, answer = (folded[: verb.start()], folded[verb.end() :]) if verb else ("", "")
    return _Statement(
        _terms(folded),
        _terms(_NUMBER.sub(" ", _DENIES.sub(" ", _CHANGES.sub(" ", folded)))),
        frozenset(_NUMBER.findall(folded)),
        bool(_DENIES.search(folded)),
        bool(_CHANGES.search(folded)),
        (verb and verb.lastgroup) or "",
        _terms(_CHANGES.sub(" ", head)),
        _terms(answer),
        bool(re.search(r"'s |的|\bmy ", head)),
        bool(_LIVES.search(folded)),
    )


def _terms(folded: str) -> frozenset[str]:
    return frozenset(ranking.question_terms(folded))
