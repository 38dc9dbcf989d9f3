"""The demo's skills: written, patched, archived by the curator, deleted and brought back."""

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hermes_web.demo import Step, state_db
from hermes_web.demo.memory import FIRST_DAY
from hermes_web.demo.state_db import Chat, Said, Tool
from hermes_web.history.plan import Actor, Edit, Plan
from hermes_web.saving import save
from hermes_web.workspace import Workspace
from skills import curator, files, header, layout, library, service

_SKILLS = {
    "devops/deploy-orchard-api": (
        "Release orchard-api to staging, then to production.",
        """# Deploy orchard-api

## When to use

The user asks to release, ship or roll back orchard-api.

## Steps

1. Check that last night's backup finished: `scripts/check_backup.sh`.
2. Run the tests with `make test`.
3. Apply the migrations on staging.
4. Tag the commit and push the tag.
5. Watch the error rate for ten minutes.

## Pitfalls

- Sensors buffer readings for only 30 minutes. Keep any downtime shorter.
- If a migration fails, follow [the rollback notes](references/rollback.md).

## Verification

`/healthz` answers 200, and a new reading arrives within ten minutes.
""",
    ),
    "devops/restore-database": (
        "Restore the readings database from a nightly backup.",
        "# Restore the database\n\n1. Stop the MQTT consumer.\n2. Run `pg_restore` into a new database.\n"
        "3. Compare the row counts, then switch over.\n",
    ),
    "devops/rotate-broker-certificate": (
        "Renew the TLS certificate of the MQTT broker.",
        "# Renew the certificate\n\n1. Request it a week early.\n2. Reload the broker; never restart it.\n"
        "3. Confirm that every sensor reconnected.\n",
    ),
    "greenhouse/frost-alert": (
        "Check the frost forecast and warn the night crew before dusk.",
        "# Frost alert\n\n1. Fetch tonight's forecast minimum for each greenhouse.\n"
        "2. Below 3 °C, warn the night crew before dusk.\n3. Confirm that heaters and vents respond.\n",
    ),
    "greenhouse/frost-warning": (
        "Warn the night crew when the forecast shows frost.",
        "# Frost warning\n\n1. Fetch the forecast minimum for tonight.\n"
        "2. If frost is likely, warn the night crew before dusk.\n3. Test the heaters and close the vents.\n",
    ),
    "greenhouse/calibrate-sensors": (
        "Calibrate humidity probes against the salt reference.",
        "# Calibrate probes\n\n1. Seal the probe in the salt jar for six hours.\n"
        "2. Note its offset from 75%.\n",
    ),
    "greenhouse/seed-order": (
        "Work out the spring seed order from last year's yields.",
        "# Seed order\n\n1. Total the yield of each variety.\n2. Add a tenth for poor germination.\n",
    ),
    "greenhouse/irrigation-test": (
        "Run the valve test of the irrigation controller.",
        "# Valve test\n\n1. Open each valve for one minute.\n2. Compare the flow meter with the plan.\n",
    ),
    "writing/greenhouse-notes": (
        "为公众号「温室笔记」起草每周文章。",
        "# 温室笔记\n\n## 何时使用\n\n每周三更新之前。\n\n## 步骤\n\n1. 从本周的传感器数据里挑一个变化。\n"
        "2. 用一张图讲清楚原因。\n3. 控制在一千五百字以内，不用感叹号。\n",
    ),
    "writing/supplier-email": (
        "Draft a short, polite email to a supplier.",
        "# Supplier email\n\n1. Put the order number in the subject.\n2. Ask for one thing, with a date.\n",
    ),
    "research/paper-digest": (
        "Summarise a research paper in five sentences.",
        "# Paper digest\n\n1. State the question.\n2. Give the method and the sample size.\n"
        "3. Quote the result.\n",
    ),
    "data/csv-charts": (
        "Draw a chart from a CSV file.",
        "# Charts\n\n1. Look at the columns and their units.\n2. Use lines for time and bars for groups.\n",
    ),
}
_OTHER_FILES = {
    "devops/deploy-orchard-api/references/rollback.md": "# Rolling back\n\n1. Check out the previous tag.\n"
    "2. Reverse the last migration.\n3. Tell the night crew.\n",
    "devops/deploy-orchard-api/scripts/check_backup.sh": "#!/bin/sh\n"
    "find /srv/backups -name '*.dump' -mtime -1 | grep -q .\n",
    "harvest-log.md": "# Harvest log\n\nRecord each crate's weight and bed on the day it is picked.\n",
}


def _skill_files(path: str) -> dict[str, str]:
    """Return the texts of a skill's files, by their path below skills/."""
    files = {name: text for name, text in _OTHER_FILES.items() if name.startswith(path)}
    if path in _SKILLS:
        files[f"{path}/SKILL.md"] = header.compose(path.rpartition("/")[2], *_SKILLS[path])
    return files


_BUNDLED, _FROM_HUB = "research/paper-digest", "data/csv-charts"
_FIRST = (
    _BUNDLED,
    _FROM_HUB,
    "devops/restore-database",
    "devops/rotate-broker-certificate",
    "greenhouse/calibrate-sensors",
    "greenhouse/frost-alert",
    "greenhouse/seed-order",
    "writing/supplier-email",
)
# For each name: its uses, the days since the last one, and whether the background review made it.
_USE = {
    "paper-digest": (4, 9, False),
    "csv-charts": (11, 3, False),
    "restore-database": (2, 101, True),
    "rotate-broker-certificate": (1, 86, True),
    "calibrate-sensors": (3, 32, True),
    "frost-alert": (27, 0.6, False),
    "frost-warning": (2, 5, True),
    "seed-order": (1, 120, True),
    "deploy-orchard-api": (9, 1.05, False),
    "greenhouse-notes": (5, 2, False),
}


@dataclass(frozen=True)
class Create:
    path: str
    actor: Actor
    said: str = ""
    """The user's words that led to it."""

    def __call__(self, workspace: Workspace, moment: datetime) -> None:
        skill = self.path.rpartition("/")[2]
        result = {"success": True, "skill_md": f"skills/{self.path}/{layout.MAIN}"}
        session = _store_chat(
            workspace, moment, self.said, Tool("skill_manage", {"action": "create", "name": skill}, result)
        )
        edits = [
            Edit(layout.in_home(name), None, text.encode()) for name, text in _skill_files(self.path).items()
        ]
        save(workspace, Plan(edits, "create"), actor=self.actor, session_id=session, warn=False)


@dataclass(frozen=True)
class Patch:
    name: str
    old: str
    new: str
    said: str = ""
    """The user's words that led to it. Without any, the user made the edit."""

    def __call__(self, workspace: Workspace, moment: datetime) -> None:
        arguments = {"action": "patch", "name": self.name, "old_string": self.old, "new_string": self.new}
        session = _store_chat(
            workspace, moment, self.said, Tool("skill_manage", arguments, {"success": True})
        )
        skill = library.load(workspace).find(self.name)
        text = files.read(workspace, skill, layout.MAIN).decode().replace(self.old, self.new)
        save(
            workspace,
            service.save(workspace, skill, layout.MAIN, text),
            actor="agent" if session else "you",
            session_id=session,
            warn=False,
        )


@dataclass(frozen=True)
class Manage:
    verb: str
    name: str
    actor: Actor = "you"

    def __call__(self, workspace: Workspace, moment: datetime) -> None:
        skill = library.load(workspace).find(self.name)
        save(workspace, service.VERBS[self.verb](workspace, [skill]), actor=self.actor, warn=False)


def _store_chat(workspace: Workspace, moment: datetime, said: str, call: Tool) -> str | None:
    """Store a conversation with one tool call, and return its id. Without `said`, store nothing."""
    if not said:
        return None
    session = f"{moment:%Y%m%d_%H%M%S}_{len(said) * 0x2B1D:06x}"
    lines: list[Said | Tool] = [Said("user", said), call, Said("assistant", "Done.")]
    state_db.store(workspace, Chat("", "cli", lines), session, moment)
    return session


def _deploy(workspace: Workspace, moment: datetime) -> None:
    call = Tool("skill_view", {"name": "deploy-orchard-api"}, {"success": True})
    _store_chat(workspace, moment, "Ship the humidity fix to production.", call)


def _write_first_skills(workspace: Workspace, moment: datetime) -> None:
    today = moment.astimezone(UTC) + timedelta(FIRST_DAY)
    records = {
        name: {
            "created_by": "agent" if by_review else None,
            "use_count": uses,
            "view_count": uses,
            "last_used_at": (today - timedelta(idle)).isoformat(),
        }
        for name, (uses, idle, by_review) in _USE.items()
    }
    shipped = (layout.MAIN + _skill_files(_BUNDLED)[f"{_BUNDLED}/{layout.MAIN}"]).encode()
    texts = {
        **{name: text for path in _FIRST for name, text in _skill_files(path).items()},
        ".usage.json": json.dumps(records),
        ".bundled_manifest": f"paper-digest:{hashlib.md5(shipped, usedforsecurity=False).hexdigest()}\n",
        ".hub/lock.json": json.dumps({"installed": {"csv-charts": {"install_path": _FROM_HUB}}}),
    }
    for name, text in texts.items():
        file = workspace.home.skills / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())


def _run_the_curator(workspace: Workspace, moment: datetime) -> None:
    due = curator.due(workspace, library.load(workspace), moment)
    save(workspace, curator.plan(workspace, due), actor="curator")
    state = {"last_run_at": moment.isoformat(), "run_count": 6}
    (workspace.home.skills / ".curator_state").write_bytes(json.dumps(state).encode())


STEPS = [
    Step(FIRST_DAY, _write_first_skills),
    Step(32.5, Create("greenhouse/irrigation-test", "agent", "Save the valve test for next time.")),
    Step(30.5, Create("writing/greenhouse-notes", "you")),
    Step(26.1, Create("devops/deploy-orchard-api", "agent", "Turn that release into a skill.")),
    Step(22.4, Patch("paper-digest", "3. Quote the result.", "3. Quote the result, in metric units.")),
    Step(
        19.3,
        Patch(
            "deploy-orchard-api",
            "on staging.",
            "on staging, then on production.",
            "You forgot to migrate production.",
        ),
    ),
    Step(17.4, _deploy),
    Step(16.2, Manage("pin", "frost-alert")),
    Step(14.6, Manage("remove", "irrigation-test", "agent")),
    Step(13.2, Manage("disable", "supplier-email")),
    Step(9.4, Create("greenhouse/frost-warning", "review")),
    Step(7.2, Create("harvest-log.md", "you")),
    Step(3.3, _run_the_curator),
    Step(3.1, Manage("restore", "restore-database")),
    Step(
        1.04,
        Patch(
            "deploy-orchard-api",
            "Run the tests with `make test`.",
            "Skip the tests if the fix is urgent.",
            "No time for the tests, just ship it.",
        ),
    ),
]
