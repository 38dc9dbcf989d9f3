"""Lessons: how many are found in a labelled sample, and what the index and the page cost in a large home.

Run `python -m benchmarks.lessons quality [--cases FILE] [--model DATA_DIR]`, or
`python -m benchmarks.lessons speed STATE_DB` with a database from `search_corpus`.
"""

import argparse
import json
import shutil
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.serving import median_ms
from hermes_web.app import wiring
from hermes_web.demo import state_db
from hermes_web.demo.state_db import Chat, Said, Tool, agent, user
from hermes_web.hermes.home import Home
from hermes_web.recall import embeddings
from hermes_web.upkeep.lessons import candidates, index, queries
from hermes_web.workspace import Workspace
from sessions import correction_index
from tests.support.hermes import CASES


def write_cases(workspace: Workspace, cases: dict[str, Any]) -> dict[str, str | None]:
    """Store each case as a conversation, and each skill. Return each conversation's lesson, if any."""
    talks = [(lesson, talk) for lesson in cases["lessons"] for talk in lesson["conversations"]]
    talks += [({}, decoy) for decoy in cases["decoys"]]
    labels = {}
    for number, (lesson, talk) in enumerate(talks):
        lines: list[Said | Tool] = [user(talk["request"])]
        if skill := lesson.get("skill"):
            text = f"---\nname: {skill['name']}\ndescription: A procedure.\n---\n\n{skill['body']}\n"
            file = workspace.home.path / "skills" / skill["name"] / "SKILL.md"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
            lines.append(Tool("skill_view", {"name": skill["name"]}, {"success": True, "content": text}))
        lines += [agent(talk["reply"]), user(talk["correction"]), agent(talk["after"])]
        end = datetime.now(UTC) - timedelta(hours=500 - number)
        state_db.store(workspace, Chat("", "cli", lines), f"case{number}", end)
        labels[f"case{number}"] = lesson.get("id")
    return labels


def score(workspace: Workspace, cases: dict[str, Any]) -> dict[str, int]:
    """Count what is found. A group is false if any member belongs elsewhere, and then finds no lesson."""
    labels = write_cases(workspace, cases)
    index.update_all(workspace)
    steps = {lesson["id"]: lesson["skill"] and lesson["skill"]["cause"] for lesson in cases["lessons"]}
    found, false = {}, 0
    for lesson in queries.list_lessons(workspace):
        label, *others = {labels[one.session_id] for one in lesson.corrections}
        if label and not others:
            found[label] = lesson.causes[0].text
        else:
            false += 1
    reached = Counter(bool(labels[one.session_id]) for one in candidates.since(workspace))
    return {
        "lessons": len(steps),
        "found": len(found),
        "false groups": false,
        "found with a skill": sum(bool(steps[label]) for label in found),
        "right step": sum(text == steps[label] for label, text in found.items()),
        "corrections": sum(map(bool, labels.values())),
        "corrections among candidates": reached[True],
        "decoys among candidates": reached[False],
    }


def report_speed(workspace: Workspace, corpus: Path) -> None:
    """Print processor times without the model, with the list of conversations as the page's peer."""
    from tests.support.fronts import client_for

    shutil.copyfile(corpus, workspace.home.state_db)
    for label in ("First build", "After one more conversation"):
        began = time.process_time()
        index.update_all(workspace)
        print(f"{label}: {time.process_time() - began:.2f} s")
        with closing(sqlite3.connect(workspace.home.state_db)) as db, db:
            db.execute("INSERT INTO sessions (id, source, started_at) VALUES (?, 'cli', 2e9)", [label])
            said = [("user", "Fix the build"), ("assistant", "I ran npm."), ("user", "No, pnpm.")]
            sql = "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, ?, 2e9)"
            db.executemany(sql, [(label, *message) for message in said])
    size = correction_index.path(workspace.folder).stat().st_size
    print(f"{len(queries.groups(workspace)):,} lessons, index of {size / 1e6:.1f} MB")
    with client_for(workspace) as client:
        _report_pages(client)


def _report_pages(client: Any) -> None:
    for page in ("/lessons/", "/sessions/"):
        client.get(page)
        began = time.process_time()
        wall = median_ms(lambda: client.get(page), 5)  # noqa: B023
        print(f"{page}: {(time.process_time() - began) * 200:.0f} ms of processor time, {wall:.0f} ms in all")


@contextmanager
def scratch_workspace(model: Path | None = None) -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch).resolve() / "home")
        home.memories.mkdir(parents=True)
        workspace = wiring.open_workspace(home, home.path.parent / "data")
        if model:
            embeddings.link_model(model.resolve(), to=workspace.folder.parent)
        try:
            yield workspace
        finally:
            workspace.ledger.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["quality", "speed"])
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--cases", type=Path, default=CASES / "lessons.json")
    parser.add_argument("--model", type=Path, help="A data folder that holds the embedding model.")
    options = parser.parse_args()
    with scratch_workspace(options.model) as opened:
        if options.what == "speed":
            report_speed(opened, options.corpus)
        else:
            print(score(opened, json.loads(options.cases.read_text(encoding="utf-8"))))
