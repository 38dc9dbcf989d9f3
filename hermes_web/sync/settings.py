"""This machine's sync settings, and how its last sync went. They stay in our data folder."""

import os
import re
import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Literal

from hermes_web.errors import Invalid, Unavailable, Unreadable
from hermes_web.fs import locked
from hermes_web.history.remote import without_credentials
from hermes_web.message import msg
from hermes_web.stored.json_files import MALFORMED, StateFile
from hermes_web.sync.folder import is_path
from hermes_web.text.inputs import typed_path
from hermes_web.text.merge import Side
from hermes_web.workspace import Workspace

FORMAT = 1
MAX_MACHINE = 40
MAX_INTERVAL = 7 * 24 * 60

ForgetAnswer = Literal["declined", "shared", "absent"]
"""Why another machine's forget was not carried out here. The user keeps the text on this machine (`declined`)
or also syncs it again (`shared`), or there was no copy to erase (`absent`)."""


class NotSetUp(Unavailable):
    code = "not_set_up"

    def __init__(self) -> None:
        super().__init__(
            msg("Sync is off. Turn it on in the settings, or with “hermes-web sync setup FOLDER”.")
        )


@dataclass(frozen=True)
class Settings:
    remote: str
    machine: str
    branch: str
    interval: int = 0
    """Minutes between syncs while a recorder runs; 0 for none."""
    allowed: Sequence[str] = ()
    """The findings that the user chose to push anyway."""
    choices: Mapping[str, Side] = field(default_factory=dict)
    forgets: Mapping[str, ForgetAnswer] = field(default_factory=dict)
    """By the salt of the tombstone."""
    clean_commit: str = ""
    """The last commit of the remote that was searched, in vain, for the texts of `kept_home`."""
    kept_home: Sequence[str] = ()
    """The salts of the tombstones that are not pushed, because the remote never held their text."""
    must_prune: bool = False
    """Whether a remote in a local folder may still hold the objects of a history that was replaced."""
    withheld: Sequence[str] = ()
    """What the last sync did not send, because it holds a text that another machine forgot."""
    ignored: Sequence[str] = ()
    """The files that the last sync left on the remote."""
    has_held: bool = False
    """Whether the last sync left something to decide."""
    tried: float = 0
    succeeded: float = 0
    failure: str = ""
    """The code of the refusal that ended the last try."""
    cause: str = ""

    @property
    def shown_remote(self) -> str:
        return without_credentials(self.remote)


def validate(workspace: Workspace, remote: str, machine: str, branch: str, interval: int) -> Settings:
    """Return checked settings. An empty `machine` is the computer's name, an empty `branch` the profile's."""
    remote, machine = remote.strip(), machine.strip() or socket.gethostname().partition(".")[0][:MAX_MACHINE]
    remote = typed_path(remote)
    branch = branch.strip() or workspace.home.profile
    if not remote or remote.startswith("-") or not remote.isprintable() or len(remote) > 2000:
        raise Invalid(msg("Give a folder that all your machines can reach, such as ~/Dropbox/hermes-sync."))
    if not machine.isprintable() or not 0 < len(machine) <= MAX_MACHINE:
        raise Invalid(msg("Give this machine a name of up to %(limit)s characters.", limit=MAX_MACHINE))
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", branch):
        raise Invalid(msg("The name of a sync group has up to 64 letters from a to z, digits, - and _."))
    if not 0 <= interval <= MAX_INTERVAL:
        raise Invalid(msg("The interval is from 1 to %(limit)s minutes, or 0 for none.", limit=MAX_INTERVAL))
    if is_path(remote):
        remote = os.path.realpath(os.path.expanduser(remote))  # noqa: PTH111  pathlib raises for "~nobody".
    return Settings(remote, machine, branch, interval)


def read(workspace: Workspace) -> Settings | None:
    """Return the settings, or None if sync is off. Raise `Unreadable` if they are damaged."""
    try:
        stored = _file(workspace).read()
        return Settings(**{key.name: stored[key.name] for key in fields(Settings) if key.name in stored})
    except FileNotFoundError:
        return None
    except MALFORMED as error:
        raise Unreadable(
            msg(
                "%(path)s is damaged or from a newer hermes-web. Upgrade, or set sync up again.",
                path=str(_file(workspace).path),
            )
        ) from error


def require(workspace: Workspace) -> Settings:
    if found := read(workspace):
        return found
    raise NotSetUp


def save(workspace: Workspace, settings: Settings) -> None:
    _file(workspace).write(asdict(settings))


def update(workspace: Workspace, change: Callable[[Settings], Settings]) -> Settings:
    """Change the stored settings under their lock, and return the result."""
    with locked(workspace.folder / "sync-settings.lock"):  # sync.lock is held for a whole sync.
        save(workspace, changed := change(require(workspace)))
        return changed


def remove(workspace: Workspace) -> None:
    _file(workspace).delete()


def _file(workspace: Workspace) -> StateFile:
    return StateFile(workspace.folder / "sync.json", FORMAT)
