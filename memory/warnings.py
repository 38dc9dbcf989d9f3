"""What to tell someone who saves text that Hermes would block, or that looks like a credential."""

from collections.abc import Iterator, Sequence

from hermes_web.hermes import threats, version
from hermes_web.history.plan import Plan
from hermes_web.message import msg
from hermes_web.text import secrets
from hermes_web.workspace import Finding, Workspace
from memory import stores
from memory.format import decode


def about(workspace: Workspace, plan: Plan) -> list[Finding]:
    """Warnings about the text that the plan brings in. They never stop a save."""
    found: list[Finding] = []
    for edit in plan.edits:
        if edit.path in (*stores.LIMIT_KEYS, stores.SOUL):
            old = decode(edit.base) or []
            found += _about(workspace, edit.path, [e for e in decode(edit.data) or [] if e not in old])
    return found


def _about(workspace: Workspace, path: str, texts: Sequence[str]) -> Iterator[Finding]:
    release = version.detect(workspace.home)
    for text in texts:
        if path != stores.SOUL and (matched := threats.scan(text, release)):
            message = msg("Hermes is likely to block this entry. %(reason)s", reason=matched[0].reason)
            yield Finding("warning", "hidden", message, path)
        if secrets.find(text):
            message = msg(
                "This looks like a credential. Memory goes to the model provider with every conversation, "
                "and stays in history. Keep keys in Hermes's .env file."
            )
            yield Finding("warning", "secret", message, path)
