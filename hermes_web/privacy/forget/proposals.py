"""What the user's model proposed."""

from collections.abc import Iterator

from hermes_web.message import Message, msg
from hermes_web.privacy.forget.excerpts import copy_in
from hermes_web.privacy.forget.place import Copy, Job
from hermes_web.text.scrub import Scrubber
from hermes_web.upkeep.assist import opinions, store
from hermes_web.workspace import Workspace


class Proposals:
    key = "proposals"
    label = msg("Proposals and drafts that wait")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for file in sorted(store.folder(workspace).glob("*")):
            if copy := copy_in(scrubber, file.name, file.read_bytes()):
                yield copy

    def clean(self, workspace: Workspace, job: Job) -> None:
        # They reword entries, so they can say what the text said without holding it.
        opinions.discard(workspace)
        for copy in list(self.look(workspace, job.scrubber)):
            (store.folder(workspace) / copy.name).unlink(missing_ok=True)
