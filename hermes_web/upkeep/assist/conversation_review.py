"""Asking the model which facts and procedures the agent failed to keep from a conversation."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from hermes_web.errors import Invalid, Refusal
from hermes_web.llm.question import NUMBER, TEXT, Answer, Question, list_of, object_of, one_of
from hermes_web.message import msg
from hermes_web.text import pairs, words
from hermes_web.upkeep.assist import drafting, proposals, vetting
from hermes_web.upkeep.assist.dialogue import Dialogue, Script, clip, write_script
from hermes_web.upkeep.assist.drafting import Procedure, suggest_skill_name
from hermes_web.upkeep.assist.proposals import Proposal, ReviewResult
from hermes_web.upkeep.assist.tasks import Asker, Task
from memory import queries
from skills import library
from skills.skill import Skill

MAX_FACTS = 8
_MAX_SKILLS = 8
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
_SHAPE = (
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
    f"Procedures: a way of doing a task that will come up again. {_SHAPE} If a listed skill covers the task, "
    f"give its name, and only what it lacks. {_CONFIDENCE}",
    "",
    object_of(facts=list_of(_FACT, MAX_FACTS), procedures=list_of(_PROCEDURE, 2)),
)
_DRAFT = Question(
    f"Turn the task that the agent did in this conversation into a reusable skill. {_SHAPE} {_CONFIDENCE}",
    "",
    _PROCEDURE,
)


def prepare_review(asker: Asker, dialogue: Dialogue) -> Task[ReviewResult]:
    """Prepare to ask for the facts and procedures that memory and the related skills lack."""
    entries = [
        entry.text
        for file in queries.read_all(asker.workspace)
        if not file.store.is_shelf
        for entry in file.entries
    ]
    share, skills = asker.room(_REVIEW) // 6, _related_skills(asker, dialogue)
    listed = "".join(f"- {skill.name}: {clip(asker.mask(skill.description), 120)}\n" for skill in skills)
    known = "".join(f"- {clip(asker.mask(text), 200)}\n" for text in entries)
    context = f"Already in memory:\n{known[:share]}\nSkills:\n{listed[: share // 2]}\n"
    with suppress(Refusal, IndexError):
        text = asker.mask(proposals.main_text(asker.workspace, skills[0]))
        context += f"The text of {skills[0].name}:\n{text[:share]}\n\n"
    context += "The conversation:\n"
    script = _write_script(asker, dialogue, asker.room(_REVIEW) - len(context))

    def conclude(answers: Sequence[Answer]) -> ReviewResult:
        outcome = ReviewResult()
        for fact in answers[0].records("facts")[:MAX_FACTS]:
            _consider_fact(
                asker, dialogue, script, fact, [*entries, *(p.text for p in outcome.proposals)], outcome
            )
        for found in answers[0].records("procedures")[:2]:
            _consider_procedure(asker, dialogue, script, found, skills, outcome)
        return outcome

    return Task(asker, [replace(_REVIEW, material=context + script.text)], conclude, script.notes)


def prepare_draft(asker: Asker, dialogue: Dialogue) -> Task[ReviewResult]:
    """Prepare to ask for a skill made from the conversation, or a patch if a loaded one went wrong."""
    script = _write_script(asker, dialogue, asker.room(_DRAFT))

    def conclude(answers: Sequence[Answer]) -> ReviewResult:
        answer, loaded = answers[0], drafting.skill_to_patch(asker.workspace, dialogue)
        if loaded:
            answer = Answer({**answer.fields, "name": loaded.path})
        skills, outcome = [loaded] if loaded else [], ReviewResult()
        _consider_procedure(asker, dialogue, script, answer, skills, outcome)
        return outcome

    return Task(asker, [replace(_DRAFT, material=script.text)], conclude, script.notes)


def _write_script(asker: Asker, dialogue: Dialogue, room: int) -> Script:
    if not dialogue.turns:
        raise Invalid(msg("This conversation has no messages."))
    return write_script(dialogue, asker.mask, room)


def _related_skills(asker: Asker, dialogue: Dialogue) -> list[Skill]:
    """Return the skills that the agent read, then those that share most words with the requests."""
    used, subject = (
        dialogue.skills("skill_view"),
        words.topics(" ".join(r.text[:500] for r in dialogue.requests[:40])),
    )

    def rank(skill: Skill) -> int:
        return 100 * (skill.name in used) + len(subject & words.topics(f"{skill.name} {skill.description}"))

    found = [skill for skill in library.load(asker.workspace).live if skill.is_versioned and rank(skill)]
    return sorted(found, key=rank, reverse=True)[:_MAX_SKILLS]


def _consider_fact(
    asker: Asker,
    dialogue: Dialogue,
    script: Script,
    fact: Answer,
    entries: Sequence[str],
    outcome: ReviewResult,
) -> None:
    """Propose a fact if it passes vetting.

    Only the user's own words count as evidence: a web page in a tool's result does not.
    """
    text, quote = fact.text("text"), fact.line("quote")
    objection = vetting.objection_to_fact(text, quote, script.by_user.get(fact.number("message") or 0, ""))
    if not objection and is_known(text, entries):
        objection = "known"
    store = "memory" if fact.text("store") == "memory" else "user"
    found = _with_source(
        Proposal("entry", store, text, reason=f"“{asker.mask(quote)}”"), asker, dialogue, fact
    )
    outcome.consider(asker.workspace, found, asker.threshold, objection)


def is_known(text: str, entries: Sequence[str]) -> bool:
    new = pairs.read(text)
    relations = ((pairs.compare(new, pairs.read(entry)), entry) for entry in entries)
    return any(
        relation is pairs.Relation.IDENTICAL
        or (relation is pairs.Relation.REPEATS and len(text) <= len(entry))
        for relation, entry in relations
    )


def _consider_procedure(
    asker: Asker,
    dialogue: Dialogue,
    script: Script,
    answer: Answer,
    skills: Sequence[Skill],
    outcome: ReviewResult,
) -> None:
    """Propose a procedure if it passes vetting: as a patch to the skill that it names, or as a new skill."""
    steps, pitfalls = (
        [re.sub(r"^(?:\d+[.)、]|[-*]) +", "", text) for text in answer.texts(key)]
        for key in ("steps", "pitfalls")
    )
    name, description = answer.line("name"), answer.line("description")
    name_words = re.sub(r"[./\\]", " ", name)  # Else a name with a slash would be dropped as a path.
    found = Procedure(
        suggest_skill_name(name_words, description),
        description,
        "",
        steps,
        pitfalls,
        answer.text("verification"),
        dialogue.is_chinese,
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
        "invalid"
        if not skill and not steps
        else vetting.objection_to_skill_text(made.text, script.own, script.text)
    )
    outcome.consider(asker.workspace, _with_source(made, asker, dialogue, answer), asker.threshold, objection)


def _with_source(made: Proposal, asker: Asker, dialogue: Dialogue, answer: Answer) -> Proposal:
    confidence = answer.percent("confidence")
    return replace(
        made, model=asker.endpoint.model, confidence=confidence, session_id=dialogue.conversation.id
    )
