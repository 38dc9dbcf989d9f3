import json

from scripts.prepare_tests import RELEASES
from tests.mcp.client import arguments_for
from tests.support import database
from tests.support.database import agent, user
from tests.support.fronts import COMMAND
from tests.support.hermes import Hermes
from tests.support.homes import entries_on_disk

HERMES = Hermes(f"{RELEASES[-1]}-mcp")
QUERIES = ("数据库迁移", "數據庫遷移", "PostgreSQL")
"""As it was said, in the other script, and a Latin word that touches Chinese."""


def answer_of(call):
    """Hermes may wrap an answer in a warning that it is untrusted."""
    text = call["result"]
    return json.JSONDecoder().raw_decode(text[text.index("{") :])[0]


def test_real_hermes_gets_chinese_hits_that_its_own_search_misses_and_writes_to_a_shelf(home, workspace):
    said = [user("部署PostgreSQL之前先做数据库迁移。"), agent("好的，周五做。")]
    database.write(HERMES, home, {"id": "earlier", "messages": said})
    server = {"command": str(COMMAND), "args": arguments_for(home, "--client", "Hermes")}
    tools = ("session_search", "mcp__hermes_web__search")
    steps = [{"tool": tool, "args": {"query": query}} for query in QUERIES for tool in tools]
    steps.append({"tool": "mcp__hermes_web__memory_add", "args": {"text": "周五迁移。", "store": "archive"}})
    script = {
        "prompt": "上次说的是哪天？",
        "steps": steps,
        "answer": "周五。",
        "toolsets": "session_search,hermes_web",
        "config": {"mcp_discovery_timeout": 100, "mcp_servers": {"hermes_web": server}},
    }

    *searches, added = map(answer_of, HERMES.turn(home, script)["calls"])

    own = [[found["session_id"] for found in answer["results"]] for answer in searches[::2]]
    assert own == [["earlier"], [], []]
    for answer in searches[1::2]:
        (found,) = json.loads(answer["result"])["conversations"]
        assert [message["text"] for message in found["messages"]] == [m["content"] for m in said]
    change = workspace.log.get(json.loads(added["result"])["change"])
    assert (change.actor, change.client) == ("mcp", "Hermes")
    assert entries_on_disk(home, "memories/MEMORY-archive.md") == ["周五迁移。"]
