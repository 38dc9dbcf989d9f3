"""Recording a full spool of the plugin on 10,000 changes: in batches, beside one write at a time."""

import json
import tempfile
import threading
import time
from base64 import b64encode
from pathlib import Path

from benchmarks import long_history
from hermes_web.plugin.spooling import FOLDER, FORMAT, MAX_RECORDS
from hermes_web.workspace import Workspace
from memory.stores import MEMORY

_SINGLY = 100


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        workspace = long_history.build(Path(scratch), skills=100, changes=10_000)
        workspace.ledger.catch_up()
        workspace.log.last_recorded()
        began = time.perf_counter()
        for number in range(_SINGLY):
            spool_write(workspace, number)
            workspace.ledger.catch_up(["memory"])
        singly = (time.perf_counter() - began) / _SINGLY * MAX_RECORDS
        for number in range(_SINGLY, _SINGLY + MAX_RECORDS):
            spool_write(workspace, number)
        whole, longest_wait = _record_beside_a_waiter(workspace)
        workspace.ledger.close()
    print(f"{MAX_RECORDS:,} writes: {whole:.1f} s; one at a time: {singly:.1f} s; ratio {whole / singly:.2f}")
    print(f"Longest wait for the lock: {longest_wait:.2f} s; ratio to the whole {longest_wait / whole:.2f}")


def spool_write(workspace: Workspace, number: int) -> None:
    """Reword the last entry, and leave the record that the plugin would."""
    file, folder, now = workspace.home.path / MEMORY, workspace.home.path / FOLDER, time.time()
    before = file.read_bytes()
    after = before.rpartition(b"\n")[0] + f"\nThe orchard has {number} trees.".encode()
    file.write_bytes(after)
    last = after.count("§".encode())
    versions = {"before": b64encode(before).decode(), "after": b64encode(after).decode()}
    write = {"path": MEMORY, **versions, "whole": True, "replaced": [[last, last]]}
    call = {
        "actor": "agent",
        "session_id": "s",
        "tool": "memory",
        "call_id": f"c{number}",
        "after_web": False,
    }
    record = {"format": FORMAT, **call, "began": now, "ended": now, "files": [write]}
    folder.mkdir(exist_ok=True)
    (folder / f"{number:020}.json").write_text(json.dumps(record), encoding="utf-8")


def _record_beside_a_waiter(workspace: Workspace) -> tuple[float, float]:
    recording = threading.Thread(target=workspace.ledger.catch_up)
    began, waits = time.perf_counter(), [0.0]
    recording.start()
    while recording.is_alive():
        asked = time.perf_counter()
        with workspace.ledger.exclusive():
            waits.append(time.perf_counter() - asked)
        recording.join(0.02)
    return time.perf_counter() - began, max(waits)
