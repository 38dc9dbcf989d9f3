"""Playing the demo's stories into a scratch folder."""

from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from hermes_web.demo import (
    assist_story,
    conversations_story,
    graph_story,
    inbox_story,
    memory_story,
    origins_story,
    provider_story,
    secrets_story,
    skills_story,
    tidy_story,
    week_story,
)
from hermes_web.demo.step import Step
from hermes_web.hermes.home import Home
from hermes_web.workspace import Workspace

Opener = Callable[[Home, Path, Callable[[], float]], Workspace]


def build(scratch: Path, open_workspace: Opener) -> tuple[Home, Path]:
    """Returns the home and the folder that holds its history."""
    home, data_root = Home(scratch / "home"), scratch / "data"
    home.memories.mkdir(parents=True, mode=0o700)
    now = moment = datetime.now().astimezone()
    workspace = open_workspace(home, data_root, lambda: moment.timestamp())
    steps: list[Step] = [
        *assist_story.STEPS,
        *conversations_story.STEPS,
        *graph_story.STEPS,
        *inbox_story.STEPS,
        *memory_story.STEPS,
        *origins_story.STEPS,
        *provider_story.STEPS,
        *secrets_story.STEPS,
        *skills_story.STEPS,
        *tidy_story.STEPS,
        *week_story.STEPS,
    ]
    try:
        for days_ago in sorted({step.days_ago for step in steps}, reverse=True):
            moment = now - timedelta(days=days_ago)
            for step in steps:
                if step.days_ago == days_ago:
                    step.act(workspace, moment)
            workspace.ledger.catch_up()
    finally:
        workspace.ledger.close()
    return home, data_root
