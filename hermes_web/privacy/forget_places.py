"""Every place that may hold a copy of a text, and how a forget searches and cleans it.

`PLACES` gives the order: a copy comes after whatever could fill it again.
"""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hermes_web.backup import history_swap
from hermes_web.errors import Invalid, Refusal
from hermes_web.fs import is_link
from hermes_web.history import rewrite, spool
from hermes_web.llm import vectors
from hermes_web.message import Message, msg
from hermes_web.plugin.spooling import FOLDER as SPOOL
from hermes_web.privacy.forget_copies import Cleanup, Copy, Place, copy_in, excerpt
from hermes_web.privacy.forget_files import UNTRACKED, TrackedFiles
from hermes_web.providers import connection
from hermes_web.text import secrets
from hermes_web.text.scrub import PLACEHOLDER, Scrubber
from hermes_web.upkeep.assist import review_log
from hermes_web.upkeep.tidy import rules
from hermes_web.workspace import Workspace
from memory import recall
from memory.providers import catalog
from memory.providers.base import Item, Provider, TextDeclined, Unsupported
from sessions import indexer, proposed, scrubbing, state_db
from sessions.state_db import NoDatabase, StateDb

_COLUMNS = {
    "sessions.title": msg("Titles"),
    "sessions.system_prompt": msg("Memory that conversations started with"),
    "system_prompts.prompt": msg("Memory that conversations started with"),
}
ADOPTED = (
    "files",
    "copies",
    "pending",
    "skill_ledger",
    "spool",
    "history",
    "set_aside",
    "proposals",
    "vectors",
)
"""What a forget on another machine reaches here. Conversations change only when the user asks by name."""


class History:
    key = "history"
    label = msg("History")
    unseen: Message | None = msg("This also stops another machine from syncing the text back.")

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        return _count_versions(workspace.ledger.path, scrubber, workspace.log.paths_by_blob())

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        def show(done: int, total: int) -> None:
            cleanup.progress(msg("Rewriting history: %(percent)s%%", percent=100 * done // total))

        workspace.ledger.catch_up()
        workspace.ledger.rewrite(cleanup.stones, scrubber=cleanup.scrubber, progress=show)
        recall.forget(workspace)


class SetAside:
    key = "set_aside"
    label = msg("Histories that restoring a backup set aside")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for path in history_swap.set_aside_histories(workspace):
            yield from _count_versions(path, scrubber, {})

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        for path in history_swap.set_aside_histories(workspace):
            rewrite.rewrite_copy(path, workspace.ledger.formats, cleanup.stones)


class Scratch:
    """Skills uploaded but not imported, and what a backup was working on. They are compressed, and can go."""

    key = "scratch"
    label = msg("Temporary files of hermes-web")
    unseen: Message | None = msg(
        "Skill uploads that await review and half-made backups cannot be searched, so any are deleted."
    )

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        return iter(())

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        for folder in (*workspace.folder.glob("backup-*/"), *workspace.folder.glob("uploads/")):
            shutil.rmtree(folder)


class Spool:
    key = "spool"
    label = msg("What the plugin has yet to hand over")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for file in self._files(workspace):
            record = spool.read(file)
            versions = [
                data for seen in (record.files if record else ()) for data in (seen.before, seen.after)
            ]
            if count := sum(bool(data and scrubber.count(data)) for data in versions):
                yield Copy(f"{SPOOL}/{file.name}", count, unit="versions")

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        """Empty the spool. Catching up moves all that is usable into history, which is cleaned after this."""
        waiting = self._files(workspace)
        workspace.ledger.catch_up()
        for file in waiting:
            file.unlink(missing_ok=True)

    def _files(self, workspace: Workspace) -> list[Path]:
        folder = workspace.home.path / SPOOL
        return [] if is_link(folder) else sorted(file for file in folder.glob("*") if file.is_file())


def _count_versions(history: Path, scrubber: Scrubber, paths: Mapping[str, str]) -> Iterator[Copy]:
    for path, binary, count in rewrite.find_versions(history, scrubber, paths):
        yield Copy(scrubber.text(path), count, unit="versions", is_binary=binary)


class Proposals:
    """What the user's model proposed."""

    key = "proposals"
    label = msg("Proposals and drafts that wait")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        for file in sorted(proposed.folder(workspace).glob("*")):
            if copy := copy_in(scrubber, file.name, file.read_bytes()):
                yield copy

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        # They reword entries, so they can say what the text said without holding it.
        rules.discard_opinions(workspace)
        review_log.discard_sent(workspace)  # It holds messages cut short, in which half a text is not found.
        for copy in list(self.look(workspace, cleanup.scrubber)):
            (proposed.folder(workspace) / copy.name).unlink(missing_ok=True)


class Conversations:
    key = "conversations"
    label = msg("Hermes's conversation database")
    unseen: Message | None = msg(
        "Deleted messages linger in its free space and search indexes, so the file is rewritten. "
        "Hermes must be stopped for this."
    )

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        """Yield one copy for the messages of each conversation, and one for each other column."""
        copies: dict[str, Copy] = {}
        with suppress(NoDatabase), state_db.connect(workspace.home) as db:
            for row in scrubbing.rows_holding(db, scrubber):
                for name in (
                    [row.session] if row.table == "messages" else [f"{row.table}.{c}" for c in row.cells]
                ):
                    known = copies.get(name) or _first_copy(db, row, name, scrubber)
                    copies[name] = replace(known, count=known.count + 1)
        return iter(copies.values())

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        with suppress(NoDatabase):
            scrubbing.scrub(workspace, cleanup.scrubber)


def foreign_indexes(workspace: Workspace) -> list[str]:
    """Return the indexes of state.db that a forget cannot search. A fault is reported by its place."""
    with suppress(Refusal), state_db.connect(workspace.home) as db:
        return scrubbing.foreign_indexes(db)
    return []


class SearchIndex:
    key = "index"
    label = msg("The search index of hermes-web")
    unseen: Message | None = msg("It holds the words of conversations, so it is deleted and built again.")

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        return iter(())

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        indexer.discard_index(workspace)


def _first_copy(db: StateDb, row: scrubbing.Row, name: str, scrubber: Scrubber) -> Copy:
    column = next(iter(row.cells)) if row.table == "messages" else name.partition(".")[2]
    shown = excerpt(scrubber, row.text(column))
    if row.table != "messages":
        return Copy(name, 0, shown, title=_COLUMNS.get(name, ""))
    title = db.select("sessions", {"title": "''"})
    titles = [
        secrets.mask(scrubber.text(text))
        for (text,) in db.rows(f"SELECT {title} FROM sessions WHERE id = ?", name)
    ]
    return Copy(scrubber.text(name), 0, shown, "messages", "".join(titles))


class Vectors:
    """The vectors for search by meaning.

    They hold no text, but much of a text can be guessed from its vector.
    """

    key = "vectors"
    label = msg("The index for search by meaning")
    unseen: Message | None = msg("It was made from the text, so it is deleted and made again.")

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        return iter(())

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        vectors.discard(workspace.folder)


class ActiveProvider:
    """The memory provider. Its items are listed and matched here: the text is never sent as a query."""

    key = "provider"
    label = msg("Memory provider")
    unseen: Message | None = None

    def look(self, workspace: Workspace, scrubber: Scrubber) -> Iterator[Copy]:
        if not _has_known_provider(workspace):
            return
        with connection.connected(workspace) as provider:
            items = {item.id: item for item in (*provider.originals(), *provider.everything().items)}
        for item in items.values():
            if count := scrubber.count(item.text):
                yield Copy(scrubber.text(f"{provider.title} {item.id}"), count)

    def clean(self, workspace: Workspace, cleanup: Cleanup) -> None:
        """Replace or delete the items. History logs none of this, since it would have to quote the text."""
        if not _has_known_provider(workspace):
            return
        with connection.connected(workspace) as provider:
            for listing in (provider.originals, lambda: provider.everything().items):
                for item in [item for item in listing() if cleanup.scrubber.count(item.text)]:
                    _replace_item(provider, item, cleanup.scrubber.text(item.text))
            provider.purge(lambda text: cleanup.scrubber.count(text) > 0)


def provider_leftovers(workspace: Workspace) -> Message | None:
    """Return what the active provider keeps that a forget cannot reach, if anything."""
    if not connection.active_name(workspace):
        return None
    with suppress(Refusal):
        return connection.configured(workspace).leftovers()
    return msg("This memory provider keeps its own copy. Delete it there.")


def _has_known_provider(workspace: Workspace) -> bool:
    return connection.active_name(workspace) in catalog.KINDS


def _replace_item(provider: Provider, item: Item, rest: str) -> None:
    """Delete the item, after storing again whatever else it says."""
    if "delete" not in provider.abilities:
        text = msg(
            "%(name)s cannot delete. Edit its files in %(path)s.", name=provider.title, path=provider.address
        )
        raise Unsupported(text)
    if not item.deletable:
        return  # It is derived from other memories, and goes with them.
    provider.prepare_write()
    if rest.replace(PLACEHOLDER, "").strip():
        with suppress(TextDeclined):
            provider.restore(replace(item, id="", text=rest))
    provider.delete(item)


PLACES: tuple[Place, ...] = (
    TrackedFiles(),
    *UNTRACKED,
    Spool(),
    History(),
    SetAside(),
    Scratch(),
    Proposals(),
    Conversations(),
    SearchIndex(),
    Vectors(),
    ActiveProvider(),
)
PLACE_KEYS = tuple(place.key for place in PLACES)


def places_to_clean(skip: Collection[str]) -> list[Place]:
    """Return the places that are not skipped. Raises `Invalid` for an unknown one."""
    if unknown := sorted(set(skip) - set(PLACE_KEYS)):
        raise Invalid(
            msg(
                "There is no place “%(name)s”. Choose from: %(names)s.",
                name=unknown[0],
                names=", ".join(PLACE_KEYS),
            )
        )
    return [place for place in PLACES if place.key not in skip]
