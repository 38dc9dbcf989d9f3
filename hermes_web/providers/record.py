"""What history keeps of a write to a provider: a small file in the home, one for each write."""

import json
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.log import Change
from hermes_web.history.plan import Edit
from hermes_web.message import Message, msg
from hermes_web.records import RecordFolder
from hermes_web.stored import json_files
from hermes_web.workspace import Workspace
from memory import stores

# Every page with a change asks here. The providers are loaded only for a change that is about one.
if TYPE_CHECKING:
    from memory.providers.base import Item, Provider

FORMAT = 1
FOLDER = f"{OWN_FOLDER}/providers"
_RECORDS = RecordFolder(FOLDER, FORMAT)
_PATH = re.compile(rf"{FOLDER}/(\w+)/[0-9a-f]+\.json")


@dataclass(frozen=True)
class Record:
    """What one write added to a provider and deleted from it."""

    provider: str
    address: str
    scope: str
    added: Sequence["Item"] = ()
    deleted: Sequence["Item"] = ()
    undoes: str | None = None
    """The change that this write takes back."""

    @classmethod
    def at(
        cls,
        provider: "Provider",
        added: Sequence["Item"] = (),
        deleted: Sequence["Item"] = (),
        undoes: str | None = None,
    ) -> "Record":
        """Return the record of a write to this provider."""
        return cls(provider.name, provider.address, provider.scope, added, deleted, undoes)

    def edit(self) -> Edit:
        """Return the edit that stores the record under a new random name."""
        stored = {
            "provider": self.provider,
            "address": self.address,
            "scope": self.scope,
            "added": [_encode(item) for item in self.added],
            "deleted": [_encode(item) for item in self.deleted],
            "undoes": self.undoes,
        }
        return _RECORDS.add(f"{self.provider}/{secrets.token_hex(6)}", stored)


def of_change(workspace: Workspace, change: Change) -> Record | None:
    """Return the write that this change made. A restore or a sync only carries earlier writes' files."""
    if not (change.action.startswith("provider-") or change.action == "revert"):
        return None
    from memory.providers.base import Item

    for file in (file for file in change.files if is_record(file.path)):
        with suppress(*json_files.MALFORMED):
            stored = _RECORDS.decode(workspace.log.read(file.after))
            if stored["undoes"] == change.target:
                added, deleted = ([Item(**item) for item in stored[key]] for key in ("added", "deleted"))
                name, address, scope = (str(stored[key]) for key in ("provider", "address", "scope"))
                return Record(name, address, scope, added, deleted, change.target)
    return None


def as_difference(path: str, text: str) -> tuple[str, str] | None:
    """Return the deleted and the added texts of a record, to show as a diff in place of its JSON."""
    with suppress(*json_files.MALFORMED):
        stored = json.loads(text) if is_record(path) else {}
        deleted, added = (
            "".join(f"{item['text']}\n" for item in stored[key]) for key in ("deleted", "added")
        )
        return (deleted, added) if deleted != added else None
    return None


def is_record(path: str) -> bool:
    return _PATH.fullmatch(path) is not None


def sentence(change: Change, who: Message) -> Message | None:
    """Describe the change in one sentence, if it is about a provider."""
    names = [PurePosixPath(path).parent.name for path in change.paths if is_record(path)]
    files = [stores.file_name(path) for path in change.paths if stores.holds_entries(path)]
    name = _title(names[0]) if names else ""
    match change.action:
        case "provider-setup":
            return msg("%(who)s switched the memory provider", who=who)
        case "provider-off":
            return msg("%(who)s turned the memory provider off", who=who)
        case "provider-add" if name:
            return msg("%(who)s added a memory to %(name)s", who=who, name=name)
        case "provider-delete" if name:
            return msg("%(who)s deleted a memory from %(name)s", who=who, name=name)
        case "provider-import" if name:
            return msg("%(who)s imported memories into %(name)s", who=who, name=name)
        case "provider-push" if name and files:
            return msg("%(who)s moved an entry from %(file)s to %(name)s", who=who, name=name, file=files[0])
        case "provider-pull" if name and files:
            return msg("%(who)s moved a memory from %(name)s to %(file)s", who=who, name=name, file=files[0])
        case "provider-failed" if name:
            return msg("%(name)s did not confirm a deletion", name=name)
        case "revert" if name:
            return msg("%(who)s undid a change to %(what)s", who=who, what=name)
    return None


def _title(provider: str) -> str:
    from memory.providers.catalog import KINDS

    return KINDS[provider].title if provider in KINDS else ""


def _encode(item: "Item") -> dict[str, object]:
    details = {"kind": item.kind, "trust": item.trust, "extra": dict(item.extra)}
    return {"id": item.id, "text": item.text} | {k: v for k, v in details.items() if v not in ("", None, {})}
