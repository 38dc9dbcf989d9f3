"""Asking the model for patches to one skill, or for a merge of two."""

from collections.abc import Sequence
from dataclasses import replace

from hermes_web.errors import Invalid
from hermes_web.history.allowlist import is_within
from hermes_web.llm.question import NUMBER, TEXT, Answer, Question, list_of, object_of, one_of
from hermes_web.message import msg
from hermes_web.upkeep.assist import dialogue, proposals, vetting
from hermes_web.upkeep.assist.proposals import Proposal, ReviewResult
from hermes_web.upkeep.assist.tasks import Asker, Task
from skills import files, header
from skills.skill import Skill

MAX_FINDINGS = 6
_FINDING = object_of(
    kind=one_of("gap", "unsafe", "verification"), problem=TEXT, old=TEXT, new=TEXT, confidence=NUMBER
)
_REVIEW = Question(
    "Review this skill, a set of instructions for an agent, for gaps, unsafe steps and missing verification. "
    "For each finding, state the problem in one sentence and give a small patch: `old` is a passage copied "
    "exactly from the skill, and `new` replaces it. Leave `old` empty to add `new` at the end. Keep to the "
    "skill's language and invent no addresses. Confidence runs from 0 to 100. No findings is a good answer.",
    "",
    object_of(findings=list_of(_FINDING, MAX_FINDINGS)),
)
_MERGE = Question(
    "Merge these two skills, sets of instructions for an agent, into one. Keep every command, value and "
    "warning exactly, and say each thing once. Give one sentence on when to use it, and the Markdown body "
    "without a header. Keep to their language. Confidence, from 0 to 100, is how sure you are that they "
    "belong together.",
    "",
    object_of(description=TEXT, body=TEXT, confidence=NUMBER),
    max_tokens=8000,
)


def prepare_review(asker: Asker, skill: Skill) -> Task[ReviewResult]:
    """Prepare to ask for patches to the body.

    The header is left alone: it decides where a skill loads and which variables it gets.
    """
    body = header.parse(_changeable_text(asker, skill)).body

    def conclude(answers: Sequence[Answer]) -> ReviewResult:
        outcome = ReviewResult()
        for finding in answers[0].records("findings")[:MAX_FINDINGS]:
            old, new = finding.text("old"), finding.text("new")
            # Only an empty text asks for a deletion, and not a missing one.
            is_patch = (old or new) and isinstance(finding.fields.get("new"), str)
            objection = "invalid" if not is_patch else vetting.objection_to_skill_text(new, body)
            reason = dialogue.clip(asker.mask(finding.text("problem")), 300)
            patch = _with_source(Proposal("patch", skill.path, new, old, reason=reason), asker, finding)
            outcome.consider(
                asker.workspace, patch, asker.threshold, "unfounded" if old not in body else objection
            )
        return outcome

    return Task(asker, [replace(_REVIEW, material=_material(asker, skill, body))], conclude)


def prepare_merge(asker: Asker, kept: Skill, other: Skill) -> Task[ReviewResult]:
    """Prepare to ask for a merge.

    `kept` keeps its name and its header, and `other` is archived in the same change.
    """
    if is_within(kept.path, other.path) or is_within(other.path, kept.path):
        raise Invalid(msg("Choose two different skills, neither inside the other."))
    if other.usage.pinned:
        raise Invalid(
            msg("%(name)s is pinned, and a merge would archive it. Unpin it first.", name=other.name)
        )
    workspace, texts = asker.workspace, [_changeable_text(asker, skill) for skill in (kept, other)]
    bodies = [header.parse(text).body for text in texts]
    if any(asker.mask(body) != body for body in bodies):
        raise Invalid(
            msg("One of these skills holds a secret, which the merge would lose. Move it to .env first.")
        )
    # Whatever would stop the merge is found before the model is paid for it.
    files.folder_move(other, other.path)
    list(proposals.supporting_file_edits(workspace, kept, other))
    seen = proposals.skills_digest(workspace, [kept, other])

    def conclude(answers: Sequence[Answer]) -> ReviewResult:
        outcome, description = ReviewResult(), answers[0].line("description") or kept.description
        body = header.parse(f"{answers[0].text('body')}\n").body.strip()
        text = header.with_field(f"{texts[0].removesuffix(bodies[0])}{body}\n", "description", description)
        source = "\n".join(bodies)
        objection = vetting.objection_to_skill_text(
            f"{description}\n{body}", source
        ) or vetting.objection_to_merge(body, *bodies)
        merge = _with_source(
            Proposal("merge", kept.path, text, other=other.path, seen=seen), asker, answers[0]
        )
        outcome.consider(workspace, merge, asker.threshold, objection)
        return outcome

    material = "\n\n".join(_material(asker, *pair) for pair in zip((kept, other), bodies, strict=True))
    return Task(asker, [replace(_MERGE, material=material)], conclude)


def _changeable_text(asker: Asker, skill: Skill) -> str:
    """Return the text of SKILL.md, or refuse if the skill is external, archived or has a broken header."""
    files.target(skill, skill.main)  # Refuses an external skill.
    if skill.state == "archived":
        raise Invalid(msg("%(name)s is archived. Bring it back first.", name=skill.name))
    if header.parse(text := proposals.main_text(asker.workspace, skill)).form != "ok":
        raise Invalid(msg("The header of %(name)s cannot be read. Repair it first.", name=skill.name))
    return text


def _material(asker: Asker, skill: Skill, body: str) -> str:
    return asker.mask(f"Skill: {skill.name}\nWhen to use it: {skill.description}\n\n{body}")


def _with_source(made: Proposal, asker: Asker, answer: Answer) -> Proposal:
    return replace(made, model=asker.endpoint.model, confidence=answer.percent("confidence"))
