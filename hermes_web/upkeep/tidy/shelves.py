"""Making and removing shelves. Their entries are edited and moved like any others."""

from hermes_web.errors import Invalid
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import msg
from hermes_web.workspace import Workspace
from memory import stores
from memory.stores import Store


def create(workspace: Workspace, name: str) -> Plan:
    return Plan([Edit(stores.new_shelf(workspace.home, name).path, None, b"")], "new-shelf")


def remove(workspace: Workspace, store: Store) -> Plan:
    if not store.is_shelf:
        raise Invalid(msg("%(file)s is not a shelf. Hermes loads it, so it stays.", file=store.file_name))
    data = workspace.ledger.read(store.path)
    if data and data.strip():
        raise Invalid(msg("%(file)s is not empty. Move or delete its entries first.", file=store.file_name))
    return Plan([Edit(store.path, data, None)], "remove-shelf")
