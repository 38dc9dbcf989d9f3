"""The doctor's check of memory, with the one finding that takes conversations to see."""

from collections.abc import Iterator

import memory.checks
from hermes_web.upkeep.tidy import refused
from hermes_web.workspace import Finding, Workspace


def of_memory(workspace: Workspace) -> Iterator[Finding]:
    yield from memory.checks.run(workspace)
    yield from refused.warning(workspace)
