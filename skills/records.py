"""What Hermes records about skills outside their folders: origins, switches and the curator's state.

History does not hold the origins, so they are carried through backups and undo here, and Hermes goes on
updating those skills. Checked against 0.19.
"""

import hashlib
import json
import os
import posixpath
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hermes_web.errors import Unreadable
from hermes_web.fs import locked, make_folder, replace_file
from hermes_web.hermes import home, version
from hermes_web.hermes.config import Config
from hermes_web.hermes.home import Home
from hermes_web.hermes.version import LATEST
from hermes_web.history import allowlist
from skills import layout, skill, usage

DISABLED = "skills.disabled"
PLATFORM_DISABLED = "skills.platform_disabled"
SHIPPED = "shipped-skills.json"
"""In the data folder: the checksums that bundled skills had on either side of a backup's restore."""
_BUNDLED, _HUB, _SUPPRESSED = ".bundled_manifest", ".hub/lock.json", ".curator_suppressed"


def names(value: object) -> list[str]:
    """Return a setting's list of names. Hermes takes one name in place of a list."""
    items = value if isinstance(value, list) else [] if value is None else [value]
    return [name for item in items if (name := str(item).strip())]


def disabled_by_platform(value: object) -> dict[str, list[str]]:
    return {str(key): names(value[key]) for key in value} if isinstance(value, dict) else {}


def external_roots(home: Home, settings: Config) -> list[Path]:
    """Return the other folders in which Hermes looks for skills, in its order.

    First comes `skills.create_dir`, if it exists outside skills/; then `skills.external_dirs`.
    """
    own, created = home.skills.resolve(), settings.get("skills.create_dir")
    is_read = isinstance(created, str) and version.detect(home) >= version.Release.V0_22
    roots = [root for root in _folders(home, created if is_read else None) if os.path.isdir(root)]  # noqa: PTH112
    roots = [root for root in roots if not root.is_relative_to(own)]
    roots += _folders(home, settings.get("skills.external_dirs"))
    return [root for root in dict.fromkeys(roots) if root != own]


def _folders(home: Home, value: object) -> list[Path]:
    folders = []
    for entry in names(value):
        with suppress(OSError, RuntimeError, ValueError):
            folders.append((home.path / Path(os.path.expandvars(entry)).expanduser()).resolve())
    return folders


def bundled_checksums(home: Home) -> dict[str, str]:
    """Return the name of each skill that came with Hermes, and the MD5 of its folder as it came."""
    lines = read(home.skills / _BUNDLED).decode("utf-8-sig", "replace").splitlines()
    pairs = (line.partition(":") for line in lines if line.strip())
    return {name.strip(): digest.strip() for name, _, digest in pairs}


def checksum(held: Mapping[str, bytes]) -> str:
    """Compute the checksum that .bundled_manifest holds (Hermes 0.13 to 0.19)."""
    digest = hashlib.md5(usedforsecurity=False)
    for path in sorted(map(Path, held)):
        digest.update(str(path).encode() + held[path.as_posix()])
    return digest.hexdigest()


def from_hub(home: Home) -> set[str]:
    """Return the names and the paths of what was installed from a hub."""
    installed = _read_json_object(home.skills / _HUB).get("installed")
    if not isinstance(installed, dict):
        return set()
    paths = (entry.get("install_path") for entry in installed.values() if isinstance(entry, dict))
    return {*installed, *(path.removeprefix(f"{home.skills}/") for path in paths if isinstance(path, str))}


def curator_state(home: Home) -> Mapping[str, object]:
    return _read_json_object(home.skills / ".curator_state")


def read(file: Path) -> bytes:
    """Return a record's bytes. Like Hermes, take one that cannot be read for an empty one."""
    with suppress(OSError):
        if file.is_file():
            return home.read_small_file(file)
    return b""


@dataclass(frozen=True)
class Origins:
    """Where a home's skills came from, as a backup stores it."""

    bundled: Mapping[str, str] = field(default_factory=dict)
    """Each name with the checksum of the skill as shipped."""
    hub: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Each name with its record in the hub's lock file."""
    agent: Collection[str] = ()
    suppressed: Collection[str] = ()
    """Bundled skills that the curator archived, which an update must not bring back."""

    @classmethod
    def from_json(cls, stored: Any) -> "Origins":
        """Parse stored origins.

        Another shape raises `ValueError`, `LookupError`, `TypeError` or `AttributeError`.
        """
        json.dumps(stored, ensure_ascii=False).encode()  # Half a character could not be written.
        return cls(
            {
                _require_printable(name): _require_printable(digest)
                for name, digest in stored["bundled"].items()
            },
            {name: dict(record.items()) for name, record in stored["hub"].items()},
            [*map(_require_printable, stored["agent"])],
            [*map(_require_printable, stored["suppressed"])],
        )


def read_origins(home: Home) -> Origins:
    by_agent: list[str] = []
    with suppress(Unreadable):
        counted = usage.read(read(home.path / usage.PATH))
        by_agent = sorted(name for name, use in counted.items() if use.by_agent and name.isprintable())
    return Origins(
        {name: digest for name, digest in bundled_checksums(home).items() if (name + digest).isprintable()},
        {name: record for name, record in _hub_records(_hub_lock(home)).items() if isinstance(record, dict)},
        by_agent,
        [name for name in _suppressed(home) if name.isprintable()],
    )


def restore_origins(home: Home, folder: Path, origins: Origins, mains: Collection[str]) -> bool:
    """Add a backup's origins to the home's, and return whether that changed any.

    `mains` are the SKILL.md files that the home has after the restore. `folder` is the data folder.
    """
    before = read_origins(home)
    names = {path: _skill_name(home, path) for path in mains}
    live = {name for path, name in names.items() if not layout.is_archived(path)}
    # Hermes never installs a skill again that is in its manifest and not on disk.
    bundled = {name: digest for name, digest in before.bundled.items() if name in names.values()}
    bundled |= origins.bundled
    if bundled != before.bundled:
        _remember_shipped(folder, before.bundled, bundled)
        _write_bundled(home, bundled)
    _write_suppressed(home, {*before.suppressed, *origins.suppressed} - live)
    _add_hub_records(home, origins.hub, {posixpath.dirname(path) for path in mains})
    _mark_made_by_agent(home, (set(origins.agent) - set(before.agent)) & set(names.values()))
    return read_origins(home) != before


def update_origins(home: Home, folder: Path, paths: Collection[str]) -> None:
    """Bring Hermes's records in line with skill files that were just written or moved.

    A skill that is back from the archive is no longer suppressed. A bundled one that is back at another
    shipped version gets that version's checksum, or Hermes would take it for the user's work.
    """
    suppressed, shipped = _suppressed(home), _shipped(folder)
    if not (suppressed or shipped):
        return
    tops = {parent.as_posix() for path in paths for parent in Path(path).parents[:-2]}
    live = {
        _skill_name(home, f"{top}/{layout.MAIN}"): home.path / top
        for top in tops
        if not layout.is_archived(top) and (home.path / top / layout.MAIN).is_file()
    }
    _write_suppressed(home, set(suppressed) - live.keys())
    bundled = bundled_checksums(home)
    sums = {name: _folder_checksum(live[name]) for name in live.keys() & shipped.keys()}
    as_shipped = {name: digest for name, digest in sums.items() if digest in shipped[name]}
    if bundled | as_shipped != bundled:
        _write_bundled(home, bundled | as_shipped)


def _read_json_object(file: Path) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(stored := json.loads(read(file)), dict):
            return stored
    return {}


def _skill_name(home: Home, main: str) -> str:
    folder_name = posixpath.basename(posixpath.dirname(main))
    return skill.summarize(read(home.path / main), folder_name, LATEST).name


def _folder_checksum(top: Path) -> str:
    files = {file.relative_to(top).as_posix(): file for file in top.rglob("*") if file.is_file()}
    kept = (path for path in files if all(map(allowlist.is_wanted, path.split("/"))))
    return checksum({path: read(files[path]) for path in kept})


def _shipped(folder: Path) -> dict[str, list[str]]:
    with suppress(ValueError, TypeError, AttributeError):
        return {name: list(sums) for name, sums in json.loads(read(folder / SHIPPED)).items()}
    return {}


def _remember_shipped(folder: Path, old: Mapping[str, str], new: Mapping[str, str]) -> None:
    shipped = _shipped(folder)
    for name in (name for name in old if old[name] != new.get(name)):
        shipped[name] = sorted({*shipped.get(name, ()), old[name], new.get(name, "")} - {""})
    if shipped:
        replace_file(folder / SHIPPED, json.dumps(shipped).encode())


def _write_bundled(home: Home, bundled: Mapping[str, str]) -> None:
    _write(home, _BUNDLED, "".join(f"{name}:{digest}\n" for name, digest in sorted(bundled.items())).encode())


def _suppressed(home: Home) -> list[str]:
    lines = read(home.skills / _SUPPRESSED).decode("utf-8-sig", "replace").splitlines()
    return sorted({name for line in lines if (name := line.strip()) and not name.startswith("#")})


def _write_suppressed(home: Home, names: set[str]) -> None:
    if sorted(names) != _suppressed(home):
        _write(home, _SUPPRESSED, "".join(f"{name}\n" for name in sorted(names)).encode())


def _hub_lock(home: Home) -> dict[str, Any] | None:
    """Return the hub's lock file, or None if it is there but damaged."""
    with suppress(ValueError, RecursionError):
        lock = json.loads(read(home.skills / _HUB) or b'{"version": 1, "installed": {}}')
        if isinstance(lock, dict) and isinstance(lock.setdefault("installed", {}), dict):
            json.dumps(lock, ensure_ascii=False).encode()
            return lock
    return None


def _hub_records(lock: Mapping[str, Any] | None) -> dict[str, Any]:
    return dict(lock["installed"]) if lock else {}


def _add_hub_records(home: Home, hub: Mapping[str, Mapping[str, Any]], skills: Collection[str]) -> None:
    """Take only records that name a skill's folder, since Hermes deletes that path to uninstall one."""
    lock = _hub_lock(home)
    fitting = {name: r for name, r in hub.items() if layout.in_home(str(r.get("install_path"))) in skills}
    if lock and (installed := _hub_records(lock) | fitting) != lock["installed"]:
        text = json.dumps({**lock, "installed": installed}, indent=2, ensure_ascii=False)
        _write(home, _HUB, f"{text}\n".encode())


def _mark_made_by_agent(home: Home, names: Collection[str]) -> None:
    """Mark skills as the agent's. A new record is dated today, so the curator's count starts again."""
    if not names:
        return
    file = home.path / usage.PATH
    with locked(Path(f"{file}.lock")), suppress(Unreadable):
        counted = usage.parse(file.read_bytes() if file.exists() else b"")
        for name in names:
            usage.record_of(counted, name)["created_by"] = "agent"
        replace_file(file.resolve(), usage.encode(counted))


def _write(home: Home, name: str, data: bytes) -> None:
    file = (home.skills / name).resolve()
    make_folder(file.parent)
    replace_file(file, data)


def _require_printable(text: Any) -> str:
    if not str.isprintable(text):
        raise ValueError(text)
    return str(text)
