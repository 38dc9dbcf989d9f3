"""What the user does not want to be told again. Each is a file, so two machines never write to one."""

from hermes_web.errors import NotFound
from hermes_web.history.allowlist import OWN_FOLDER
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import msg
from hermes_web.stored import json_files
from hermes_web.workspace import Workspace

FORMAT = 1
FOLDER = f"{OWN_FOLDER}/tidy/dismissed"


def ids(workspace: Workspace) -> set[str]:
    return {file.stem for file in (workspace.home.path / FOLDER).glob("*.json")}


def dismiss(workspace: Workspace, wanted: str) -> Plan:
    if wanted in ids(workspace):
        return Plan(action="dismiss")
    return Plan([Edit(_path(wanted), None, json_files.encode_readable(FORMAT, {}))], "dismiss")


def bring_back(workspace: Workspace, wanted: str) -> Plan:
    if wanted not in ids(workspace):
        raise NotFound(msg("“%(id)s” is not among the dismissed suggestions.", id=wanted))
    return Plan([Edit(_path(wanted), workspace.ledger.read(_path(wanted)), None)], "undismiss")


def outdated(wanted: str) -> NotFound:
    return NotFound(
        msg(
            "“%(id)s” is not among the suggestions. Memory may have changed meanwhile; look at them again.",
            id=wanted,
        )
    )


def _path(wanted: str) -> str:
    return f"{FOLDER}/{wanted}.json"
