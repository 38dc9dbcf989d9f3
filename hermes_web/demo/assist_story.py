"""A conversation that is worth a skill: many steps, an error and a correction."""

from datetime import datetime

from hermes_web.demo import state_db
from hermes_web.demo.chats import agent, terminal, user
from hermes_web.demo.state_db import Chat, Tool
from hermes_web.demo.step import Step
from hermes_web.workspace import Workspace

_CALIBRATION = Chat(
    "Replace a soil probe",
    "cli",
    [
        user("I swapped the soil probe in bed 7. Register the new one, SP-2291, and calibrate it."),
        terminal("ls probes/", "beds.toml  calibrate  register"),
        terminal("probes/register SP-2291 --bed 7", "Error: bed 7 already has probe SP-1044", 1),
        agent("The old probe has to be retired first."),
        terminal("probes/register SP-1044 --retire", "SP-1044 retired. Its readings are kept."),
        terminal("probes/register SP-2291 --bed 7", "SP-2291 now reports for bed 7"),
        agent("SP-2291 is registered for bed 7. I'll calibrate it with the loam profile."),
        user("No, use the coir profile. I grow everything in the north house in coir."),
        Tool(
            "patch",
            {"path": "probes/beds.toml", "old_string": 'bed7 = "loam"', "new_string": 'bed7 = "coir"'},
            {"success": True},
        ),
        terminal("probes/calibrate SP-2291", "Dry point 412, wet point 1,870. Saved."),
        terminal("probes/calibrate SP-2291 --verify", "Within 2% of the reference probe"),
        agent("The new probe is calibrated for coir, and reads within 2% of the reference."),
    ],
)


def _hold(workspace: Workspace, moment: datetime) -> None:
    state_db.store(workspace, _CALIBRATION, f"{moment:%Y%m%d_%H%M%S}_5011ca", moment)


STEPS = [Step(5.3, _hold)]
