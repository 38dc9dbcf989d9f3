"""Scanning all that a home holds for secrets, and grouping what is found by secret."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePosixPath
from typing import Literal

from hermes_web.errors import NotFound, Refusal, Unreadable
from hermes_web.hermes import credentials
from hermes_web.history.allowlist import OWN_FOLDER, PROJECTED, is_project_file, is_within, local_part
from hermes_web.jobs import JobRunner, Progress, no_progress
from hermes_web.message import Message, msg
from hermes_web.privacy import forget_copies, known_values
from hermes_web.privacy.forget_files import text_files
from hermes_web.text import secret_alarms, secrets
from hermes_web.text.encoding import bad_bytes, decode_text, detect_encoding, unix_newlines
from hermes_web.text.scrub import is_binary
from hermes_web.text.secrets import MASK, KnownSecrets, Secret
from hermes_web.workspace import Workspace
from sessions import details, messages, state_db, transcript_files
from sessions.messages import as_text, parse_json
from sessions.state_db import NoDatabase
from skills import library, records

Area = Literal["memory", "skills", "jobs", "projects", "notes", "history", "conversations", "transcripts"]
_STEP = 500


AREAS = {
    "memory": msg("Memory"),
    "skills": msg("Skills"),
    "jobs": msg("Jobs and scripts"),
    "projects": msg("Project files"),
    "notes": msg("Pins and notes"),
    "history": msg("History"),
    "conversations": msg("Conversations"),
    "transcripts": msg("Transcript files"),
}

MAX_FINDINGS = 2000
"""Of secrets, and again of personal details and of examples."""
MAX_SIGHTINGS = 3
_CONTEXT = 250
_MAX_CACHED_TEXTS = 50_000

WAIT_SECONDS = 3.0
"""Seconds that a page waits for a scan before it shows the progress instead."""
_GRACE = 5.0
"""Seconds in which a page that waited can fetch its result. While Hermes writes, no scan is ever current."""
_jobs = JobRunner()


@dataclass(frozen=True)
class Location:
    area: Area
    name: str
    """A path, or a conversation's id."""
    change_id: str | None = None
    message_id: int | None = None


@dataclass(frozen=True)
class Passage:
    where: Location
    text: str
    is_personal: bool = True
    """Whether a phone number or an address here is likely to be somebody's own."""
    title: str = ""
    is_manual: bool = False
    """Whether it may teach by example: a skill, or a tool's output, which may quote one."""
    is_shipped: bool = False
    """Whether it is a file of a bundled skill that nobody has changed."""


def _file_passages(workspace: Workspace, progress: Progress) -> Iterator[Passage]:
    progress(msg("Scanning memory and skills"))
    is_own, uncertain = _is_own_file(workspace), []
    shipped = {skill.tracked("") for skill in library.load(workspace).skills if skill.is_as_shipped()}
    for path, data in text_files(workspace):
        area: Area = "skills" if is_within(path, "skills") else "notes" if _is_record(path) else "memory"
        area = "projects" if is_project_file(path) else "jobs" if local_part(path) else area
        is_shipped = any(f"{folder}/" in shipped for folder in PurePosixPath(path).parents)
        where, text = Location(area, path), _readable(path, data)
        yield Passage(where, text, is_own(path), is_manual=area == "skills", is_shipped=is_shipped)
        if not is_shipped and bad_bytes(data) and not detect_encoding(data):
            uncertain.append(path)
    if uncertain:
        raise Unreadable(
            msg(
                "The encoding of these files is uncertain, so the scan may have missed a secret: %(paths)s. "
                "Save them as UTF-8.",
                paths=", ".join(uncertain),
            )
        )


def _history_passages(workspace: Workspace, progress: Progress) -> Iterator[Passage]:
    """Yield each wording of an entry and version of another file once, under the change that brought it."""
    progress(msg("Scanning history"))
    is_own = _is_own_file(workspace)
    for (path, text), change_id in workspace.log.all_entry_texts():
        yield Passage(Location("history", path, change_id), text)
    for path, blob, change_id in workspace.log.all_plain_versions():
        if path not in PROJECTED and not is_binary(data := workspace.log.contents(blob)):
            where, text = Location("history", path, change_id), _readable(path, data)
            yield Passage(where, text, is_own(path), is_manual=is_within(path, "skills"))


def _conversation_passages(workspace: Workspace, progress: Progress) -> Iterator[Passage]:
    with suppress(NoDatabase), state_db.connect(workspace.home) as db:
        title = db.select("sessions", {"title": "''"})
        titles = dict(db.rows(f"SELECT id, {title} FROM sessions"))
        ids = [row[0] for row in db.rows("SELECT id FROM messages ORDER BY id")]
        for done, message in enumerate(messages.read(db, ids, reasoning=True)):
            if done % _STEP == 0:
                progress(msg("Scanning conversations: %(percent)s%%", percent=100 * done // len(ids)))
            where = Location("conversations", message.session_id, message_id=message.id)
            text = unix_newlines(f"{message.text}\n{message.reasoning}")
            is_output = message.role == "tool"
            yield Passage(where, text, not is_output, titles.get(message.session_id, ""), is_manual=is_output)
        for session, words in titles.items():
            entries = (
                entry for block in (details.read_frozen_memory(db, session) or {}).values() for entry in block
            )
            yield Passage(Location("conversations", session), "\n\n".join([words, *entries]), title=words)


def _transcript_passages(workspace: Workspace, progress: Progress) -> Iterator[Passage]:
    """Yield the transcripts. Every file is tried before one that cannot be read is reported."""
    progress(msg("Scanning transcript files"))
    unread = []
    for file in transcript_files.list_files(workspace.home):
        path = f"{transcript_files.FOLDER}/{file.name}"
        try:
            text = transcript_files.read_file(file)
            yield Passage(Location("transcripts", path), text, is_personal=False, is_manual=True)
        except OSError:
            unread.append(path)
    if unread:
        raise Unreadable(msg("These files could not be scanned: %(paths)s.", paths=", ".join(unread)))


SOURCES = (_file_passages, _history_passages, _conversation_passages, _transcript_passages)


def _is_own_file(workspace: Workspace) -> Callable[[str], bool]:
    """Return a test for the user's own files. Skills from Hermes or a hub are full of example addresses."""
    shipped = {*records.bundled_checksums(workspace.home), *records.from_hub(workspace.home)}
    return lambda path: not (is_within(path, "skills") and shipped.intersection(path.split("/")[1:-1]))


def _is_record(path: str) -> bool:
    return is_within(path, OWN_FOLDER)


def _readable(path: str, data: bytes) -> str:
    return as_text(parse_json(decode_text(data))) if _is_record(path) else decode_text(data)


@dataclass
class Sighting:
    where: Location
    excerpt: str
    """Masked."""
    title: str = ""
    """Of a conversation. Masked."""

    @property
    def area(self) -> Message:
        return AREAS[self.where.area]


@dataclass
class SecretFinding:
    """One secret, with the places in which it was seen."""

    id: str
    kind: str
    value: str = field(repr=False)
    variable: str | None
    """Its name in `.env`, or the file and key of another of Hermes's credential stores."""
    sightings: list[Sighting] = field(default_factory=list)
    """The first in each file or conversation, and only so many of each area."""
    counts: Counter[str] = field(default_factory=Counter)
    """In how many files or conversations of each area."""
    is_likely: bool = True
    """False if it is code or an example wherever it stands. It is masked all the same."""

    @property
    def label(self) -> Message:
        return secrets.KINDS[self.kind].label

    @property
    def personal(self) -> bool:
        return secrets.KINDS[self.kind].personal

    @property
    def masked(self) -> str:
        return secrets.mask_value(self.value, self.kind)

    @property
    def stored_as(self) -> Message:
        """Where Hermes keeps it, for a finding with a `variable`."""
        file, _, name = (self.variable or "").rpartition(": ")
        return msg("%(name)s in %(file)s", name=name, file=file or ".env")

    @property
    def more(self) -> int:
        return self.counts.total() - len(self.sightings)

    def as_json(self, *, reveal: bool = False) -> dict[str, object]:
        return {
            "id": self.id,
            "kind": self.kind,
            "value": self.value if reveal else self.masked,
            "variable": self.variable,
            "counts": dict(self.counts),
            "places": [{**vars(seen.where), "excerpt": seen.excerpt} for seen in self.sightings],
        }


@dataclass(frozen=True)
class Scan:
    findings: Sequence[SecretFinding]
    """Those that the agent still has before it come first."""
    problems: Sequence[Message]
    """What could not be scanned, and why."""
    time: datetime

    def get(self, finding_id: str) -> SecretFinding:
        if found := next((finding for finding in self.findings if finding.id == finding_id), None):
            return found
        raise NotFound(msg("No finding has this id. It may be gone already; scan again."))

    def sorted_out(self, dismissed: Collection[str]) -> dict[str, list[SecretFinding]]:
        """Group the findings into secrets, personal details, likely examples and dismissed ones."""
        groups = {name: list[SecretFinding]() for name in ("findings", "personal", "examples", "dismissed")}
        for found in self.findings:
            name = "examples" if not found.is_likely else "personal" if found.personal else "findings"
            groups["dismissed" if found.id in dismissed else name].append(found)
        return groups


def scan(workspace: Workspace, progress: Progress = no_progress) -> Scan:
    """Scan every source. One that cannot be read is reported, and does not stop the others."""
    began = datetime.now().astimezone()
    workspace.ledger.catch_up()
    problems: list[Message] = []
    try:
        variables = credentials.values(workspace.home)
    except Refusal as refusal:
        variables, problems = {}, [refusal.message]
    collector = _Collector(known_values.read_dismissals(workspace), variables, workspace.redactor.known())
    for source in SOURCES:
        try:
            for passage in source(workspace, progress):
                collector.add(passage)
        except Refusal as refusal:
            problems.append(refusal.message)
    if collector.overflowed:
        problems.append(msg("Only the first %(limit)s findings are listed.", limit=f"{MAX_FINDINGS:,}"))
    return Scan(collector.finish(), problems, began)


class _Collector:
    def __init__(
        self, known: known_values.Dismissals, variables: Mapping[str, str], values: KnownSecrets
    ) -> None:
        self._known, self._variables, self._values = known, variables, values
        self._findings: dict[str, SecretFinding] = {}
        self._seen: set[tuple[str, str, str]] = set()
        self._room = {"secret": MAX_FINDINGS, "personal": MAX_FINDINGS, "example": MAX_FINDINGS}
        self._spans: dict[tuple[bytes, bool], list[tuple[str, Secret]]] = {}
        self._by_rule: set[tuple[str, Secret]] = set()
        self._is_likely: dict[str, bool] = dict.fromkeys(variables, True)
        self._shipped: set[str] = set()
        self.overflowed = False

    def add(self, passage: Passage) -> None:
        text, where = passage.text, passage.where
        found = self._find(passage)
        for value, span in found:
            self._weigh(passage, value, span)
            if (value, where.area, where.name) in self._seen or not (finding := self._finding(value, span)):
                continue
            self._seen.add((value, where.area, where.name))
            finding.counts[where.area] += 1
            if finding.counts[where.area] <= MAX_SIGHTINGS:
                excerpt = _masked_context(text, span, [other for _, other in found])
                finding.sightings.append(Sighting(where, excerpt, passage.title))

    def finish(self) -> list[SecretFinding]:
        """Return the findings with masked excerpts.

        A password that one sentence gives away may stand bare in another.
        """
        for finding in self._findings.values():
            finding.is_likely = self._is_likely.get(finding.value, True)
            for seen in finding.sightings:
                before, _, after = self._mask_findings(seen.excerpt).partition("\0")
                seen.excerpt = forget_copies.excerpt_line(before, finding.masked, after)
                seen.title = self._mask_findings(secrets.mask(seen.title, personal=True))
        return sorted(
            self._findings.values(), key=lambda f: (min(map(list(AREAS).index, f.counts)), not f.variable)
        )

    def _weigh(self, passage: Passage, value: str, span: Secret) -> None:
        """Note whether this sighting is worth an alarm. One such is enough; a bare copy says nothing."""
        if passage.is_shipped:
            self._shipped.add(value)
        if not self._is_likely.get(value) and (value, span) in self._by_rule:
            is_quoted = passage.is_manual and passage.where.area != "skills" and value in self._shipped
            self._is_likely[value] = not (passage.is_shipped or is_quoted) and secret_alarms.is_likely(
                passage.text, span, in_manual=passage.is_manual
            )

    def _mask_findings(self, text: str) -> str:
        for value in (value for value in self._findings if value in text):
            text = text.replace(value, MASK)
        return text

    def _find(self, passage: Passage) -> list[tuple[str, Secret]]:
        """Return the secrets in a passage.

        It is cached, since history, prompts and scheduled jobs repeat texts.
        """
        text = passage.text
        key = hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest(), passage.is_personal
        if (found := self._spans.get(key)) is None:
            kinds = self._values.kinds
            copies = [(c.value, Secret(kinds[c.value], c.start, c.end)) for c in self._values.copies(text)]
            by_rule = [(text[s.start : s.end], s) for s in secrets.find(text, personal=passage.is_personal)]
            self._by_rule.update(by_rule)
            found = list(self._outermost([*copies, *by_rule]))
            if len(self._spans) < _MAX_CACHED_TEXTS:
                self._spans[key] = found
        return found

    def _outermost(self, found: list[tuple[str, Secret]]) -> Iterator[tuple[str, Secret]]:
        """Drop each value inside a longer one, unless it is one of Hermes's credentials."""
        reach = 0
        for value, span in sorted(found, key=lambda each: (each[1].start, -each[1].end)):
            if span.end > reach or value in self._variables:
                yield value, span
            reach = max(reach, span.end)

    def _finding(self, value: str, span: Secret) -> SecretFinding | None:
        if value not in self._findings:
            group = "personal" if span.personal else "secret"
            group = group if self._is_likely.get(value, True) else "example"
            if not self._room[group]:
                self.overflowed |= group != "example"
                return None
            self._room[group] -= 1
            variable = self._variables.get(value)
            self._findings[value] = SecretFinding(self._known.id_of(value), span.kind, value, variable)
        return self._findings[value]


def _masked_context(text: str, middle: Secret, spans: Sequence[Secret]) -> str:
    """Return what stands round a value, with a NUL in its stead and its neighbours masked."""
    position, end = max(0, middle.start - _CONTEXT), middle.end + _CONTEXT
    pieces = []
    for span in (span for span in spans if span.end > position and span.start < end):
        pieces += [text[position : span.start].replace("\0", " "), "\0" if span is middle else MASK]
        position = max(position, span.end)
    return "".join(pieces) + text[position:end].replace("\0", " ")


@dataclass(frozen=True)
class BackgroundScan:
    """A scan that goes on while pages come and go. Its result is kept in memory only."""

    status: Message
    result: Scan | None = None
    forgets: object = None
    """The version of the tombstones when it began."""
    sources: object = None
    """The state of all that it reads, when it began."""
    kept_until: float = 0

    def is_current(self, workspace: Workspace) -> bool:
        """Return whether nothing that a scan reads has changed since this one began."""
        return self.sources == known_values.state_of(workspace) and self.forgets == _forgets(workspace)


def latest_scan(workspace: Workspace) -> BackgroundScan:
    """Start a scan if the last is out of date, and wait a little for it. Raises what the scan raised."""
    workspace.ledger.catch_up()
    job = _jobs.reuse_or_start(
        workspace.folder,
        lambda _, progress: _scan_in_background(workspace, progress),
        lambda job: _can_be_shown(workspace, job.result),
    )
    job.wait(WAIT_SECONDS)
    if job.refusal:
        raise job.refusal
    return job.result if isinstance(job.result, BackgroundScan) else BackgroundScan(job.stage)


def get_finding(workspace: Workspace, finding_id: str) -> SecretFinding:
    """Return the finding from the last scan if that is current, and otherwise from a new one."""
    workspace.ledger.catch_up()
    last = job.result if (job := _jobs.current(workspace.folder)) else None
    result = last.result if isinstance(last, BackgroundScan) and last.is_current(workspace) else None
    return (result or scan(workspace)).get(finding_id)


def discard_scan(workspace: Workspace) -> None:
    """Make the next request scan afresh, unless a scan is under way."""
    if (job := _jobs.current(workspace.folder)) and job.wait():
        job.end()


def _scan_in_background(workspace: Workspace, progress: Progress) -> BackgroundScan:
    began, forgets, sources = time.monotonic(), _forgets(workspace), known_values.state_of(workspace)
    result = scan(workspace, progress)
    ended = time.monotonic()
    kept_until = ended + _GRACE if ended - began > WAIT_SECONDS else 0
    return BackgroundScan(msg("Scanning memory and skills"), result, forgets, sources, kept_until)


def _can_be_shown(workspace: Workspace, last: object) -> bool:
    if not isinstance(last, BackgroundScan) or not last.result or last.forgets != _forgets(workspace):
        return False
    return time.monotonic() < last.kept_until or (last.is_current(workspace) and not last.result.problems)


def _forgets(workspace: Workspace) -> object:
    return workspace.log.tombstones_head()
