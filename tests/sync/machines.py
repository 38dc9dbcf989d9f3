"""Several homes around one bare remote."""

import subprocess

from hermes_web import confirmation
from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from hermes_web.inbox import queue
from hermes_web.sync import forgets, service, settings, status
from tests.support import cases, homes

CHANGES = "hermes-web/default/changes"


class Machine:
    def __init__(self, folder, remote):
        self.home = folder / "home"
        (self.home / "memories").mkdir(parents=True, exist_ok=True)
        self.workspace = wiring.open_workspace(Home(self.home), folder / "data")
        self.log, self.ledger = self.workspace.log, self.workspace.ledger
        service.set_up(self.workspace, settings.validate(self.workspace, str(remote), folder.name, "", 0))

    def restart(self):
        self.ledger.close()
        self.workspace = wiring.open_workspace(self.workspace.home, self.workspace.folder.parent)
        self.log, self.ledger = self.workspace.log, self.workspace.ledger

    def sync(self, **options):
        return service.sync(self.workspace, **options)

    def record(self, *entries, path=homes.MEMORY):
        return homes.record(self.workspace, *entries, path=path)

    def write(self, path, content):
        cases.write(self.home, path, content)
        return homes.caught_up(self.workspace)

    def entries(self, path=homes.MEMORY):
        return homes.entries_on_disk(self.home, path) if (self.home / path).exists() else []

    def text(self, path):
        return (self.home / path).read_text(encoding="utf-8") if (self.home / path).exists() else None

    def held(self):
        return [queue.find(self.workspace, held.id) for held in status.held(self.workspace)]

    def waiting(self, kind):
        return [item for item in queue.items(self.workspace) if item.kind == kind]

    def accept_forget(self):
        found = forgets.preview(self.workspace, settings.require(self.workspace))
        service.accept_forget(self.workspace, confirmation.token_for(self.workspace, found.shown))

    def decide(self, item, verb):
        queue.decide(self.workspace, item.id, verb)


def sync_in_turn(*machines):
    for machine in machines:
        machine.sync()


def sync_and_agree(*machines):
    """Sync in turn, and let through every mass deletion that is held."""
    for machine in machines:
        while any(held.loss for held in machine.sync().held):
            machine.decide(machine.waiting("sync_deletion")[0], "approve")


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    return subprocess.run(
        ["git", "-C", folder, *identity, *arguments], check=True, capture_output=True
    ).stdout


def everything_in(remote):
    """All that its branches reach."""
    return git(remote, "log", "--all", "--patch", "--text")
