"""Every check, under the name that `doctor --check` takes."""

from itertools import chain

import sessions.checks
import skills.checks
from hermes_web.features.checks import history, pruning
from hermes_web.features.checks.doctor import Check
from hermes_web.features.providers import checks as provider_checks
from hermes_web.features.sync import status as sync_status
from hermes_web.features.tidy.checks import of_memory

CHECKS: dict[str, Check] = {
    "memory": of_memory,
    "sessions": lambda workspace: chain(pruning.run(workspace), sessions.checks.run(workspace)),
    "skills": skills.checks.run,
    "history": lambda workspace: chain(history.run(workspace), sync_status.check(workspace)),
    "provider": provider_checks.run,
}
CHECKS_BY_NAME = CHECKS | {"provider": provider_checks.run_and_connect}
"""A check that the user names may also use the network."""
