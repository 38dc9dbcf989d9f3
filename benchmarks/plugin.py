"""What the plugin adds to a tool call, inside each Hermes release, beside the write itself."""

import json
import statistics
import tempfile
from pathlib import Path

from benchmarks.serving import p95
from hermes_web.app import wiring
from hermes_web.hermes.home import Home
from hermes_web.plugin.spooling import MAX_RECORDS
from hermes_web.saving import save
from hermes_web.setup import plugin_install
from memory import pins, stores
from tests.support import hermes as releases

SKILLS, PINS, WRITES = 500, 5, 200
_SKILL = "---\nname: {name}\ndescription: A skill.\n---\n\nstep 0\n" + "A line of instructions.\n" * 400
# The plugin is called through Hermes's own dispatcher, as each release calls it round such a call.
_MEASURE = """
import time
from hermes_cli import plugins
from tools import memory_tool
from tools.skill_manager_tool import skill_manage

plain_memory_tool = memory_tool.memory_tool
plugins.discover_plugins()
store = memory_tool.MemoryStore()
store.load_from_disk()

def clocks():
    return time.perf_counter(), time.thread_time()

def timed(tool, arguments, act):
    ids, inside = {"task_id": "task", "session_id": "session"}, []

    def run(_=None):
        inside.append(clocks())
        answer = act(**arguments)
        inside.append(clocks())
        return answer

    start = clocks()
    if hasattr(plugins.PluginContext, "register_middleware"):
        from hermes_cli.middleware import run_tool_execution_middleware
        answer = run_tool_execution_middleware(tool, arguments, run, **ids)
    else:
        about = {"tool_name": tool, "args": arguments, **ids}
        assert not plugins.invoke_hook("pre_tool_call", **about)
        answer = run()
        plugins.invoke_hook("post_tool_call", result=answer, **about)
        plugins.invoke_hook("transform_tool_result", result=answer, **about)
        plugins.invoke_hook("pre_api_request", **ids)
    added = [b - s + now - e for s, b, e, now in zip(start, *inside, clocks())]
    assert json.loads(answer)["success"], answer
    return *added, inside[1][0] - inside[0][0]

def read_skill(**_):
    with open(os.environ["HERMES_HOME"] + "/skills/category-0/skill-0/SKILL.md") as file:
        return json.dumps({"success": True, "content": file.read()})

result = {"memory write": [], "skill patch": [], "skill view": [], "other call": []}
for n in range(given):
    old, new = f"step {n}", f"step {n + 1}"
    change = {"action": "replace", "target": "memory", "old_text": old, "content": new}
    result["memory write"].append(timed("memory", change, lambda **a: plain_memory_tool(store=store, **a)))
    patch = {"action": "patch", "name": "skill-499", "old_string": old, "new_string": new}
    result["skill patch"].append(timed("skill_manage", patch, skill_manage))
    result["skill view"].append(timed("skill_view", {"name": "skill-0"}, read_skill))
    result["other call"].append(timed("terminal", {"command": "python build.py --all"}, read_skill))
"""


def main() -> None:
    print(f"{WRITES} calls of each kind; {SKILLS} skills, {PINS} pins, a spool that ends full.\n")
    print(
        "| Hermes | Call | Plugin, median | Its CPU time, 95th percentile | Ratio to the write |\n"
        + "|---" * 5
        + "|"
    )
    for release in releases.ALL:
        with tempfile.TemporaryDirectory() as scratch:
            home = _home(Path(scratch).resolve())
            measured = release.call(home, _MEASURE, WRITES)  # type: ignore[no-untyped-call]
            assert len(list((home / "hermes-web-spool").iterdir())) == MAX_RECORDS
        for kind, pairs in measured.items():
            ours, cpu, theirs = (
                [seconds * 1000 for seconds in column] for column in zip(*pairs, strict=True)
            )
            added, own = statistics.median(ours), statistics.median(theirs)
            ratio = f"{added / own:.2f}" if kind in ("memory write", "skill patch") else ""
            print(f"| {release.version} | {kind} | {added:.1f} ms | {p95(cpu):.1f} ms | {ratio} |")


def _home(scratch: Path) -> Path:
    home = Home(scratch / "home")
    home.memories.mkdir(parents=True)
    rules = [f"Rule {number}: {'keep this as it is. ' * 18}".strip() for number in range(PINS)]
    (home.path / stores.MEMORY).write_text("\n§\n".join([*rules, "step 0"]), encoding="utf-8")
    workspace = wiring.open_workspace(home, scratch / "data")
    plugin_install.install(workspace)
    for rule in rules:
        save(workspace, pins.pin_entry(workspace, stores.find(home, "memory"), rule), warn=False)
    workspace.ledger.close()
    for number in range(SKILLS):
        folder = home.skills / f"category-{number % 25}" / f"skill-{number}"
        folder.mkdir(parents=True)
        (folder / "SKILL.md").write_text(_SKILL.format(name=folder.name), encoding="utf-8")
    spool = plugin_install.spool_folder(workspace)
    spool.mkdir()
    for number in range(MAX_RECORDS - 2 * WRITES):
        (spool / f"{number:020}-00000000-2.json").write_text(json.dumps({}), encoding="utf-8")
    return home.path
