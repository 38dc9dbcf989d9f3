"""How many of the outdated entries in tests/cases/lessons.json tidy raises, with and without the model.

All entries share one home, with every conversation of the sample, so each can be set against a wrong message.
"""

import json
import tempfile
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from hermes_web.app import wiring
from hermes_web.demo import state_db
from hermes_web.demo.state_db import Chat, Said
from hermes_web.hermes import entries
from hermes_web.hermes.home import Home
from hermes_web.upkeep.tidy import survey
from hermes_web.workspace import Workspace
from scripts import prepare_model
from tests.support.hermes import CASES


def measure(workspace: Workspace, beliefs: list[dict[str, Any]]) -> str:
    true = {(belief["entry"], belief["said"]) for belief in beliefs if belief["label"] == "outdated"}
    taken = survey.take_survey(workspace)
    raised = {
        (item.text, item.contradiction.evidence[0].message.content)
        for item in taken.items
        if item.contradiction
    }
    candidates = {(e.belief.entry.text, e.message.content) for e in survey.belief_candidates(taken)}
    found, reached = (f"{len(pairs & true)} of {len(true)}" for pairs in (raised, candidates))
    return f"{found} | {len(raised - true)} | {reached} | {len(candidates)}"


def main() -> None:
    cases = json.loads((CASES / "lessons.json").read_bytes())
    others = [*cases["decoys"], *(chat for lesson in cases["lessons"] for chat in lesson["conversations"])]
    said = [chat[key] for chat in others for key in ("request", "correction")]
    said += [belief["said"] for belief in cases["beliefs"]]
    with tempfile.TemporaryDirectory() as scratch:
        home, data_root = Home(Path(scratch, "home")), Path(scratch, "data")
        home.memories.mkdir(parents=True)
        (home.memories / "MEMORY.md").write_bytes(entries.join(b["entry"] for b in cases["beliefs"]).encode())
        workspace = wiring.open_workspace(home, data_root)
        with closing(workspace.ledger):
            chat = Chat("", "cli", [Said("user", text) for text in said])
            state_db.store(workspace, chat, "sample", datetime.now().astimezone() - timedelta(1))
            print("| | Raised | False | Among the candidates | Candidates |\n|---|---|---|---|---|")
            print(f"| Words alone | {measure(workspace, cases['beliefs'])} |")
            prepare_model.lend_to(data_root)
            print(f"| With the embedding model | {measure(workspace, cases['beliefs'])} |")
