"""The doctor's look at the provider."""

import stat
import sys
from collections.abc import Iterator

from hermes_web.message import msg
from hermes_web.providers import connection, queries
from hermes_web.providers.breaker import Paused
from hermes_web.workspace import Finding, Workspace
from memory.providers import catalog
from memory.providers.server import Server


def run(workspace: Workspace) -> Iterator[Finding]:
    """It asks no server, so that the pages which show findings never wait for one."""
    name = connection.active_name(workspace)
    if not name:
        yield Finding(
            "ok", "no_provider", msg("No provider is active. Hermes uses its built-in memory alone.")
        )
        return
    if name not in catalog.KINDS:
        text = msg("The provider “%(name)s” is not one that hermes-web can look into.", name=name)
        yield Finding("warning", "unknown_provider", text, "config.yaml")
        return
    provider = connection.configured(workspace)
    with connection.reading_settings(provider.title):
        problems = provider.problems()
    yield from (Finding("error", "provider_settings", problem) for problem in problems)
    if pause := connection.breaker_of(workspace, provider).read()[1]:
        yield Finding("warning", "provider_paused", Paused(provider.title, pause).message)
    elif not problems:
        text = msg("%(name)s is set up at %(address)s.", name=provider.title, address=provider.address)
        yield Finding("ok", "provider", text)
    if bypassed := queries.bypassed(provider):
        yield Finding("warning", "provider_bypassed", bypassed)
    if isinstance(provider, Server) and not provider.is_local and provider.address.startswith("http:"):
        text = msg("Memories travel to %(name)s unencrypted. Use an https address.", name=provider.title)
        yield Finding("warning", "provider_unencrypted", text)
    env = workspace.home.path / ".env"
    if sys.platform != "win32" and env.is_file() and env.stat().st_mode & stat.S_IROTH:
        yield Finding(
            "warning", "keys_readable", msg("Every user can read .env. Run chmod 600 on it."), ".env"
        )


def run_and_connect(workspace: Workspace) -> Iterator[Finding]:
    """For when the user asks about the provider by name."""
    findings = list(run(workspace))
    yield from findings
    if any(finding.code in ("provider", "provider_paused") for finding in findings):
        queries.probe(workspace)
        yield Finding("ok", "provider_answers", msg("The provider answers."))
