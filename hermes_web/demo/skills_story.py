"""The demo's skills: written, patched, archived by the curator, deleted and brought back."""

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hermes_web.demo import state_db
from hermes_web.demo.memory_story import FIRST_DAY
from hermes_web.demo.skill_texts import files_of
from hermes_web.demo.state_db import Chat, Said, Tool
from hermes_web.demo.step import Step
from hermes_web.history.plan import Actor, Edit, Plan
from hermes_web.saving import save
from hermes_web.workspace import Workspace
from skills import curator, files, layout, library, service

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
        session = _talk(
            workspace, moment, self.said, Tool("skill_manage", {"action": "create", "name": skill}, result)
        )
        edits = [
            Edit(layout.in_home(name), None, text.encode()) for name, text in files_of(self.path).items()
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
        session = _talk(workspace, moment, self.said, Tool("skill_manage", arguments, {"success": True}))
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


def _talk(workspace: Workspace, moment: datetime, said: str, call: Tool) -> str | None:
    if not said:
        return None
    session = f"{moment:%Y%m%d_%H%M%S}_{len(said) * 0x2B1D:06x}"
    lines: list[Said | Tool] = [Said("user", said), call, Said("assistant", "Done.")]
    state_db.store(workspace, Chat("", "cli", lines), session, moment)
    return session


def _deploy(workspace: Workspace, moment: datetime) -> None:
    call = Tool("skill_view", {"name": "deploy-orchard-api"}, {"success": True})
    _talk(workspace, moment, "Ship the humidity fix to production.", call)


def _move_in(workspace: Workspace, moment: datetime) -> None:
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
    shipped = (layout.MAIN + files_of(_BUNDLED)[f"{_BUNDLED}/{layout.MAIN}"]).encode()
    texts = {
        **{name: text for path in _FIRST for name, text in files_of(path).items()},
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
    Step(FIRST_DAY, _move_in),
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
