"""What the agent failed to keep from a conversation: facts about the user, and procedures."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from hermes_web.errors import Invalid, Refusal
from hermes_web.llm.question import NUMBER, TEXT, Answer, Question, list_of, object_of, one_of
from hermes_web.message import msg
from hermes_web.text import pairs, words
from hermes_web.upkeep.assist import dialogue, drafting, proposals, vetting
from hermes_web.upkeep.assist.dialogue import Dialogue, Script
from hermes_web.upkeep.assist.drafting import Procedure, name_from
from hermes_web.upkeep.assist.proposals import Proposal, ReviewResult
from hermes_web.upkeep.assist.tasks import Asker, Task
from memory import queries
from skills import library
from skills.skill import Skill

MOST_FACTS = 8
_MOST_SKILLS = 8
_CONFIDENCE = "Confidence runs from 0 to 100. Write in the user's language."
_FACT = object_of(message=NUMBER, quote=TEXT, text=TEXT, store=one_of("user", "memory"), confidence=NUMBER)
_PROCEDURE = object_of(
    name=TEXT,
    description=TEXT,
    steps=list_of(TEXT, 15),
    pitfalls=list_of(TEXT, 6),
    verification=TEXT,
    confidence=NUMBER,
)
_HOW = (
    "Give a short lower-case English name with hyphens, one sentence on when to use it, only the steps "
    "that worked, with their exact commands, the pitfalls that errors or the user's corrections showed, "
    "and how to verify the result. Write <SECRET> for a secret."
)
_REVIEW = Question(
    "Find what an agent should keep from this conversation and has not kept yet. Empty lists are a good "
    "answer.\n"
    "Facts: lasting things that the user said about themselves (store: user) or their systems (store: "
    "memory). Give the message's number, the user's exact words, and the fact as one short sentence. Leave "
    "out whatever is temporary, uncertain or sensitive, such as health, money, contact details and "
    "credentials.\n"
    f"Procedures: a way of doing a task that will come up again. {_HOW} If a listed skill covers the task, "
    f"give its name, and only what it lacks. {_CONFIDENCE}",
    "",
    object_of(facts=list_of(_FACT, MOST_FACTS), procedures=list_of(_PROCEDURE, 2)),
)
_DRAFT = Question(
    f"Turn the task that the agent did in this conversation into a reusable skill. {_HOW} {_CONFIDENCE}",
    "",
    _PROCEDURE,
)


def prepare_review(asker: Asker, talk: Dialogue) -> Task[ReviewResult]:
    entries = [
        entry.text
        for file in queries.read_all(asker.workspace)
        if not file.store.is_shelf
        for entry in file.entries
    ]
    share, skills = asker.room(_REVIEW) // 6, _related(asker, talk)
    listed = "".join(
        f"- {skill.name}: {dialogue.clip(asker.mask(skill.description), 120)}\n" for skill in skills
    )
    known = "".join(f"- {dialogue.clip(asker.mask(text), 200)}\n" for text in entries)
    context = f"Already in memory:\n{known[:share]}\nSkills:\n{listed[: share // 2]}\n"
    with suppress(Refusal, IndexError):
        text = asker.mask(proposals.main_text(asker.workspace, skills[0]))
        context += f"The text of {skills[0].name}:\n{text[:share]}\n\n"
    context += "The conversation:\n"
    written = _script(asker, talk, asker.room(_REVIEW) - len(context))

    def conclude(answers: Sequence[Answer]) -> ReviewResult:
        outcome = ReviewResult()
        for fact in answers[0].records("facts")[:MOST_FACTS]:
            _consider_fact(
                asker, talk, written, fact, [*entries, *(p.text for p in outcome.proposals)], outcome
            )
        for found in answers[0].records("procedures")[:2]:
            _consider_procedure(asker, talk, written, found, skills, outcome)
        return outcome

    return Task(asker, [replace(_REVIEW, material=context + written.text)], conclude, written.notes)


def prepare_draft(asker: Asker, talk: Dialogue) -> Task[ReviewResult]:
    written = _script(asker, talk, asker.room(_DRAFT))

    def conclude(answers: Sequence[Answer]) -> ReviewResult:
        _consider_procedure(asker, talk, written, answers[0], [], outcome := ReviewResult())
        return outcome

    return Task(asker, [replace(_DRAFT, material=written.text)], conclude, written.notes)


def _script(asker: Asker, talk: Dialogue, room: int) -> Script:
    if not talk.turns:
        raise Invalid(msg("This conversation has no messages."))
    return dialogue.write_script(talk, asker.mask, room)


def _related(asker: Asker, talk: Dialogue) -> list[Skill]:
    """Those that the agent read, and then those that share the most words with the user's requests."""
    used, subject = (
        talk.skills("skill_view"),
        words.topics(" ".join(r.text[:500] for r in talk.requests[:40])),
    )

    def rank(skill: Skill) -> int:
        return 100 * (skill.name in used) + len(subject & words.topics(f"{skill.name} {skill.description}"))

    found = [skill for skill in library.load(asker.workspace).live if skill.is_versioned and rank(skill)]
    return sorted(found, key=rank, reverse=True)[:_MOST_SKILLS]


def _consider_fact(
    asker: Asker, talk: Dialogue, written: Script, fact: Answer, entries: Sequence[str], outcome: ReviewResult
) -> None:
    """Only the user's own words count as evidence: a web page in a tool's result does not."""
    text, quote = fact.text("text"), fact.line("quote")
    objection = vetting.of_fact(text, quote, written.by_user.get(fact.number("message") or 0, ""))
    if not objection and _is_known(text, entries):
        objection = "known"
    store = "memory" if fact.text("store") == "memory" else "user"
    found = _signed(Proposal("entry", store, text, reason=f"“{asker.mask(quote)}”"), asker, talk, fact)
    outcome.consider(asker.workspace, found, asker.threshold, objection)


def _is_known(text: str, entries: Sequence[str]) -> bool:
    new = pairs.read(text)
    relations = ((pairs.compare(new, pairs.read(entry)), entry) for entry in entries)
    return any(
        relation is pairs.Relation.IDENTICAL
        or (relation is pairs.Relation.REPEATS and len(text) <= len(entry))
        for relation, entry in relations
    )


def _consider_procedure(
    asker: Asker,
    talk: Dialogue,
    written: Script,
    answer: Answer,
    skills: Sequence[Skill],
    outcome: ReviewResult,
) -> None:
    steps, pitfalls = (
        [re.sub(r"^(?:\d+[.)、]|[-*]) +", "", text) for text in answer.texts(key)]
        for key in ("steps", "pitfalls")
    )
    name, description = answer.line("name"), answer.line("description")
    found = Procedure(
        name_from(name, description),
        description,
        "",
        steps,
        pitfalls,
        answer.text("verification"),
        talk.is_chinese,
    )
    try:
        if skill := next((skill for skill in skills if name in (skill.name, skill.path)), None):
            made = Proposal(
                "patch", skill.path, found.as_addition(proposals.main_text(asker.workspace, skill))
            )
        else:
            found = found.with_free_name(drafting.taken_names(asker.workspace))
            made = Proposal("skill", found.name, found.as_skill())
    except Refusal:
        outcome.left_out["invalid"] += 1
        return
    objection = (
        "invalid" if not skill and not steps else vetting.of_skill_text(made.text, written.own, written.text)
    )
    outcome.consider(asker.workspace, _signed(made, asker, talk, answer), asker.threshold, objection)


def _signed(made: Proposal, asker: Asker, talk: Dialogue, answer: Answer) -> Proposal:
    confidence = answer.percent("confidence")
    return replace(made, model=asker.endpoint.model, confidence=confidence, session_id=talk.conversation.id)
