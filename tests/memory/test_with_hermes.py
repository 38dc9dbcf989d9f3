"""Our reading and writing against the memory store of each Hermes release."""

from hermes_web.app import wiring
from hermes_web.app.watcher import Watcher
from hermes_web.hermes.home import Home
from memory import queries, service, stores
from tests.hermes.test_threats import CORPUS
from tests.support import cases
from tests.support.homes import MEMORY, entries_on_disk, git

CASES = cases.load("memory")["cases"]

LOAD_AND_REWRITE = """
from tools.memory_tool import MemoryStore
result = []
for home, target in given:
    os.environ["HERMES_HOME"] = home
    store = MemoryStore(100_000, 100_000)
    try:
        store.load_from_disk()
    except UnicodeDecodeError:
        result.append(None)
        continue
    found = {"entries": list(store._entries_for(target)), "chars": store._char_count(target)}
    found["rewrites"] = store.replace(target, "our entry", "its entry")["success"]
    result.append(found)
"""

RACE = """
from tools.memory_tool import MemoryStore
store = MemoryStore(100_000, 100_000)
store.load_from_disk()
print("ready", flush=True)
for number in sys.stdin:
    assert store.add("memory", f"its entry {number.strip()}.")["success"]
"""


def test_our_entries_and_counts_equal_hermess(hermes, workspace, tmp_path):
    corpus = "\n§\n".join(entry["text"] for entry in CORPUS)
    homes = {**CASES, "corpus": {"store": "memory", "files": {MEMORY: {"text": corpus}}}}
    for name, case in homes.items():
        cases.lay_out(tmp_path / name, case)

    theirs = hermes.call(
        tmp_path / "home", LOAD_AND_REWRITE, [(str(tmp_path / n), c["store"]) for n, c in homes.items()]
    )

    for (name, case), found in zip(homes.items(), theirs, strict=True):
        store = stores.find(workspace.home, case["store"])
        cases.lay_out(workspace.home.path, case)
        file = queries.read(workspace, store)
        ours = (
            {"entries": [entry.text for entry in file.entries], "chars": file.chars}
            if file.readable
            else None
        )
        assert ours == (found and {"entries": found["entries"], "chars": found["chars"]}), name


def test_what_we_write_never_trips_the_drift_guard(hermes, tmp_path):
    for name, case in CASES.items():
        cases.lay_out(tmp_path / name, case)
        cases.write(
            tmp_path / name, "config.yaml", "memory: {memory_char_limit: 9000, user_char_limit: 9000}"
        )
        workspace = wiring.open_workspace(Home(tmp_path / name), tmp_path / "data")
        store = stores.find(workspace.home, case["store"])
        if not queries.read(workspace, store).readable:
            encoding = "cp1252" if name == "user-mixed-utf8-cp1252" else None
            workspace.ledger.run(service.repair_file(workspace, store, encoding))
        workspace.ledger.run(service.add_entry(workspace, store, " our entry\r\n"))
        workspace.ledger.close()

    theirs = hermes.call(
        tmp_path / "home", LOAD_AND_REWRITE, [(str(tmp_path / n), c["store"]) for n, c in CASES.items()]
    )

    assert [name for name, found in zip(CASES, theirs, strict=True) if not found["rewrites"]] == []
    assert not list(tmp_path.rglob("*.bak.*"))


def test_racing_hermess_store_for_200_writes_loses_none(hermes, home, workspace):
    cases.write(home, "config.yaml", "memory: {memory_char_limit: 100000}")
    store, watcher = stores.find(workspace.home, "memory"), Watcher(workspace)
    watcher.start()
    with hermes.start(home, RACE) as rival:
        assert rival.stdout.readline() == "ready\n"
        for number in range(100):
            plan = service.add_entry(workspace, store, f"our entry {number}.")
            print(number, file=rival.stdin, flush=True)
            workspace.ledger.run(plan)
        assert (rival.communicate()[1], rival.returncode) == ("", 0)
    watcher.stop()

    expected = [f"{whose} entry {number}." for whose in ("its", "our") for number in range(100)]
    assert sorted(entries_on_disk(home)) == sorted(expected)
    events = [(change.actor, event) for change in workspace.log.changes() for event in change.events]
    assert {(actor == "you", event.kind, event.place.text[:3]) for actor, event in events} == {
        (True, "added", "our"),
        (False, "added", "its"),
    }
    git(workspace, "fsck", "--strict")
