"""Reviewing what the user said since the last review. Rules pick the messages, and the model judges them.

The outcome is a few proposals in the inbox. A run that fails moves nothing on, so the next one tries again.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from hermes_web import data_folder
from hermes_web.errors import Busy, Conflict, Refusal
from hermes_web.fs import locked
from hermes_web.llm.question import NUMBER, TEXT, Answer, Question, list_of, object_of, one_of
from hermes_web.message import msg, msg_n
from hermes_web.upkeep.assist import review_log, vetting
from hermes_web.upkeep.assist.conversation_review import is_known
from hermes_web.upkeep.assist.dialogue import clip, shorten
from hermes_web.upkeep.assist.proposals import Proposal, ReviewResult
from hermes_web.upkeep.assist.review_log import Progress, Run, Sent
from hermes_web.upkeep.assist.tasks import Asker, Task, make_asker
from hermes_web.upkeep.lessons import candidates as lesson_candidates
from hermes_web.upkeep.tidy import outdated, survey
from hermes_web.workspace import Workspace
from memory import pins, queries
from sessions import proposed, state_db
from sessions.chains import read_chains
from sessions.queries import read_some

MAX_PROPOSALS = 5
DAYS = 14
"""Older messages are never reviewed, which bounds the first run and any backlog."""
_ANSWER_TOKENS = 3000
_BYTES_PER_TOKEN = 3
"""About right for Chinese, and on the safe side for English."""
_SAID_CHARS, _REPLY_CHARS = 600, 300
_FINDING = object_of(
    message=NUMBER, quote=TEXT, text=TEXT, store=one_of("user", "memory"), replaces=NUMBER, confidence=NUMBER
)
_QUESTION = Question(
    "Each numbered message is from the user of an agent, and may correct the agent or make an entry of its "
    "memory outdated. Most do neither, and an empty list is a good answer. For one that states a lasting "
    "rule, preference or fact, give its number, the user's exact words, and one short sentence for the "
    "agent's memory, about the user (store: user) or their systems (store: memory). If that takes the place "
    "of an entry listed under the message, give the entry's number as `replaces` and keep what still holds "
    "of it; otherwise give 0. Leave out what is temporary, uncertain or sensitive. Confidence runs from 0 to "
    "100. Write in the user's language.",
    "",
    object_of(findings=list_of(_FINDING, MAX_PROPOSALS)),
    _ANSWER_TOKENS,
)


@dataclass(frozen=True)
class Candidate:
    """A message of the user's that a rule picked."""

    session_id: str
    message_id: int
    text: str
    reply: str = ""
    """What the agent said just before."""
    entries: Sequence[tuple[str, str]] = ()
    """The store and text of each entry that it may contradict."""

    def written(self) -> str:
        """Write each part on one line, so that nothing the agent said can pass for the user's words."""
        lines = [f"[{self.message_id}]", *([f"Agent: {self.reply}"] if self.reply else [])]
        entries = (f"Entry {n}: {' '.join(text.split())}" for n, (_, text) in enumerate(self.entries, 1))
        return "\n".join([*lines, f"User: {self.text}", *entries, "", ""])


@dataclass(frozen=True)
class ReviewTask(Task[ReviewResult]):
    """A task that enters itself in the log of runs, however it ends."""

    candidates: Sequence[Candidate] = ()
    before: Progress = field(default_factory=Progress)

    def run(self) -> ReviewResult:
        workspace, running = self.asker.workspace, Busy(msg("A review is running. Look again in a minute."))
        if not self.questions:
            return ReviewResult()
        with locked(workspace.folder / "review.lock", 0, busy=running):
            if review_log.read_progress(workspace) != self.before:
                raise Conflict(msg("Another review has just run. Look again."))
            estimate = sum(_estimate_tokens(q.instructions + q.material) for q in self.questions)
            run = Run(time.time(), self.endpoint.model, len(self.candidates), estimate)
            texts = [message["content"] for request in self.outgoing for message in request]
            review_log.save_run(workspace, self.before, run)  # First, so that a crash is not paid for twice.
            review_log.save_sent(workspace, run, Sent(texts, sorted({c.session_id for c in self.candidates})))
            try:
                answers = self.ask_all()
                if not data_folder.is_open(workspace.folder):
                    return ReviewResult()  # Erased meanwhile.
                result = self.conclude(answers)
            except Refusal as refusal:
                if data_folder.is_open(workspace.folder):
                    review_log.save_run(workspace, self.before, replace(run, error=refusal.code))
                    review_log.add_cause(workspace, run, str(refusal))
                raise
            if all(answer.tokens for answer in answers):
                run = replace(run, tokens=sum(answer.tokens for answer in answers), is_estimate=False)
            run = replace(run, proposals=len(result.proposals), left_out=result.left_out.total(), error=None)
            review_log.save_run(workspace, self.before, run, self.candidates[-1].message_id)
            return result


def prepare(asker: Asker, tokens: int | None = None) -> ReviewTask:
    """Prepare to ask about the new candidates, oldest first, as far as the token budget goes."""
    workspace = asker.workspace
    before = review_log.read_progress(workspace)
    found = list(_safe_to_send(asker, find_candidates(workspace, _start(workspace, before))))
    batches = _fill_requests(asker, found, tokens or review_log.read_schedule(workspace).tokens)
    sent = [candidate for batch in batches for candidate in batch]
    later = msg_n(
        "%(count)s more message does not fit the token budget, and waits for the next review.",
        "%(count)s more messages do not fit the token budget, and wait for the next review.",
        len(found) - len(sent),
    )
    return ReviewTask(
        asker,
        [replace(_QUESTION, material="".join(c.written() for c in batch)) for batch in batches],
        lambda answers: _conclude(asker, batches, answers),
        [later] if later.count else [],
        sent,
        before,
    )


def run_if_due(workspace: Workspace) -> None:
    """Review, if the user scheduled that with the model that is set now."""
    schedule = review_log.read_schedule(workspace)
    if review_log.read_progress(workspace).is_due(schedule):
        asker = make_asker(workspace)
        if not schedule.is_paused(asker.endpoint) and (task := prepare(asker)).before.is_due(schedule):
            task.run()


def find_candidates(workspace: Workspace, after: int) -> list[Candidate]:
    """Return the later messages that may correct the agent or contradict an entry, oldest first."""
    found = {
        one.message_id: Candidate(one.session_id, one.message_id, one.text, one.reply)
        for one in lesson_candidates.since(workspace, after)
    }
    for store, evidence in _contradictions(workspace, after):
        said = evidence.message
        known = found.get(said.id) or Candidate(said.session_id, said.id, lesson_candidates.own_words(said))
        found[said.id] = replace(known, entries=[*known.entries, (store, evidence.belief.entry.text)])
    return sorted(found.values(), key=lambda candidate: candidate.message_id)


def _contradictions(workspace: Workspace, after: int) -> list[tuple[str, outdated.Evidence]]:
    """Return the entries, with their stores, that a later message may contradict.

    In a scheduled job or a subagent, it is not the user who speaks.
    """
    taken = survey.take_survey(workspace)
    if not (found := survey.belief_candidates(taken, after=after)):
        return []
    with state_db.connect(workspace.home) as db:
        talks = read_some(db, read_chains(db), {one.message.session_id for one in found})
    own = {session for talk in talks if talk.kind == "own" for session in talk.sessions}
    stores = {item.entry.id: item.store.name for item in taken.items}
    return [
        (stores[one.belief.entry.id], one)
        for one in found
        if one.message.session_id in own and lesson_candidates.own_words(one.message)
    ]


def _start(workspace: Workspace, progress: Progress) -> int:
    """Return the id after which messages are new and recent.

    A restored state.db numbers its messages again, so one written since the last run is new whatever its id.
    """
    last_run = next((run.started for run in progress.runs if not run.error), 0)
    with suppress(state_db.NoDatabase), state_db.connect(workspace.home) as db:
        ((first,),) = db.rows(
            "SELECT min(id) FROM messages WHERE timestamp > ? AND (id > ? OR timestamp > ?)",
            time.time() - DAYS * 86_400,
            progress.after,
            last_run,
        )
        return int(first) - 1 if first else 2**62
    return 2**62


def _safe_to_send(asker: Asker, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    """Mask and cut the candidates. Forgotten text may still be in state.db, and is not sent or proposed."""
    forgotten = asker.workspace.log.tombstones().scrubber()
    pinned = {pin.text for pin in pins.read_all(asker.workspace)}
    for candidate in candidates:
        if not forgotten.count(candidate.text):
            yield replace(
                candidate,
                text=clip(asker.mask(shorten(candidate.text)), _SAID_CHARS),
                reply=clip(asker.mask(shorten(forgotten.text(candidate.reply))), _REPLY_CHARS),
                entries=[
                    (store, text)
                    for store, text in candidate.entries
                    if text not in pinned
                    and len(text) <= vetting.MAX_ENTRY_CHARS
                    and asker.mask(text) == text
                ][:2],
            )


def _fill_requests(asker: Asker, candidates: Sequence[Candidate], tokens: int) -> list[list[Candidate]]:
    """Share the candidates among requests. Each also costs its instructions and its longest answer."""
    batches, room = list[list[Candidate]](), 0
    for candidate in candidates:
        text = candidate.written()
        is_first = len(text) > room
        tokens -= _estimate_tokens(text)
        tokens -= _estimate_tokens(_QUESTION.instructions) + _ANSWER_TOKENS if is_first else 0
        if tokens < 0:
            break
        if is_first:
            batches.append([])
            room = asker.room(_QUESTION)
        batches[-1].append(candidate)
        room -= len(text)
    return batches


def _estimate_tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN + 1


def _conclude(
    asker: Asker, batches: Sequence[Sequence[Candidate]], answers: Sequence[Answer]
) -> ReviewResult:
    """Propose the surest findings that pass vetting."""
    workspace, outcome = asker.workspace, ReviewResult()
    entries = [entry.text for file in queries.read_all(workspace) for entry in file.entries]
    findings = [
        (finding, next((c for c in batch if c.message_id == finding.number("message")), None))
        for batch, answer in zip(batches, answers, strict=True)
        for finding in answer.records("findings")[:MAX_PROPOSALS]
    ]
    for finding, candidate in sorted(findings, key=lambda pair: -(pair[0].percent("confidence") or 0)):
        if candidate is None:
            outcome.left_out["unfounded"] += 1
        elif len(outcome.proposals) == MAX_PROPOSALS:
            outcome.left_out["surplus"] += 1
        else:
            made = _as_proposal(asker, finding, candidate)
            objection = vetting.objection_to_fact(made.text, finding.line("quote"), candidate.text, made.old)
            known = [*(text for text in entries if text != made.old), *(p.text for p in outcome.proposals)]
            objection = objection or ("known" if is_known(made.text, known) else None)
            outcome.consider(workspace, made, asker.threshold, objection)
    proposed.drop_orphans(workspace)  # A conversation may have been deleted while the model worked.
    return outcome


def _as_proposal(asker: Asker, finding: Answer, candidate: Candidate) -> Proposal:
    """Build the proposal. It quotes the transcript, never the model's copy of it."""
    new = ("memory" if finding.text("store") == "memory" else "user"), ""
    store, old = dict(enumerate(candidate.entries, 1)).get(finding.number("replaces") or 0, new)
    return Proposal(
        "entry",
        store,
        finding.text("text"),
        old,
        reason=f"“{candidate.text}”",
        model=asker.endpoint.model,
        confidence=finding.percent("confidence"),
        session_id=candidate.session_id,
        message_id=candidate.message_id,
    )
