"""Short ways to fill a graph and to read it."""

from hermes_web.upkeep.graph import build, queries, service
from tests.support.cases import write

SHELF = "memories/MEMORY-work.md"
BACKUP = "The database backup runs at 03:00 every night."
RELEASE = "Releases go out on Tuesdays."


def skill(home, path, body="Do it.", header=""):
    name = path.rpartition("/")[2]
    write(
        home, f"skills/{path}/SKILL.md", f"---\nname: {name}\ndescription: A skill.\n{header}---\n\n{body}\n"
    )


def node(workspace, wanted):
    return queries.find_or_make(workspace, build.load(workspace), wanted)


def link(workspace, source, link_type, target):
    plan = service.link(workspace, node(workspace, source), link_type, node(workspace, target))
    return workspace.ledger.run(plan).change_id


def links(workspace, basis=None):
    graph = build.load(workspace)
    return {
        (graph.nodes[found.source].text, found.type, graph.nodes[found.target].text)
        for found in graph.links
        if basis in (None, found.basis)
    }
