"""The texts of jobs and scripts, for search."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from hermes_web.cron import wording
from hermes_web.cron.format import decode, name_of
from hermes_web.errors import Unreadable
from hermes_web.history.allowlist import JOBS, SCRIPTS
from hermes_web.history.formats import as_text
from hermes_web.workspace import Workspace

_MAX_SCRIPT_BYTES = 1024 * 1024


class Text(NamedTuple):
    id: str
    """A job's id, or a script's path in the home."""
    title: str
    text: str
    page: str


def texts(workspace: Workspace) -> Iterator[Text]:
    """Yield each recorded script, then each job. Raises `Unreadable` if the list of jobs is damaged."""
    latest = workspace.log.latest()
    for path, blob in workspace.log.files(latest, SCRIPTS).items() if latest else ():
        with suppress(Unreadable):  # The doctor names it.
            if workspace.log.size(blob) <= _MAX_SCRIPT_BYTES and (data := workspace.ledger.read(path)):
                yield Text(path, path, f"{path}\n{as_text(data) or ''}", f"history/?path={quote(path)}")
    for key, job in decode(workspace.ledger.read(JOBS)).items():
        yield Text(key, name_of(key, job), wording.searchable(job), f"skills/jobs/#job-{quote(key)}")
