"""The ways to run the product outside the test environment's editable install."""

import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from tests.support.fronts import COMMAND, Server, eventually
from tests.support.homes import MEMORY, write_entries

ROOT = Path(__file__).parents[1]


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file() and not name.startswith("tests/"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    run("git", *identity, "commit", "--no-verify", "--message", "Source", cwd=folder)
    return folder


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_an_installed_copy_has_its_templates_styles_and_translations(source, tmp_path, home, kind):
    uv = (sys.executable, "-m", "uv", "--quiet")
    package = f"git+{source.as_uri()}"
    if kind == "wheel":
        run(*uv, "build", "--python", sys.executable, "--out-dir", tmp_path / "dist", source)
        package = next((tmp_path / "dist").glob("*.whl"))
    run(*uv, "venv", "--python", sys.executable, tmp_path / "venv")
    run(*uv, "pip", "install", "--python", tmp_path / "venv", "-c", ROOT / "constraints.txt", package)
    write_entries(home, "住在杭州")

    argv = [tmp_path / "venv/bin/hermes-web", "serve", "--no-open", "--port", "0"]
    with Server(argv=argv, cwd=home) as server:
        headers = {"Authorization": f"Bearer {server.token}", "Accept-Language": "zh-TW"}
        with build_opener(ProxyHandler({})).open(Request(f"{server.url}/memory/", headers=headers)) as page:
            assert "記憶" in page.read().decode()
        assert "--accent" in server.get("/static/css/tokens.css")
        for path in ("/", "/history/", "/sessions/", "/skills/", "/inbox/", "/search/?q=a", "/doctor/"):
            assert "hermes-web" in server.get(path)


def test_runserver_serves_and_records(home, workspace):
    with Server(argv=[sys.executable, ROOT / "manage.py", "runserver", "--noreload", "0"]) as server:
        write_entries(home, "seen by runserver")
        eventually(lambda: workspace.log.entries(MEMORY))
        assert "seen by runserver" in server.get("/memory/")


def test_the_server_listens_on_loopback_and_a_port_in_use_is_explained(home, serve):
    server = serve()
    assert server.url.startswith("http://127.0.0.1:")
    command = [COMMAND, "serve", "--no-open", "--port", server.url.rpartition(":")[2]]
    second = subprocess.run(command, capture_output=True, text=True, check=False)
    assert second.returncode == 1
    assert "choose another --port" in second.stderr
