"""Jobs as Hermes 0.19 stores them."""

import json


def job(key="a1b2c3d4e5f6", **fields):
    return {
        "id": key,
        "name": "Morning news",
        "prompt": "Summarise the news.",
        "skills": [],
        "skill": None,
        "script": None,
        "schedule": {"kind": "interval", "minutes": 60, "display": "every 60m"},
        "schedule_display": "every 60m",
        "repeat": {"times": None, "completed": 0},
        "enabled": True,
        "state": "scheduled",
        "created_at": "2026-01-05T08:00:00+00:00",
        "next_run_at": "2026-01-05T09:00:00+00:00",
        "last_run_at": None,
        "deliver": "local",
    } | fields


def write_jobs(home, *jobs):
    (home / "cron").mkdir(exist_ok=True)
    (home / "cron/jobs.json").write_text(json.dumps({"jobs": jobs}, indent=2))


def read_jobs(home):
    return json.loads((home / "cron/jobs.json").read_text())["jobs"]


def write_script(home, name="check.sh", text="echo fine\n"):
    (home / "scripts").mkdir(exist_ok=True)
    (home / "scripts" / name).write_text(text)
    return home / "scripts" / name
