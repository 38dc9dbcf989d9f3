import json

import pytest

from hermes_web.errors import Unreadable
from hermes_web.hermes import cron
from hermes_web.hermes.home import Home


def home_with(path, data):
    (path / "cron").mkdir()
    (path / cron.PATH).write_bytes(data)
    return Home(path)


@pytest.mark.parametrize(
    "reference",
    [
        "Beta rain",
        "beta",
        "/beta",
        "garden/beta",
        "garden/beta/",
        "garden:beta",
        "HOME/skills/garden/beta",
        "HOME/skills/garden/beta/SKILL.md",
        "/opt/data/skills/garden/beta",
        "morning_round",
    ],
)
def test_a_job_loads_a_skill_by_name_path_or_bundle(tmp_path, reference):
    jobs = [{"name": "rain", "skills": [reference.replace("HOME", str(tmp_path))], "enabled": False}]
    home = home_with(tmp_path, json.dumps({"jobs": jobs}).encode("utf-8-sig"))
    (tmp_path / "skill-bundles").mkdir()
    (tmp_path / "skill-bundles" / "a.yaml").write_text("name: Morning Round\nskills: [garden/beta]\n")
    [job] = cron.read_jobs(home)
    assert job.name == "rain"
    assert job.loads("Beta rain", "garden/beta")
    assert not job.loads("alphabeta", "garden/alphabeta")


@pytest.mark.parametrize("data", [b"", b'{"jobs": [{"skills"', b"null", b'{"jobs": 3}', b"[3]", b"\xff\xfe{"])
def test_a_damaged_list_is_never_read_as_empty(tmp_path, data):
    with pytest.raises(Unreadable):
        cron.read_jobs(home_with(tmp_path, data))


def test_a_home_without_the_file_has_no_jobs(tmp_path):
    assert cron.read_jobs(Home(tmp_path)) == []
