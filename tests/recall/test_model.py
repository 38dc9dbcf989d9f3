import subprocess
import sys

import psutil
import pytest

from hermes_web.llm import vectors
from hermes_web.llm.embedding import embedder
from hermes_web.llm.embedding import model as files
from tests.recall.hub import hub
from tests.recall.scene import TEA
from tests.support import installed
from tests.support.fronts import eventually
from tests.support.homes import write_entries


def workers():
    running = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in running if "hermes_web.llm.embedding.worker" in child.cmdline()]


def test_a_download_that_broke_off_carries_on_and_the_model_can_be_removed(home, workspace, tmp_path, cli):
    write_entries(home, TEA)
    with hub("serve", "drop", 404) as mirror:
        assert cli.json("model", "download", "--from", mirror.url, "--dry-run")["changed"] is False
        assert "Try again" in cli("model", "download", "--from", mirror.url, status=1).stderr
        assert cli.json("model", "status")["needs"] == "model"
        assert cli.json("model", "download", "--from", mirror.url)["changed"] is True
        assert cli.json("model", "download", "--from", mirror.url)["changed"] is False
    assert mirror.starts == [0, 0, 1_000_000, 1_000_000]
    assert cli.json("search", "--semantic", "afternoon tea")["hits"][0]["text"] == TEA
    assert cli.json("model", "status")["done"] == 1
    assert cli.json("model", "remove")["changed"] is True
    assert [path for path in (tmp_path / "data/models").iterdir() if path.is_dir()] == []
    assert not vectors.path(workspace.folder).exists()


@pytest.mark.parametrize(("action", "said"), [(503, "HTTP 503"), ("login page", "not the file")])
def test_a_mirror_that_fails_is_explained(home, cli, action, said):
    with hub(action) as mirror:
        assert said in cli("model", "download", "--from", mirror.url, status=1).stderr


def test_a_folder_without_the_real_files_is_refused_and_left_alone(home, tmp_path, cli):
    folder = tmp_path / "clone"
    folder.mkdir()
    assert cli.json("model", "download", "--from", folder, status=1)["error"]["code"] == "not_found"
    (folder / files.PIECES.name).symlink_to(installed.published_model() / files.PIECES.name)
    (folder / files.WEIGHTS.name).write_text("version 1\noid sha256:0\n")
    assert "Git LFS pointer" in cli("model", "download", "--from", folder, status=1).stderr
    assert len(list(folder.iterdir())) == 2


def test_the_vectors_are_those_of_sentence_transformers(model):
    """The first values that sentence-transformers 6.3.0 gives, normalised."""
    expected = {
        "The kettle is blue.": [0.0078, 0.0205, -0.0713, -0.0193],
        "水壶是蓝色的。": [0.0163, 0.0271, -0.0438, -0.0503],
        "Ｗide 😀 𠮷\ttext": [0.0084, -0.0107, 0.0107, 0.0198],
    }
    for values, vector in zip(expected.values(), model.embed(list(expected)), strict=True):
        assert vectors.unpack(vector)[:4] == pytest.approx(values, abs=5e-4)


def test_the_process_ends_when_idle_and_comes_back_after_that_or_a_crash(model, monkeypatch):
    before = model.embed([TEA])
    (worker,) = workers()
    worker.kill()
    eventually(lambda: worker.status() == psutil.STATUS_ZOMBIE and worker.num_threads() == 1)
    monkeypatch.setattr(embedder, "IDLE_SECONDS", 0.05)
    assert model.embed([TEA]) == before
    eventually(lambda: not workers())


def test_without_the_extra_commands_work_and_say_what_to_install(home, model):
    """Python treats a module that is None in `sys.modules` as not installed."""
    write_entries(home, TEA)
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['numpy', 'onnx', 'onnxruntime', 'sentencepiece']));"
        "from hermes_web.cli import main; main()"
    )

    def run(*arguments):
        return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, encoding="utf-8")

    search, download = run("search", "--semantic", "乌龙茶"), run("model", "download")
    assert (search.returncode, TEA in search.stdout, "[semantic]" in search.stderr) == (0, True, True)
    assert (download.returncode, "[semantic]" in download.stderr) == (1, True)


def test_a_proxy_setting_that_cannot_be_used_is_explained(home, cli, monkeypatch):
    with hub(503) as mirror:
        monkeypatch.setenv("all_proxy", mirror.url.replace("http:", "socks:"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert "proxy" in cli("model", "download", "--from", mirror.url, status=1).stderr
