"""Which files of a project Hermes puts into its prompt. Checked on 0.13.0, 0.19.0 and 0.20.3."""

import os
from contextlib import suppress
from pathlib import Path

_UP_TO_REPOSITORY = {".hermes.md", "HERMES.md", "AGENTS.override.md", "AGENTS.md", "agents.md"}
"""Up to 0.19, only the first two are looked for above the working folder."""
_IN_FOLDER = {*_UP_TO_REPOSITORY, "CLAUDE.md", "claude.md", ".cursorrules"}


def find(folder: Path) -> list[Path]:
    """Return the context files for a working folder, also those that one of higher rank now overrides."""
    chain = [folder, *folder.parents]
    top = next((depth for depth, above in enumerate(chain) if os.path.lexists(above / ".git")), 0)
    rules = folder / ".cursor" / "rules"
    found = [folder / name for name in _names(folder) & _IN_FOLDER]
    found += [above / name for above in chain[1 : top + 1] for name in _names(above) & _UP_TO_REPOSITORY]
    found += [rules / name for name in _names(rules) if name.endswith(".mdc")]
    return sorted(filter(os.path.isfile, found))


def _names(folder: Path) -> set[str]:
    """List the folder. Asking for each name would find a file twice where case does not count."""
    with suppress(OSError, ValueError):
        return {file.name for file in folder.iterdir()}
    return set()
