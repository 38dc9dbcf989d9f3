"""Making a home for someone who has not run Hermes yet."""

from hermes_web.errors import Conflict
from hermes_web.fs import make_folder
from hermes_web.message import msg
from hermes_web.workspace import Workspace


def create(workspace: Workspace) -> None:
    """Hermes adds the rest when it first runs."""
    if workspace.log.last_recorded() and not workspace.home.path.is_dir():
        raise Conflict(
            msg("This home has a history, so perhaps its disk is not mounted. Bring it back instead.")
        )
    make_folder(workspace.home.memories)
    workspace.ledger.catch_up()
