"""Hermes's scheduled jobs (cron/jobs.json) and the skills that they load. Checked against Hermes 0.19."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hermes_web.hermes import cron_file
from hermes_web.hermes.home import Home, read_small_file
from hermes_web.text import yaml_text

PATH = cron_file.PATH
_BUNDLES = "skill-bundles"


@dataclass(frozen=True)
class Job:
    """A scheduled job. A paused one counts like any other: it needs its skills when it is resumed."""

    name: str
    skills: tuple[str, ...]
    """Each is a name, a path below skills/, or an absolute path elsewhere. Bundles are expanded."""
    id: str = ""
    record: cron_file.Record = field(default_factory=dict, compare=False)
    scripts: tuple[str, ...] = ()
    """The paths in the home of those that it runs."""

    def loads(self, name: str, path: str) -> bool:
        """Return whether it loads the skill with this header name and this path below skills/."""
        return any(refers_to(reference, name, path) for reference in self.skills)


def read_jobs(home: Home, planned: Mapping[str, Any] | None = None) -> list[Job]:
    """Return every job, or the `planned` ones in their place.

    Raises `Unreadable` for a damaged file, which must not pass for "no jobs".
    """
    records = _read_records(home) if planned is None else {key: dict(job) for key, job in planned.items()}
    bundles = _read_bundles(home) if records else {}
    return [_job(home, key, record, bundles) for key, record in records.items()]


def jobs_loading(jobs: Iterable[Job], name: str, path: str) -> list[Job]:
    """Return the jobs that load the skill with this header name and this path below skills/."""
    return [job for job in jobs if job.loads(name, path)]


def refers_to(reference: str, name: str, path: str) -> bool:
    """Return whether one of a job's `skills` means this skill: by name, by folder name or by path."""
    path = path.removesuffix(".md")
    if reference in (name, path, posixpath.basename(path)) or reference.replace(":", "/", 1) == path:
        return True
    # Hermes may see the home at another place than we do, as it does in a container.
    return reference.endswith(f"/skills/{path}")


def renamed(home: Home, references: object, old: tuple[str, str], new: tuple[str, str]) -> list[str]:
    """Return a job's `skills` for when a skill has another name and path. What would still find it stays."""

    def is_broken(reference: str) -> bool:
        return refers_to(reference, *old) and not refers_to(reference, *new)

    wanted = new[0] if new[0] == posixpath.basename(new[1]) else new[1]
    return [wanted if is_broken(_relative(home, entry)) else entry for entry in _strings(references)]


def _read_records(home: Home) -> dict[str, cron_file.Record]:
    try:
        return cron_file.parse(read_small_file(home.path / PATH))[1]
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise cron_file.damaged() from error


def _script_path(home: Home, script: str) -> str:
    """Return a script's path in the home. Hermes runs none outside scripts/, wherever it sees the home."""
    path = posixpath.normpath(script.replace("\\", "/"))
    if path.startswith(("/", "~")) or path[1:3] == ":/":
        path = path.removeprefix(f"{home.path.as_posix()}/scripts").rpartition("/scripts/")[2].lstrip("/")
    return f"scripts/{path}"


def _job(home: Home, key: str, record: dict[str, object], bundles: dict[str, list[str]]) -> Job:
    listed = record.get("skills")
    references = [
        _relative(home, member)
        for entry in _strings(record.get("skill") if listed is None else listed)
        for member in bundles.get(entry.lstrip("/").replace("_", "-"), [entry])
    ]
    scripts = tuple(
        _script_path(home, s) for s in _strings([record.get("script"), record.get("monitor_script")])
    )
    return Job(str(record.get("name") or key), tuple(dict.fromkeys(references)), key, record, scripts)


def _strings(value: object) -> list[str]:
    items = value if isinstance(value, list | dict) else [value]
    return [text for item in items if (text := str(item or "").strip())]


def _relative(home: Home, reference: str) -> str:
    """Return the reference without the home's skills folder, a slash command's slash or a file name."""
    path = posixpath.normpath(os.path.expanduser(reference).replace("\\", "/"))  # noqa: PTH111
    path = path.removesuffix("/SKILL.md").removesuffix(".md")
    if Path(path).is_absolute():
        with suppress(ValueError):
            return Path(path).relative_to(home.skills).as_posix()
        with suppress(ValueError, OSError, RuntimeError):
            return Path(path).resolve().relative_to(home.skills.resolve()).as_posix()
    return path.lstrip("/") if path.count("/") == 1 else path


def _read_bundles(home: Home) -> dict[str, list[str]]:
    """Return the skills of each bundle by its command name. Hermes skips a bundle that it cannot read."""
    bundles: dict[str, list[str]] = {}
    for file in sorted((home.path / _BUNDLES).glob("*.y*ml")):
        with suppress(OSError, ValueError, yaml_text.YamlError):
            bundle = yaml_text.load(read_small_file(file).decode())
            if isinstance(bundle, dict) and (members := _strings(bundle.get("skills"))):
                name = re.sub(r"[^a-z0-9 _-]", "", str(bundle.get("name") or file.stem).lower())
                bundles.setdefault(re.sub(r"[ _-]+", "-", name).strip("-"), members)
    return bundles
