"""Installs the real memory providers for `make test-providers`: about 2 GB, each in its own environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / ".provider-servers"
ENVIRONMENTS = {
    # The clients are the versions that this Hermes release would install for itself.
    "hermes": (
        "hermes-agent==0.19.0",
        "mem0ai==2.0.10",
        "hindsight-client==0.6.1",
        "honcho-ai==2.2.0",
        "supermemory==3.50.0",
        "psycopg2-binary",
    ),
    "hindsight": ("hindsight-api-slim==1.2.0", "openai<3"),  # With a later one it cannot use a model.
    "openviking": ("openviking==0.5.2",),
}
_UV = (sys.executable, "-m", "uv", "--quiet")


def honcho_source() -> Path | None:
    """Honcho's server is not a package, so it is tested only where a checkout of it is named."""
    named = os.environ.get("HONCHO_SOURCE")
    return Path(named).expanduser().resolve() if named else None


def install(name: str, *requirements: str | Path) -> None:
    folder = FOLDER / name
    if (folder / "installed").exists():
        return
    _run(*_UV, "venv", "--clear", "--python", sys.executable, folder)
    _run(*_UV, "pip", "install", "--python", folder, *requirements)
    (folder / "installed").touch()


def install_honcho(source: Path) -> None:
    """At the versions that it has locked: it does not start with the latest."""
    locked = FOLDER / "honcho.txt"
    only_its_needs = ("--no-dev", "--no-emit-workspace", "--no-hashes")
    _run(*_UV, "export", "--frozen", "--project", source, *only_its_needs, "--output-file", locked)
    install("honcho", "--requirements", locked)


def postgres_bin() -> Path | None:
    """The programs of a PostgreSQL that has pgvector: the system's, or the one installed here."""
    for config in filter(
        None, (shutil.which("pg_config", path=FOLDER / "postgres/bin"), shutil.which("pg_config"))
    ):
        asked = subprocess.run(
            [config, "--bindir", "--sharedir"], capture_output=True, text=True, check=False
        )
        folders = [Path(line) for line in asked.stdout.splitlines()]
        if len(folders) == 2 and (folders[1] / "extension/vector.control").exists():
            return folders[0]
    return None


def install_postgres() -> None:
    if postgres_bin():
        return
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not conda:
        sys.exit("Install PostgreSQL with pgvector, or micromamba, which can fetch both.")
    _run(conda, "create", "-qy", "-p", FOLDER / "postgres", "-c", "conda-forge", "postgresql", "pgvector")


def _run(*command: str | Path) -> None:
    print(*command, flush=True)
    subprocess.run(command, check=True)


if __name__ == "__main__":
    for environment, packages in ENVIRONMENTS.items():
        install(environment, *packages)
    if source := honcho_source():
        install_honcho(source)
    install_postgres()
