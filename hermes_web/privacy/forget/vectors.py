"""The vectors for search by meaning. They hold no text, but much of a text can be guessed from its vector."""

from collections.abc import Iterator

from hermes_web.llm import vectors
from hermes_web.message import Message, msg
from hermes_web.privacy.forget.place import Copy, Job
from hermes_web.text.scrub import Scrubber
from hermes_web.workspace import Workspace


class Vectors:
    key = "vectors"
    label = msg("The vectors for search by meaning")
    unseen: Message | None = msg(
        "Any that exist were made from the text, so they are deleted and made again."
    )

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        return iter(())

    def clean(self, workspace: Workspace, job: Job) -> None:
        vectors.discard(workspace.folder)
