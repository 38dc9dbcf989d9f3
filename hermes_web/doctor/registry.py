"""Every check, under the name that `doctor --check` takes."""

from itertools import chain

import sessions.checks
import skills.checks
from hermes_web.doctor import history
from hermes_web.doctor.doctor import Check
from hermes_web.providers import checks
from hermes_web.setup import pruning
from hermes_web.sync import status
from hermes_web.upkeep.tidy.checks import of_memory

CHECKS: dict[str, Check] = {
    "memory": of_memory,
    "sessions": lambda workspace: chain(pruning.run(workspace), sessions.checks.run(workspace)),
    "skills": skills.checks.run,
    "history": lambda workspace: chain(history.run(workspace), status.check(workspace)),
    "provider": checks.run,
}
CHECKS_BY_NAME = CHECKS | {"provider": checks.run_and_connect}
"""A check that the user names may also use the network."""
