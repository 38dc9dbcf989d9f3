"""The demo's scheduled job: its script, a run, and an edit by the agent that waits in the inbox."""

from datetime import datetime

from hermes_web.cron.format import decode
from hermes_web.demo import Step, state_db
from hermes_web.demo.state_db import Chat, Said, Tool, agent, user
from hermes_web.history.allowlist import JOBS
from hermes_web.history.formats import set_values
from hermes_web.history.plan import Edit, Plan
from hermes_web.saving import save
from hermes_web.workspace import Workspace

_ID = "5f1c09a7be42"
_JOB = {
    "name": "Evening frost watch",
    "schedule": {"kind": "cron", "expr": "0 17 * * *", "display": "0 17 * * *"},
    "prompt": "Read tonight's forecast. Warn the night crew if any greenhouse will fall below 3 °C.",
    "skills": ["frost-alert"],
    "script": "forecast.sh",
    "deliver": "telegram",
}
_SCRIPT = (
    b"#!/bin/sh\n# Tonight's lowest temperature for each greenhouse.\nsort -k2 -n ~/weather/tonight.tsv\n"
)


def _create(workspace: Workspace, moment: datetime) -> None:
    script = Edit("scripts/forecast.sh", None, _SCRIPT, executable=True)
    save(workspace, Plan([set_values(JOBS, None, {_ID: _JOB}), script]))


def _run(workspace: Workspace, moment: datetime) -> None:
    lines = [user(str(_JOB["prompt"])), agent("The lowest will be 6 °C, in house 2. Nobody needs warning.")]
    state_db.store(
        workspace, Chat(str(_JOB["name"]), "cron", lines), f"cron_{_ID}_{moment:%Y%m%d_%H%M%S}", moment
    )


def _edit(workspace: Workspace, moment: datetime) -> None:
    seen, session = workspace.ledger.read(JOBS), f"{moment:%Y%m%d_%H%M%S}_5f1c09"
    prompt = str(_JOB["prompt"]).replace("3 °C", "0 °C")
    lines: list[Said | Tool] = [
        user("The crew says that they get too many messages in the evening."),
        Tool(
            "cronjob", {"action": "update", "job_id": _ID, "prompt": prompt}, {"success": True, "job_id": _ID}
        ),
        agent("They will now be warned only below 0 °C."),
    ]
    state_db.store(workspace, Chat("Fewer evening messages", "telegram", lines), session, moment)
    edit = set_values(JOBS, seen, {_ID: {**decode(seen)[_ID], "prompt": prompt}})
    save(workspace, Plan([edit]), actor="agent", session_id=session)


STEPS = [Step(15.5, _create), Step(5.3, _run), Step(4.6, _edit)]
