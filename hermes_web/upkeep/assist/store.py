"""Proposals that wait for the user. They are in the data folder, so the agent never reads them."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path

from hermes_web.errors import NotFound, Refusal
from hermes_web.fs import make_folder, replace_file
from hermes_web.message import Message, msg
from hermes_web.saving import save
from hermes_web.stored import json_files
from hermes_web.upkeep.assist import proposal as proposals
from hermes_web.upkeep.assist import vetting
from hermes_web.upkeep.assist.proposal import Proposal
from hermes_web.workspace import Workspace

FORMAT = 1
_ID = re.compile("proposal-[0-9a-f]{8}")


@dataclass
class Outcome:
    proposals: list[Proposal] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """By the codes of `vetting.REASONS`. The text is not kept."""

    @property
    def reasons(self) -> list[tuple[Message, int]]:
        return [(vetting.REASONS[code], count) for code, count in self.left_out.items()]

    def consider(
        self, workspace: Workspace, proposal: Proposal, threshold: int, objection: str | None
    ) -> None:
        """Keep it for the inbox, unless there is a reason not to."""
        is_unsure = (proposal.confidence or 0) < threshold
        if objection := objection or ("unsure" if is_unsure else _obstacle(workspace, proposal)):
            self.left_out[objection] += 1
        elif all(proposal.id != kept.id for kept in self.proposals):
            self.proposals.append(proposal)
            keep(workspace, proposal)


def folder(workspace: Workspace) -> Path:
    return workspace.folder / "proposals"


def keep(workspace: Workspace, proposal: Proposal) -> None:
    make_folder(folder(workspace))
    text = json.dumps({"format": FORMAT, **asdict(proposal)}, ensure_ascii=False)
    replace_file(folder(workspace) / f"{proposal.id}.json", text.encode(errors="replace"))


def waiting(workspace: Workspace) -> list[str]:
    return sorted(file.stem for file in folder(workspace).glob("proposal-*.json") if _read(file))


def load(workspace: Workspace, proposal_id: str) -> tuple[Proposal, datetime]:
    file = folder(workspace) / f"{proposal_id}.json"
    with suppress(OSError):
        if _ID.fullmatch(proposal_id) and (proposal := _read(file)):
            return proposal, datetime.fromtimestamp(file.stat().st_mtime).astimezone()
    raise NotFound(msg("That proposal no longer waits."))


def discard(workspace: Workspace, proposal_id: str) -> None:
    (folder(workspace) / f"{proposal_id}.json").unlink(missing_ok=True)


def _read(file: Path) -> Proposal | None:
    with suppress(OSError, *json_files.MALFORMED):
        return Proposal(**json_files.decode(FORMAT, file.read_bytes()))
    return None


def _obstacle(workspace: Workspace, proposal: Proposal) -> str | None:
    """A full memory is none: the user can make room, and then approve."""
    try:
        expected = save(workspace, proposals.plan(workspace, proposal), dry_run=True)
        return None if expected.changes_something else "known"
    except Refusal as refusal:
        if refusal.code in ("busy", "unavailable", "unwritable", "unreadable"):
            raise
        return None if refusal.code == "over_limit" and proposal.kind == "entry" else "invalid"
