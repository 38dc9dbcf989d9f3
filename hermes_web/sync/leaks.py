"""Looking for secrets in all that a push would send."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from hermes_web.errors import Refusal
from hermes_web.history import tombstones
from hermes_web.history.objects import Blob
from hermes_web.message import Message, msg, msg_n
from hermes_web.privacy.secret_scan import dismissals
from hermes_web.sync.replay import Replayed
from hermes_web.sync.sides import Tip
from hermes_web.text import secrets
from hermes_web.text.encoding import decode_text
from hermes_web.workspace import Workspace


@dataclass(frozen=True, slots=True)  # Without a __dict__, so that `vars` cannot print the value.
class Leak:
    id: str
    """As `secrets scan` names the same finding."""
    kind: str
    masked: str
    path: str
    value: str = field(default="", repr=False, compare=False)
    """For forgetting it. It is never shown."""

    @property
    def label(self) -> Message:
        return msg("Forgotten text") if self.kind == "forgotten" else secrets.KINDS[self.kind].label

    def as_json(self) -> dict[str, str]:
        return {"id": self.id, "kind": self.kind, "masked": self.masked, "path": self.path}


class WouldLeak(Refusal):
    code = "secret"

    def __init__(self, leaks: Sequence[Leak]) -> None:
        super().__init__(explain(len(leaks)), findings=[leak.as_json() for leak in leaks])
        self.leaks = leaks


def explain(count: int) -> Message:
    return msg_n(
        "Nothing was pushed: %(count)s secret would leave this machine, in a file or in its history. "
        "Forget it, or choose to push it anyway.",
        "Nothing was pushed: %(count)s secrets would leave this machine, in files or in their history. "
        "Forget each, or choose to push it anyway.",
        count,
    )


def find(
    workspace: Workspace, there: Tip, commits: Sequence[Replayed], allowed: Collection[str]
) -> list[Leak]:
    """What the remote's version of the same file already holds is no news."""
    workspace.redactor.require_credentials()
    known, elsewhere = dismissals.read(workspace), workspace.redactor.known()
    forgotten = tombstones.load(workspace.ledger.repo).scrubber()

    def values(path: str, blob: Blob | None) -> Iterator[tuple[str, str]]:
        data = workspace.log.read(blob) or b""
        text = f"{path}\n{decode_text(data)}"
        yield from ((text[secret.start : secret.end], secret.kind) for secret in secrets.find(text))
        yield from ((copy.value, elsewhere.kinds[copy.value]) for copy in elsewhere.copies(text))
        if blob and forgotten.count(data):
            yield blob.id, "forgotten"

    found: dict[str, Leak] = {}
    for path, blob in dict.fromkeys((f.path, f.after) for commit in commits for f in commit.files if f.after):
        if not (held := set(values(path, blob))):
            continue
        for value, kind in held - set(values(path, there.files[path]) if path in there.files else ()):
            masked = secrets.MASK if kind == "forgotten" else secrets.mask_value(value, kind)
            found.setdefault(
                known.id_of(value), Leak(known.id_of(value), kind, masked, secrets.mask(path), value)
            )
    return [leak for key, leak in sorted(found.items()) if key not in allowed and key not in known.ids]
