"""The demo's lesson: a step of a skill that the user had to correct in three conversations."""

from datetime import datetime
from functools import partial

from hermes_web.demo import Step, state_db
from hermes_web.demo.state_db import Chat, Said, Tool, agent, user
from hermes_web.workspace import Workspace

_EXCHANGES = {
    8.6: (
        "Cold night coming. Do the usual for the north house.",
        "The minimum is 4 °C. That is not below 3 °C, so the night crew was not warned.",
        "the seedlings suffer at 5 already, warn the crew below 6",
        "Sorry. The night crew is warned, and I will use 6 °C for the seedlings.",
    ),
    4.7: (
        "Anything to worry about tonight?",
        "A minimum of 5 °C, not below 3 °C, so I did not warn the night crew.",
        "6 is the line for seedlings. warn the crew please",
        "You're right. I have warned the night crew about the seedlings.",
    ),
    1.4: (
        "Run the evening check.",
        "Nothing below 3 °C is expected, so the night crew gets no warning.",
        "the seedlings! again: below 6 you warn the crew",
        "Sorry, the night crew has been warned: 4.5 °C is too cold for seedlings.",
    ),
}


def _store(texts: tuple[str, str, str, str], workspace: Workspace, moment: datetime) -> None:
    request, reply, correction, after = texts
    load = Tool("skill_view", {"name": "frost-alert"}, {"success": True})
    lines: list[Said | Tool] = [user(request), load, agent(reply), user(correction), agent(after)]
    state_db.store(workspace, Chat("", "cli", lines), f"{moment:%Y%m%d_%H%M%S}_1e5505", moment)


STEPS = [Step(days_ago, partial(_store, texts)) for days_ago, texts in _EXCHANGES.items()]
