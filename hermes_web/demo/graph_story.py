"""What the demo's owner has added to the graph: people and decisions on a shelf, and what needs what."""

from datetime import datetime

from hermes_web.demo.step import Step
from hermes_web.history.plan import Edit, Plan
from hermes_web.saving import save
from hermes_web.upkeep.graph import build, queries
from hermes_web.upkeep.graph import service as graph
from hermes_web.workspace import Workspace
from memory import service, stores
from memory.format import encode

_SHELVED = (
    "We decided to keep orchard-api on one server; a cluster is not worth it for three greenhouses.",
    "My colleague Mei leads the night crew. If she does not answer, follow the frost-alert skill.",
    "王师傅负责滴灌系统的维修，周末不要给他打电话。",
    "决定把「温室笔记」的配图统一用 csv-charts 来画。",
)
_LINKS = (
    ("deploy-orchard-api", "depends_on", "数据库备份每天"),
    ("restore-database", "depends_on", "数据库备份每天"),
    ("frost-alert", "depends_on", "frost threshold"),
    ("frost-alert", "depends_on", "report every five minutes"),
    ("Check in with the night crew", "relates_to", "person:Mei"),
    ("project:orchard-api", "contains", "Grafana shows"),
    ("project:orchard-api", "contains", "数据库备份每天"),
    ("温室的滴灌系统分四个区，每区单独控制。", "relates_to", "person:王师傅"),
)


def _shelve(workspace: Workspace, moment: datetime) -> None:
    store = stores.find(workspace.home, "work")
    base, entries = service.read_for_edit(workspace, store)
    save(workspace, Plan([Edit(store.path, base, encode([*entries, *_SHELVED]))]), warn=False)


def _link(workspace: Workspace, moment: datetime) -> None:
    found = build.load(workspace)
    edits: list[Edit] = []
    for source, link_type, target in _LINKS:
        one, other = (queries.find_or_make(workspace, found, wanted) for wanted in (source, target))
        edits += graph.link(workspace, one, link_type, other).edits
    save(workspace, Plan(edits, "link"), warn=False)


STEPS = [Step(16.5, _shelve), Step(2.6, _link)]
