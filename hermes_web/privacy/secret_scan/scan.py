"""Reading every source with the one rule table, and grouping what it finds by secret."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from hermes_web.errors import Refusal
from hermes_web.hermes import credentials
from hermes_web.jobs import Progress, no_progress
from hermes_web.message import Message, msg
from hermes_web.privacy.forget import excerpts
from hermes_web.privacy.secret_scan import dismissals
from hermes_web.privacy.secret_scan.finding import AREAS, Scan, SecretFinding, Sighting
from hermes_web.privacy.secret_scan.sources import SOURCES, Passage
from hermes_web.text import secrets
from hermes_web.text.known_secrets import KnownSecrets
from hermes_web.text.secrets import MASK, Secret
from hermes_web.workspace import Workspace

MAX_FINDINGS = 2000
"""Of secrets, and again of personal details."""
MAX_SIGHTINGS = 3
_CONTEXT = 250
_REMEMBERED = 50_000


def scan(workspace: Workspace, progress: Progress = no_progress) -> Scan:
    """A source that cannot be read is reported, and does not stop the others."""
    began = datetime.now().astimezone()
    workspace.ledger.catch_up()
    problems: list[Message] = []
    try:
        variables = credentials.values(workspace.home)
    except Refusal as refusal:
        variables, problems = {}, [refusal.message]
    tally = _Tally(dismissals.read(workspace), variables, workspace.redactor.known())
    for source in SOURCES:
        try:
            for passage in source(workspace, progress):
                tally.add(passage)
        except Refusal as refusal:
            problems.append(refusal.message)
    if tally.overflowed:
        problems.append(msg("Only the first %(limit)s findings are listed.", limit=f"{MAX_FINDINGS:,}"))
    return Scan(tally.finish(), problems, began)


class _Tally:
    def __init__(
        self, known: dismissals.Dismissals, variables: Mapping[str, str], values: KnownSecrets
    ) -> None:
        self._known, self._variables, self._values = known, variables, values
        self._findings: dict[str, SecretFinding] = {}
        self._seen: set[tuple[str, str, str]] = set()
        self._room = {False: MAX_FINDINGS, True: MAX_FINDINGS}
        self._spans: dict[tuple[bytes, bool], list[tuple[str, Secret]]] = {}
        self.overflowed = False

    def add(self, passage: Passage) -> None:
        text, where = passage.text, passage.where
        found = self._find(passage)
        for value, span in found:
            if (value, where.area, where.name) in self._seen or not (finding := self._finding(value, span)):
                continue
            self._seen.add((value, where.area, where.name))
            finding.counts[where.area] += 1
            if finding.counts[where.area] <= MAX_SIGHTINGS:
                excerpt = _surroundings(text, span, [other for _, other in found])
                finding.sightings.append(Sighting(where, excerpt, passage.title))

    def finish(self) -> list[SecretFinding]:
        """A password that only one sentence gives away may stand bare beside another secret."""
        for finding in self._findings.values():
            for seen in finding.sightings:
                before, _, after = self._hidden(seen.excerpt).partition("\0")
                seen.excerpt = excerpts.between(before, finding.masked, after)
                seen.title = self._hidden(secrets.mask(seen.title, personal=True))
        return sorted(
            self._findings.values(), key=lambda f: (min(map(list(AREAS).index, f.counts)), not f.variable)
        )

    def _hidden(self, text: str) -> str:
        for value in (value for value in self._findings if value in text):
            text = text.replace(value, MASK)
        return text

    def _find(self, passage: Passage) -> list[tuple[str, Secret]]:
        """The same text comes up again and again: in history, in frozen prompts, in scheduled jobs."""
        text = passage.text
        key = hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest(), passage.is_personal
        if (found := self._spans.get(key)) is None:
            kinds = self._values.kinds
            copies = [(c.value, Secret(kinds[c.value], c.start, c.end)) for c in self._values.copies(text)]
            by_rule = [(text[s.start : s.end], s) for s in secrets.find(text, personal=passage.is_personal)]
            found = list(self._outermost([*copies, *by_rule]))
            if len(self._spans) < _REMEMBERED:
                self._spans[key] = found
        return found

    def _outermost(self, found: list[tuple[str, Secret]]) -> Iterator[tuple[str, Secret]]:
        """A value inside a longer one is no finding of its own, unless it is one of Hermes's credentials."""
        reach = 0
        for value, span in sorted(found, key=lambda each: (each[1].start, -each[1].end)):
            if span.end > reach or value in self._variables:
                yield value, span
            reach = max(reach, span.end)

    def _finding(self, value: str, span: Secret) -> SecretFinding | None:
        if value not in self._findings:
            if not self._room[span.personal]:
                self.overflowed = True
                return None
            self._room[span.personal] -= 1
            variable = self._variables.get(value)
            self._findings[value] = SecretFinding(self._known.id_of(value), span.kind, value, variable)
        return self._findings[value]


def _surroundings(text: str, middle: Secret, spans: Sequence[Secret]) -> str:
    """What stands round a value, with a NUL in its stead and its neighbours masked."""
    position, end = max(0, middle.start - _CONTEXT), middle.end + _CONTEXT
    pieces = []
    for span in (span for span in spans if span.end > position and span.start < end):
        pieces += [text[position : span.start].replace("\0", " "), "\0" if span is middle else MASK]
        position = max(position, span.end)
    return "".join(pieces) + text[position:end].replace("\0", " ")
