"""Installs what the tests need besides Python packages: the pinned Hermes releases and two browsers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

RELEASES = ("0.13.0", "0.15.2", "0.19.0")
RELEASES_FOLDER = Path(__file__).resolve().parents[1] / ".hermes-releases"


def system_browser() -> str | None:
    """The Chromium to test with. Without one, Playwright uses its own."""
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def system_firefox() -> str | None:
    """The Firefox to test the main flows with. Without one, Playwright uses its own."""
    return next(filter(None, map(shutil.which, (os.environ.get("FIREFOX", "firefox-esr"), "firefox"))), None)


def install_hermes(version: str, extra: str = "") -> Path:
    """Hermes pins its dependencies exactly, so releases cannot share an environment."""
    folder = RELEASES_FOLDER / (f"{version}-{extra}" if extra else version)
    if (folder / "installed").exists():
        return folder
    uv = (sys.executable, "-m", "uv", "--quiet")
    _run(*uv, "venv", "--clear", "--python", sys.executable, folder)
    _run(*uv, "pip", "install", "--compile-bytecode", "--python", folder, f"hermes-agent[{extra}]=={version}")
    (folder / "installed").touch()
    return folder


def install_browser(name: str, *debian_packages: str) -> None:
    """Install Debian's build of a browser where that is possible, and Playwright's elsewhere."""
    if shutil.which("apt-get") and os.geteuid() == 0:
        _run("apt-get", "update", "-qq")
        _run("apt-get", "install", "-qq", "--yes", *debian_packages, "fonts-noto-cjk")
    else:
        _run(sys.executable, "-m", "playwright", "install", name)


def _run(*command: str | Path) -> None:
    print(*command, flush=True)
    subprocess.run(command, check=True)


if __name__ == "__main__":
    for release in RELEASES:
        install_hermes(release)
    install_hermes(RELEASES[-1], "mcp")
    if not system_browser():
        install_browser("chromium", "chromium")
    if not system_firefox():
        install_browser("firefox", "firefox-esr")
