"""The demo's recall: a shelf that the plugin recalls, and a message that was given one of its entries."""

from datetime import datetime

from hermes_web.demo import QUESTION, Step, state_db
from hermes_web.demo.state_db import Chat, agent, user
from hermes_web.plugin import recall_log
from hermes_web.saving import save
from hermes_web.setup import plugin_install
from hermes_web.workspace import Workspace
from memory import recall, shelf_settings, stores

_ANSWER = "Yes. In last spring's trial the grafted plants gave a fifth more fruit, but cost twice as much."


def _switch_recall_on(workspace: Workspace, moment: datetime) -> None:
    """The plugin is only files in the demo's own home, which no Hermes loads."""
    plugin_install.install(workspace)
    shelf = stores.find(workspace.home, "work")
    save(workspace, shelf_settings.set_recall(workspace, shelf, "relevant"), warn=False)


def _ask(workspace: Workspace, moment: datetime) -> None:
    """Store the conversation, and log what recall really chooses for its message, as the plugin would."""
    session = f"{moment:%Y%m%d_%H%M%S}_7ec411"
    chat = Chat("Grafted tomatoes", "cli", [user(QUESTION), agent(_ANSWER)])
    state_db.store(workspace, chat, session, moment)
    given = [entry.id for _, entry in recall.preview(workspace, QUESTION).entries]
    logged = recall_log.Recall(moment.timestamp(), session, recall_log.checksum(QUESTION), given)
    (workspace.home.path / recall_log.FILES[-1]).write_bytes(recall_log.encode(logged))


STEPS = [Step(16.4, _switch_recall_on), Step(0.7, _ask)]
