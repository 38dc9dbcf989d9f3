"""A small home to search, and short ways to ask it."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

from hermes_web.demo import state_db
from hermes_web.demo.state_db import Chat, Said
from hermes_web.llm import vectors
from hermes_web.recall import embeddings, fusion
from hermes_web.text.query import parse
from hermes_web.upkeep.graph.queries import find_links
from sessions import indexer
from tests.support.cases import write

TEA = "用户每天下午都喝乌龙茶。"
SEAT = "Books an aisle seat on long flights."
BACKUP = "The photo library is copied to the NAS every Sunday."
TOOTH = "My tooth has been aching since Monday, I should see a dentist."


def say(workspace, session, *texts, days_ago=1, source="cli"):
    """The user and the agent take turns."""
    said = [Said("assistant" if number % 2 else "user", text) for number, text in enumerate(texts)]
    moment = datetime.now().astimezone() - timedelta(days_ago)
    state_db.store(workspace, Chat("", source, said), session, moment)


def add_skill(home, name, description, body="Follow the steps.", more=""):
    write(
        home, f"skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n"
    )


def build(workspace):
    if workspace.home.state_db.exists():
        indexer.update_all(workspace)
    embeddings.update_all(workspace, lambda _: None)


def found(workspace, text, limit=20):
    return [
        match.hit.snippet.text for match in fusion.search(workspace, parse(text), limit, find_links).matches
    ]


def stored(workspace):
    with closing(sqlite3.connect(vectors.path(workspace.folder))) as db:
        return {vector for (vector,) in db.execute("SELECT vector FROM passages")}


def lingers(data_root, vector):
    """Whether any file of ours, free pages and journals included, holds a part of the vector."""
    files = [file for file in data_root.glob("*/*") if file.is_file()]
    return any(part in file.read_bytes() for file in files for part in (vector[:32], vector[-32:]))
