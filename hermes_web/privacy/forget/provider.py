"""The active provider. It is listed and matched here: the text is never sent to it as a query."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from hermes_web.errors import Refusal
from hermes_web.message import Message, msg
from hermes_web.privacy.forget.place import Copy, Job
from hermes_web.providers import connection
from hermes_web.text.scrub import PLACEHOLDER, Scrubber
from hermes_web.workspace import Workspace
from memory.providers import catalog
from memory.providers.base import Declined, Item, Provider, Unsupported


class ActiveProvider:
    key = "provider"
    label = msg("Memory provider")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        if not _is_known(workspace):
            return
        with connection.connected(workspace) as provider:
            items = {item.id: item for item in (*provider.originals(), *provider.everything().items)}
        for item in items.values():
            if count := scrubber.count(item.text):
                yield Copy(scrubber.text(f"{provider.title} {item.id}"), count)

    def clean(self, workspace: Workspace, job: Job) -> None:
        """History logs none of this, since it would have to quote the text."""
        if not _is_known(workspace):
            return
        with connection.connected(workspace) as provider:
            for listing in (provider.originals, lambda: provider.everything().items):
                for item in [item for item in listing() if job.scrubber.count(item.text)]:
                    _replace(provider, item, job.scrubber.text(item.text))
            provider.purge(lambda text: job.scrubber.count(text) > 0)


def leftovers(workspace: Workspace) -> Message | None:
    if not connection.active_name(workspace):
        return None
    with suppress(Refusal):
        return connection.configured(workspace).leftovers()
    return msg("This memory provider keeps its own copy. Delete it there.")


def _is_known(workspace: Workspace) -> bool:
    return connection.active_name(workspace) in catalog.KINDS


def _replace(provider: Provider, item: Item, rest: str) -> None:
    """What else the memory says is stored again first."""
    if "delete" not in provider.abilities:
        text = msg(
            "%(name)s cannot delete. Edit its files in %(path)s.", name=provider.title, path=provider.address
        )
        raise Unsupported(text)
    if not item.deletable:
        return  # It is derived from other memories, and goes with them.
    provider.prepare_write()
    if rest.replace(PLACEHOLDER, "").strip():
        with suppress(Declined):
            provider.restore(replace(item, id="", text=rest))
    provider.delete(item)
