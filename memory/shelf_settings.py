"""Choosing when the plugin recalls a shelf. The stored form is in `plugin.shelf_settings`."""

import re
from pathlib import Path

from hermes_web.errors import Invalid
from hermes_web.history.plan import Edit, Plan
from hermes_web.message import msg
from hermes_web.plugin import shelf_settings as stored
from hermes_web.plugin.shelf_settings import Setting
from hermes_web.records import RecordFolder
from hermes_web.text.encoding import require_utf8
from hermes_web.text.inputs import typed_path
from hermes_web.workspace import Workspace
from memory.stores import Store

ACTION = "shelf-recall"
RECORDS = RecordFolder(stored.FOLDER, stored.FORMAT)
LABELS = {"relevant": msg("When relevant"), "always": msg("Always"), "never": msg("Never")}
_PLATFORM = re.compile(r"[a-z0-9_.-]{0,40}")
_MAX_FOLDER_CHARS = 1000


def read(workspace: Workspace, store: Store) -> Setting:
    return stored.read(workspace.home.path, store.path)


def set_recall(workspace: Workspace, store: Store, recall: str, folder: str = "", platform: str = "") -> Plan:
    """Plan to replace a shelf's setting. The shelf's file need not exist yet."""
    if not store.is_shelf:
        raise Invalid(
            msg("%(file)s is no shelf: Hermes loads it in every conversation.", file=store.file_name)
        )
    if recall not in stored.MODES:
        raise Invalid(msg("Choose one of: %(names)s.", names=", ".join(stored.MODES)))
    if not _PLATFORM.fullmatch(platform := platform.strip().lower()):
        raise Invalid(
            msg(
                "Give one platform by Hermes's short name for it, such as telegram, weixin for WeChat or "
                "cli for the terminal."
            )
        )
    setting = Setting(store.path, recall, _clean_folder(folder), platform)
    path = stored.record_path(store.path)
    before = workspace.ledger.read(path)
    if before is not None and stored.parse(before) == setting:
        return Plan(action=ACTION)
    return Plan([Edit(path, before, stored.encode(setting))], ACTION)


def set_budget(workspace: Workspace, characters: int) -> Plan:
    """Plan to set the most characters that recall adds to one message."""
    if not stored.MIN_BUDGET <= characters <= stored.MAX_BUDGET:
        raise Invalid(
            msg("Give a number from %(least)s to %(most)s.", least=stored.MIN_BUDGET, most=stored.MAX_BUDGET)
        )
    if characters == stored.read_budget(workspace.home.path):
        return Plan(action=ACTION)
    return Plan([RECORDS.put(workspace, stored.BUDGET_ID, {"characters": characters})], ACTION)


def _clean_folder(folder: str) -> str:
    """Refuse a relative path, which Hermes would resolve elsewhere. `~` stays, to suit any machine."""
    folder = typed_path(require_utf8(folder))
    is_full = folder.startswith(("~/", "~\\")) or folder == "~" or Path(folder).is_absolute()
    if folder and not (is_full and folder.isprintable() and len(folder) <= _MAX_FOLDER_CHARS):
        raise Invalid(msg("Give the folder's full path, such as ~/projects/shop."))
    return folder
