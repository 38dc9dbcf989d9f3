"""The doctor's checks of Hermes itself: which one it is, what we do not understand, and what it will drop."""

from collections.abc import Iterator
from functools import reduce

import skills.checks
from hermes_web.hermes import config, version
from hermes_web.hermes.version import Identity
from hermes_web.message import Message, msg
from hermes_web.setup import plugin_install, pruning
from hermes_web.workspace import Finding, Workspace

CAPABILITIES = {
    "reading": msg("reading conversations and memory"),
    "attribution": msg("who wrote what"),
    "pins": msg("pins"),
    "pending": msg("approving writes"),
    "skills": msg("editing skills"),
    "delete": msg("deleting conversations"),
    "forget": msg("forgetting a text"),
}
"""What the contract tests check, by the names that they use."""


def check_release(workspace: Workspace) -> Iterator[Finding]:
    """Say which Hermes uses the home, how we know, and what was checked on it."""
    hermes = version.identify(workspace.home)
    yield Finding("ok" if hermes.checked else "info", "hermes_release", _describe(hermes))
    if checked := hermes.checked:
        held = [label for name, label in CAPABILITIES.items() if name not in checked.lacks]
        names = reduce(lambda first, second: msg("%(first)s, %(second)s", first=first, second=second), held)
        if checked.is_fork:
            message = msg(
                "Checked on a third party's fork, %(version)s: %(names)s.",
                version=checked.version,
                names=names,
            )
        else:
            message = msg("Checked on Hermes %(version)s: %(names)s.", version=checked.version, names=names)
        yield Finding("ok", "hermes_checked", message)
    elif hermes.shown:
        message = msg(
            "Nothing was checked on this very Hermes. hermes-web goes by what its files show, and leaves "
            "alone what it does not understand."
        )
        yield Finding("info", "hermes_unchecked", message)
    settings = config.read(workspace.home)
    if hermes.shown and (keys := sorted(filter(settings.is_guess, settings.defaults.guessed))):
        message = msg(
            "Its defaults are unknown for: %(keys)s. Run “hermes-web plugin install” and start Hermes, "
            "which then reports them.",
            keys=", ".join(keys),
        )
        yield Finding("info", "hermes_defaults_unknown", message)


def _describe(hermes: Identity) -> Message:
    if hermes.version:
        return msg("This is Hermes %(version)s, as it told the plugin.", version=hermes.version)
    if hermes.lookalike:
        return msg(
            "The files in this home look like those of Hermes %(version)s.", version=hermes.lookalike.version
        )
    if not hermes.shown:
        return msg("Nothing in this home shows which Hermes uses it yet. Have one conversation with it.")
    return msg(
        "The files in this home are from a Hermes that hermes-web does not know (state.db: %(schema)s, "
        "config.yaml: %(config)s).",
        schema=hermes.schema or "?",
        config=hermes.config_version or "?",
    )


LOSS_CHECKS = [pruning.check, skills.checks.check_archiving]
"""Their findings may carry an `Offer`."""
CHECKS = [check_release, plugin_install.check, *LOSS_CHECKS]
