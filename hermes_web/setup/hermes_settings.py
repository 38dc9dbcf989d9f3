"""The keys of config.yaml that decide what Hermes remembers, and changing them."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

from hermes_web.errors import Invalid, NotFound
from hermes_web.hermes import config, version
from hermes_web.history import projection
from hermes_web.history.plan import Effect, Plan
from hermes_web.message import Message, msg
from hermes_web.setup import config_format, pruning
from hermes_web.setup.setting_list import SETTINGS, Setting
from hermes_web.text.numbers import whole_number
from hermes_web.workspace import Finding, Workspace
from memory import queries, stores

MOST = 1_000_000
_SWITCH_WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


@dataclass(frozen=True)
class Current:
    setting: Setting
    value: bool | int
    is_set: bool
    lock: Message | None
    """Why it cannot be changed here."""
    is_read: bool
    """Whether this home's release of Hermes knows the key."""

    @property
    def text(self) -> str:
        return str(self.value).lower()

    def as_json(self) -> dict[str, object]:
        return {
            "key": self.setting.key,
            "value": self.value,
            "default": self.setting.default,
            "set": self.is_set,
            "supported": self.is_read,
            "locked": self.lock and str(self.lock),
            "help": str(self.setting.help),
        }


def read_all(workspace: Workspace) -> list[Current]:
    found, release = config.read(workspace.home), version.detect(workspace.home)
    return [
        Current(s, _value(found, s), found.get(s.key) is not None, _lock(found, s.key), release >= s.since)
        for s in SETTINGS
    ]


def find(workspace: Workspace, key: str) -> Current:
    for current in read_all(workspace):
        if current.setting.key == key:
            return current
    names = ", ".join(setting.key for setting in SETTINGS)
    raise NotFound(
        msg("There is no setting “%(key)s”. Choose one of: %(names)s.", key=key[:100], names=names)
    )


def change(workspace: Workspace, typed: Mapping[str, str | None]) -> Plan:
    """`None` removes a key, so that Hermes uses its default."""
    values: dict[str, object] = {}
    for key, text in typed.items():
        current = find(workspace, key)
        if current.lock:
            raise Invalid(current.lock)
        values[key] = None if text is None else _parse(current.setting, text)
    seen = workspace.ledger.read(config_format.PATH)
    return Plan([projection.set_values(config_format.PATH, seen, values)])


def warnings(workspace: Workspace, effect: Effect) -> list[Finding]:
    """What follows from the new values that the user may not expect."""
    revision = next((one for one in effect.revisions if one.path == config_format.PATH), None)
    if revision is None:
        return []
    before, after = projection.decode(revision.before), projection.decode(revision.after)
    changed = {key: value for key, value in after.items() if before.get(key) != value}
    found = []
    for path, key in stores.LIMIT_KEYS.items():
        file, limit = queries.read(workspace, stores.find(workspace.home, path)), changed.get(key)
        if isinstance(limit, int) and file.chars > limit:
            message = msg(
                "%(file)s is over the new limit. Nothing is cut, but the agent cannot add to it.",
                file=file.store.file_name,
            )
            found.append(Finding("warning", "over_limit", message, path))
    if after.get(pruning.SWITCH) and changed.keys() & {pruning.SWITCH, pruning.PERIOD}:
        days = after.get(pruning.PERIOD)
        found.append(pruning.warning(workspace, days if isinstance(days, int) else pruning.DAYS))
    if any(c.setting.key in changed and not c.is_read for c in read_all(workspace)):
        message = msg("The Hermes that uses this home is older than 0.19, and ignores this setting.")
        found.append(Finding("warning", "unsupported", message, config_format.PATH))
    return found


def _value(found: config.Config, setting: Setting) -> bool | int:
    if not isinstance(setting.default, bool):
        return found.number(setting.key, setting.default)
    if setting.key.endswith("write_approval"):
        return found.switch(setting.key, setting.default)
    # Hermes takes any text for "on" here, even "false" in quotes.
    return bool(found.get(setting.key, setting.default))


def _lock(found: config.Config, key: str) -> Message | None:
    if found.problem:
        return found.problem
    if config.is_imposed(key):
        return msg("An administrator sets %(key)s in /etc/hermes/config.yaml.", key=key)
    if (value := found.get(key)) is not None and not config_format.KEYS[key](value):
        # History does not hold such a value, so an undo could not bring it back.
        return msg("%(key)s holds a variable or an unusual value. Edit it in config.yaml.", key=key)
    return None


def _parse(setting: Setting, text: str) -> bool | int:
    text = unicodedata.normalize("NFKC", text).strip().lower()
    if isinstance(setting.default, bool):
        if text not in _SWITCH_WORDS:
            raise Invalid(msg("%(key)s is either true or false.", key=setting.key))
        return _SWITCH_WORDS[text]
    if not setting.least <= (number := whole_number(text)) <= MOST:
        raise Invalid(
            msg(
                "%(key)s must be a whole number from %(least)s to %(most)s.",
                key=setting.key,
                least=setting.least,
                most=f"{MOST:,}",
            )
        )
    return number
