"""Warnings about a save to memory: text that Hermes would block, credentials, and pins that end."""

from collections.abc import Iterator

from hermes_web.hermes import threats, version
from hermes_web.history.plan import Effect
from hermes_web.message import msg
from hermes_web.text import secrets
from hermes_web.workspace import Finding, Workspace
from memory import pins, stores
from memory.format import decode

_QUOTED_CHARS = 50


def about_text(workspace: Workspace, effect: Effect) -> Iterator[Finding]:
    """Warn of the text that the save brings into a file that the agent reads."""
    for revision in effect.revisions:
        if (path := revision.path) not in (*stores.LIMIT_KEYS, stores.SOUL):
            continue
        release, old = version.detect(workspace.home), set(decode(revision.before) or ())
        for text in (entry for entry in decode(revision.after) or () if entry not in old):
            if path != stores.SOUL and (matched := threats.scan(text, release)):
                message = msg("Hermes is likely to block this entry. %(reason)s", reason=matched[0].reason)
                yield Finding("warning", "hidden", message, path)
            if secrets.find(text):
                message = msg(
                    "This looks like a credential. Memory goes to the model provider with every "
                    "conversation, and stays in history. Keep keys in Hermes's .env file."
                )
                yield Finding("warning", "secret", message, path)


def about_pins(workspace: Workspace, effect: Effect) -> Iterator[Finding]:
    """Warn of each pin that ends because its entry leaves memory."""
    by_path = {revision.path: revision for revision in effect.revisions}
    for revision in effect.revisions:
        pin = pins.parse(revision.path, revision.before) if revision.after is None else None
        if pin and pin.path in by_path and pin.text not in (decode(by_path[pin.path].after) or ()):
            text = " ".join(secrets.mask(pin.text).split())
            message = msg(
                "“%(text)s” is pinned, and its pin ends with this change. Undo brings back both.",
                text=text[:_QUOTED_CHARS] + ("…" if text[_QUOTED_CHARS:] else ""),
            )
            yield Finding("warning", "pin_ended", message, pin.path)
