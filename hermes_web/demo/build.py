"""Playing the demo's stories into a scratch folder."""

from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from hermes_web.demo import conversations, cron, lessons, memory, recall, skills, upkeep
from hermes_web.hermes.home import Home
from hermes_web.workspace import Workspace

Opener = Callable[[Home, Path, Callable[[], float]], Workspace]

# Steps of one moment play in this order, so a conversation has the memory from before its write.
STEPS = [
    step for story in (conversations, memory, skills, cron, lessons, upkeep, recall) for step in story.STEPS
]


def build(scratch: Path, open_workspace: Opener) -> tuple[Home, Path]:
    """Play every step, oldest first, and return the home and the folder that holds its history."""
    home, data_root = Home(scratch / "home"), scratch / "data"
    home.memories.mkdir(parents=True, mode=0o700)
    now = moment = datetime.now().astimezone()
    workspace = open_workspace(home, data_root, lambda: moment.timestamp())
    try:
        for days_ago in sorted({step.days_ago for step in STEPS}, reverse=True):
            moment = now - timedelta(days=days_ago)
            for step in STEPS:
                if step.days_ago == days_ago:
                    step.act(workspace, moment)
            workspace.ledger.catch_up()
    finally:
        workspace.ledger.close()
    return home, data_root
