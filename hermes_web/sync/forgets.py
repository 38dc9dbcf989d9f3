"""Texts that another machine forgot. They go from this one only after a preview and a yes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hermes_web.errors import Invalid, NotFound
from hermes_web.history.objects import Blob
from hermes_web.history.remote import Base
from hermes_web.history.rewrite import scrub_file
from hermes_web.history.tombstones import Tombstones
from hermes_web.message import msg
from hermes_web.sync.settings import ForgetAnswer, Settings
from hermes_web.sync.sides import Files, Outcome, entries_of, is_too_large
from hermes_web.text.align import align
from hermes_web.text.scrub import Scrubber
from hermes_web.workspace import Workspace

# Every page asks what waits here. Forgetting imports most of the program, so it is loaded only to be used.
if TYPE_CHECKING:
    from hermes_web.privacy.forget_report import Holding, Unreached

WAITING = msg(
    "Another machine forgot a text that this one holds. Nothing is erased here until you agree, "
    "and nothing that holds the text is sent."
)
TOO_COMMON = msg(
    "A forgotten text is too common on this machine: removing it would damage unrelated text, so it stays. "
    "Forget a longer text here if you need to."
)
ACCEPTED = msg("It is erased here, from the places that were listed.")
DECLINED = msg("The text stays on this machine, and is not sent to the others.")
SHARED = msg("The text stays on this machine, and the next sync sends it again.")


@dataclass(frozen=True)
class Preview:
    """What accepting other machines' forgets would erase here."""

    stones: Tombstones
    """The texts in question."""
    removable: Tombstones
    """Those that pass the guard against common texts."""
    holdings: Sequence["Holding"]
    """Where the removable ones are, or where the others are if none is removable."""
    unreached: Sequence["Unreached"]

    @property
    def salts(self) -> list[str]:
        return salts(self.stones)

    @property
    def is_too_common(self) -> bool:
        return self.removable != self.stones

    @property
    def shown(self) -> object:
        """What a confirmation is for."""
        return self.salts, salts(self.removable), [item for h in self.holdings for item in h.as_json()]

    def require_removable(self) -> None:
        if not self.removable:
            raise Invalid(TOO_COMMON)


def salts(stones: Tombstones) -> list[str]:
    """Return the tombstones' salts, which serve as their ids."""
    return sorted(stone.salt for stone in stones.stones)


def unapplied(workspace: Workspace, config: Settings, *answers: ForgetAnswer | None) -> Tombstones:
    """Return the remote's forgets that were not carried out here and have one of these answers, or None."""
    if not (theirs := workspace.ledger.remote.tombstones()):
        return theirs
    stones = (theirs - workspace.log.tombstones()).stones
    return Tombstones(frozenset(stone for stone in stones if config.forgets.get(stone.salt) in answers))


def waiting(workspace: Workspace, config: Settings) -> Tombstones:
    """Return the remote's forgets that have no answer yet."""
    return unapplied(workspace, config, None)


def withheld(workspace: Workspace, config: Settings) -> Tombstones:
    """Return the forgotten texts that this machine may hold, and must not send."""
    return unapplied(workspace, config, None, "absent", "declined")


def absent(workspace: Workspace, stones: Tombstones) -> Tombstones:
    """Return those of which this machine has no copy, so that there is nothing to ask."""
    return stones.where(lambda one: not _find_copies(workspace, one)[0])


def preview(workspace: Workspace, config: Settings) -> Preview:
    """Preview the forgets that wait, or else those that were passed over. Raises `NotFound` without any."""
    from hermes_web.privacy import forget_targets

    workspace.ledger.catch_up()
    stones = waiting(workspace, config) or unapplied(workspace, config, "declined", "shared", "absent")
    if not stones:
        raise NotFound(msg("No text that another machine forgot is waiting here."))
    removable = stones.where(lambda one: not forget_targets.is_too_common(workspace, one))
    return Preview(stones, removable, *_find_copies(workspace, removable or stones))


def without_texts(workspace: Workspace, base: Base, there: Files, scrubber: Scrubber) -> Base:
    """Scrub the base as the other machine did, so that its forget does not arrive as an ordinary edit."""

    def scrubbed(path: str, blob: Blob) -> Blob:
        data = scrub_file(scrubber, path, workspace.log.read(blob) or b"")
        return workspace.ledger.store(data, blob.executable)

    changed = (path for path, blob in base.files.items() if blob != there.get(path))
    holding = {
        p: scrubbed(p, base.files[p]) for p in changed if contains_text(workspace, scrubber, base.files[p])
    }
    return replace(base, files={**base.files, **holding})


def hold_back(workspace: Workspace, outcome: Outcome, scrubber: Scrubber) -> Outcome:
    """Keep the entries that hold a text from leaving, or the whole of any other unit. What arrives, does."""
    unit = outcome.unit
    leaving = (blob for path, blob in outcome.there.items() if blob != unit.there.get(path))
    if not any(contains_text(workspace, scrubber, blob) for blob in leaving):
        return outcome
    whole = replace(outcome, there=unit.there, pushed=outcome.pulled, is_withheld=True)
    old, new = (entries_of(workspace, unit.path, side.get(unit.path)) for side in (unit.there, outcome.there))
    if outcome.held or old is None or new is None:
        return whole
    # The remote keeps its own wording of such an entry, if it has one.
    known = set(old)
    theirs = align(old, new) | {text: clean for text in new if (clean := scrubber.text(text)) in known}
    kept = dict.fromkeys(filter(None, (theirs.get(text) if scrubber.count(text) else text for text in new)))
    data = workspace.ledger.formats.of(unit.path).from_entries(list(kept))
    if list(kept) == old or scrubber.count(data):
        return whole
    sent = {unit.path: workspace.ledger.store(data)}
    return replace(whole, there=sent, pushed=sent)


def contains_text(workspace: Workspace, scrubber: Scrubber, blob: Blob | None) -> bool:
    if blob is None or is_too_large(workspace, blob):
        return False
    return scrubber.count(workspace.log.read(blob) or b"") > 0


def found_in(workspace: Workspace, stones: Tombstones, blobs: Iterable[Blob | None]) -> Tombstones:
    """Return those whose text is in one of these versions."""
    scrubber = stones.scrubber()
    holding = [blob for blob in set(blobs) if contains_text(workspace, scrubber, blob)] if stones else []
    return stones.where(lambda one: any(contains_text(workspace, one.scrubber(), blob) for blob in holding))


def answered(config: Settings, stones: Iterable[str], answer: ForgetAnswer) -> Settings:
    """Return the settings with an answer for each of these salts."""
    return replace(config, forgets={**config.forgets, **dict.fromkeys(stones, answer)})


def _find_copies(workspace: Workspace, stones: Tombstones) -> tuple[list["Holding"], list["Unreached"]]:
    from hermes_web.privacy import forget

    found = forget.preview_adoption(workspace, stones)
    binaries = (
        item for holding in found.holdings for item in holding.left((), is_cleaned=False) if item.found
    )
    return [h for h in found.holdings if h.copies or h.problem], [*binaries, *found.unreached]
