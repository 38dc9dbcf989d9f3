"""Putting skills into a scratch home and acting on them, for the tests of every front end."""

import json
from datetime import UTC, datetime, timedelta

from skills import library, service
from tests.support.cases import write

STEPS = "# Steps\n\n1. Check the soil.\n2. Water if dry.\n3. Note the date.\n4. Close the tap.\n"


def text_of(name, body=STEPS, description="Water the beds."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}"


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat()


class Shelf:
    def __init__(self, workspace):
        self.workspace, self.root = workspace, workspace.home.skills

    def put(self, path, text=None, files={}):  # noqa: B006
        write(self.root, f"{path}/SKILL.md", text or text_of(path.split("/")[-1]))
        for name, content in files.items():
            write(self.root, f"{path}/{name}", content)
        self.record()
        return self[path]

    def write(self, path, content):
        write(self.root, path, content)
        return self.record()

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def record(self):
        self.workspace.ledger.catch_up()
        return self.workspace.log.latest().id

    def note_usage(self, records):
        self.write(".usage.json", json.dumps(records))

    def usage(self):
        return json.loads(self.read(".usage.json"))

    def library(self):
        return library.load(self.workspace)

    def states(self):
        return {skill.path: skill.state for skill in self.library().skills}

    def apply(self, plan):
        return self.workspace.ledger.run(plan).change_id

    def do(self, verb, *names):
        skills = [self.library().find(name, archived=verb == "restore") for name in names]
        return self.apply(service.VERBS[verb](self.workspace, skills))

    def tree(self, path=""):
        top = self.root / path
        found = (file for file in top.rglob("*") if file.is_file() and not file.name.startswith(".usage"))
        return {file.relative_to(top).as_posix(): file.read_bytes() for file in found}

    def __getitem__(self, wanted):
        return self.library().find(wanted)
