"""Every check, under the name that `doctor --check` takes."""

from itertools import chain

import sessions.checks
import skills.checks
from hermes_web.doctor import history
from hermes_web.doctor.doctor import Check
from hermes_web.providers import setup
from hermes_web.setup import hermes_settings
from hermes_web.sync import status
from hermes_web.upkeep.tidy.checks import of_memory

CHECKS: dict[str, Check] = {
    "memory": of_memory,
    "sessions": lambda workspace: chain(
        hermes_settings.check_pruning(workspace), sessions.checks.run(workspace)
    ),
    "skills": skills.checks.run,
    "history": lambda workspace: chain(history.run(workspace), status.check(workspace)),
    "provider": setup.check,
}
CHECKS_BY_NAME = CHECKS | {"provider": setup.check_and_connect}
"""A check that the user names may also use the network."""
