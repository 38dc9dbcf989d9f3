"""Choosing the provider, and the doctor's check of its set-up."""

import json
import re
import stat
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hermes_web.errors import Invalid, Unwritable
from hermes_web.fs import make_folder, replace_file
from hermes_web.history.formats import set_values
from hermes_web.history.plan import Plan
from hermes_web.message import Message, msg
from hermes_web.providers import connection, queries
from hermes_web.providers.connection import Paused
from hermes_web.saving import save
from hermes_web.setup import config_format
from hermes_web.workspace import Finding, Workspace
from memory.providers import catalog
from memory.providers.server import Server, without_login
from memory.providers.settings import Choice, Settings, read

# What can stand in .env without quotes, and reads back the same.
_PLAIN_ENV_VALUE = re.compile(r"[^\s\"'#$\\]{0,4096}")


@dataclass(frozen=True)
class SetupResult:
    """The result of a set-up."""

    change: str | None
    status: queries.Status
    files: list[Path]
    """Those written besides config.yaml. History holds none of them."""
    warnings: list[Message]


def choose(workspace: Workspace, name: str, choice: Choice, *, dry_run: bool = False) -> SetupResult:
    """Make a provider the active one. The new settings are tried from memory, and saved only if they work."""
    kind, settings = catalog.find(name), connection.settings_of(workspace)
    _validate_choice(kind, choice)
    plan = replace(_switch_plan(workspace, kind.name), action="provider-setup")
    save(workspace, plan, dry_run=True)
    provider = connection.adapter(kind, _with_choice(choice, kind, settings))
    if bypassed := queries.cloud_bypass_warning(provider):
        raise Invalid(bypassed)
    if choice.mode and provider.mode != choice.mode:
        raise Invalid(msg("That mode and the address do not fit together. Check both."))
    with connection.using(provider):
        if problems := provider.problems():
            raise Invalid(problems[0])
        provider.probe()
    # Read again, since Hermes may have saved something during the test, such as a renewed sign-in.
    contents = _pending_files(_with_choice(choice, kind, settings))
    files = {file: data for file, data in contents.items() if data != read(file)}
    warnings = [kind.warning] if kind.warning and connection.active_name(workspace) != kind.name else []
    warnings += filter(None, [queries.missing_plugin_warning(provider)])
    change = None if dry_run else _save(workspace, files, plan)
    if not dry_run:
        connection.breaker_of(workspace, provider).reset()
    return SetupResult(change, queries.status_of(provider), list(files), warnings)


def turn_off(workspace: Workspace) -> Plan:
    """Plan to switch the provider off. It keeps its memories, and its settings stay for next time."""
    return (
        replace(_switch_plan(workspace, ""), action="provider-off")
        if connection.active_name(workspace)
        else Plan()
    )


def check(workspace: Workspace) -> Iterator[Finding]:
    """Yield the doctor's findings. No server is asked, so the pages that show them never wait for one."""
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
    if missing := queries.missing_plugin_warning(provider):
        yield Finding("error", "provider_not_installed", missing)
    if pause := connection.breaker_of(workspace, provider).read()[1]:
        yield Finding("warning", "provider_paused", Paused(provider.title, pause).message)
    elif not (problems or missing):
        text = msg("%(name)s is set up at %(address)s.", name=provider.title, address=provider.address)
        yield Finding("ok", "provider", text)
    if bypassed := queries.cloud_bypass_warning(provider):
        yield Finding("warning", "provider_bypassed", bypassed)
    if isinstance(provider, Server) and not provider.is_local and provider.address.startswith("http:"):
        text = msg("Memories travel to %(name)s unencrypted. Use an https address.", name=provider.title)
        yield Finding("warning", "provider_unencrypted", text)
    env = workspace.home.path / ".env"
    if sys.platform != "win32" and env.is_file() and env.stat().st_mode & stat.S_IROTH:
        yield Finding(
            "warning", "keys_readable", msg("Every user can read .env. Run chmod 600 on it."), ".env"
        )


def check_and_connect(workspace: Workspace) -> Iterator[Finding]:
    """Yield the findings of `check`, then contact the provider. For when the user names it."""
    findings = list(check(workspace))
    yield from findings
    if any(finding.code in ("provider", "provider_paused") for finding in findings):
        queries.probe(workspace)
        yield Finding("ok", "provider_answers", msg("The provider answers."))


def _switch_plan(workspace: Workspace, name: str) -> Plan:
    seen = workspace.ledger.read(config_format.PATH)
    return Plan([set_values(config_format.PATH, seen, {"memory.provider": name})])


def _validate_choice(kind: catalog.Kind, choice: Choice) -> None:
    for field in ("address", "key", "scope"):
        value = getattr(choice, field)
        if value and field not in kind.fields:
            raise Invalid(
                msg("%(name)s has no such setting: %(field)s. Leave it out.", name=kind.title, field=field)
            )
        if not (_PLAIN_ENV_VALUE.fullmatch(value) and value.isprintable()):
            raise Invalid(
                msg("Spaces, quotes, #, $ and backslashes cannot be saved in: %(field)s.", field=field)
            )
    for field, value, known in (("mode", choice.mode, kind.modes), ("recall", choice.recall, kind.recalls)):
        if value and value not in known:
            text = msg(
                "%(name)s has no such setting: %(field)s. Leave it out.",
                name=kind.title,
                field=f"{field} {value}",
            )
            raise Invalid(text)
    if choice.address:
        without_login(choice.address)


def _with_choice(choice: Choice, kind: catalog.Kind, settings: Settings) -> Settings:
    with connection.reading_settings(kind.title):
        return replace(settings, pending=kind.changes(settings, choice)) if choice else settings


def _pending_files(settings: Settings) -> dict[Path, bytes]:
    pending = settings.pending
    files = {file: (json.dumps(values, indent=2) + "\n").encode() for file, values in pending.files.items()}
    return files | ({settings.home.path / ".env": settings.env_file()} if pending.env else {})


def _save(workspace: Workspace, files: Mapping[Path, bytes], plan: Plan) -> str | None:
    """Write all the files and the plan, or none.

    `memory.provider` comes last, so Hermes never sees half a configuration.
    """
    earlier: dict[Path, tuple[bytes, int] | None] = {}
    try:
        for name, data in files.items():
            file = name.resolve()
            make_folder(file.parent)
            earlier[file] = (file.read_bytes(), file.stat().st_mode) if file.exists() else None
            if earlier[file]:
                file.chmod(0o600)  # Before the key is in it.
            replace_file(file, data)
        return save(workspace, plan, warn=False).change_id
    except BaseException as error:
        _restore_files(earlier)
        if isinstance(error, OSError):
            raise Unwritable.because(error) from error
        raise


def _restore_files(earlier: Mapping[Path, tuple[bytes, int] | None]) -> None:
    for file, was in earlier.items():
        if was is None:
            file.unlink(missing_ok=True)
            continue
        if file.read_bytes() != was[0]:
            replace_file(file, was[0])
        file.chmod(was[1])
