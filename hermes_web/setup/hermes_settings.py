"""The keys of config.yaml that decide what Hermes remembers."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace

from hermes_web.errors import Invalid, NotFound
from hermes_web.hermes import config, version
from hermes_web.hermes.version import Release
from hermes_web.history import formats
from hermes_web.history.plan import Effect, Plan
from hermes_web.message import Message, msg
from hermes_web.setup import config_format, pruning
from hermes_web.text.inputs import whole_number
from hermes_web.workspace import Finding, Workspace
from memory import queries, stores

MAX_VALUE = 1_000_000
_MEMORY, _LEARNING, _CONVERSATIONS = msg("Memory"), msg("How the agent learns"), msg("Conversations")
_LIMIT_HELP = msg(
    "In characters. At the limit, the agent must drop something to add something. "
    "A fuller file costs more tokens in every request."
)
_SWITCH_WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


@dataclass(frozen=True)
class Setting:
    group: Message
    key: str
    default: bool | int
    """In 0.19. `CurrentSetting.default` is that of a home's own Hermes."""
    label: Message
    help: Message
    least: int = 1
    since: Release = Release.V0_13

    @property
    def is_switch(self) -> bool:
        return isinstance(self.default, bool)


SETTINGS = (
    Setting(
        _MEMORY,
        "memory.memory_enabled",
        True,
        msg("Use MEMORY.md"),
        msg("The agent's notes go into every new conversation. Switching this off keeps the file."),
    ),
    Setting(_MEMORY, "memory.memory_char_limit", 2200, msg("Limit of MEMORY.md"), _LIMIT_HELP),
    Setting(
        _MEMORY,
        "memory.user_profile_enabled",
        True,
        msg("Use USER.md"),
        msg("What it knows about you goes into every new conversation. Switching this off keeps the file."),
    ),
    Setting(_MEMORY, "memory.user_char_limit", 1375, msg("Limit of USER.md"), _LIMIT_HELP),
    Setting(
        _LEARNING,
        "memory.nudge_interval",
        10,
        msg("Messages between memory reviews"),
        msg(
            "After this many of your messages with no memory write, Hermes rereads the conversation in the "
            "background for things to remember. 0 switches that off."
        ),
        least=0,
    ),
    Setting(
        _LEARNING,
        "skills.creation_nudge_interval",
        10,
        msg("Tool rounds between skill reviews"),
        msg(
            "After this many rounds of tool calls, Hermes considers in the background whether to write or "
            "improve a skill. 0 switches that off."
        ),
        least=0,
    ),
    Setting(
        _LEARNING,
        "memory.write_approval",
        False,
        msg("Ask before changing memory"),
        msg("In a terminal, Hermes asks you there. Background and chat app writes wait in the inbox."),
        since=Release.V0_19,
    ),
    Setting(
        _LEARNING,
        "skills.write_approval",
        False,
        msg("Ask before changing skills"),
        msg("What the agent writes with its skill tool waits in the inbox until you approve it."),
        since=Release.V0_19,
    ),
    Setting(
        _CONVERSATIONS,
        "sessions.auto_prune",
        False,
        msg("Delete old conversations"),
        msg(
            "When it starts, Hermes deletes ended conversations for good once they are too old. "
            "Entries then lose their link to what you said."
        ),
    ),
    Setting(
        _CONVERSATIONS,
        "sessions.retention_days",
        90,
        msg("Days to keep conversations"),
        msg(
            "Counted from a conversation's last activity, or up to Hermes 0.19 from its start. "
            "It applies only while old conversations are deleted."
        ),
    ),
)
_LABELS = {setting.key: setting.label for setting in SETTINGS} | {
    "memory.provider": msg("Memory provider"),
    "skills.disabled": msg("Disabled skills"),
    "skills.platform_disabled": msg("Skills disabled on one platform"),
    "skills.external_dirs": msg("Other folders with skills"),
    "plugins.enabled": msg("Enabled plugins"),
    "plugins.disabled": msg("Disabled plugins"),
}


def label_of(key: str) -> Message | str:
    """Return what the screens call a key of config.yaml."""
    return _LABELS.get(key, key)


@dataclass(frozen=True)
class CurrentSetting:
    """A setting with its value in one home."""

    setting: Setting
    value: bool | int | None
    """None if it is unknown, and so for `default`."""
    default: bool | int | None
    is_set: bool
    lock: Message | None
    """Why it cannot be changed here."""
    is_read: bool
    """Whether this home's release of Hermes knows the key."""

    @property
    def text(self) -> str:
        return "unknown" if self.value is None else str(self.value).lower()

    def as_json(self) -> dict[str, object]:
        return {
            "key": self.setting.key,
            "value": self.value,
            "default": self.default,
            "set": self.is_set,
            "supported": self.is_read,
            "locked": self.lock and str(self.lock),
            "help": str(self.setting.help),
        }


def read_all(workspace: Workspace) -> list[CurrentSetting]:
    found, release = config.read(workspace.home), version.detect(workspace.home)
    return [
        CurrentSetting(
            s,
            _effective_value(found, s),
            _effective_value(replace(found, layers=()), s),
            found.written(s.key) is not None,
            _why_locked(found, s.key),
            release >= s.since,
        )
        for s in SETTINGS
    ]


def find(workspace: Workspace, key: str) -> CurrentSetting:
    for current in read_all(workspace):
        if current.setting.key == key:
            return current
    names = ", ".join(setting.key for setting in SETTINGS)
    raise NotFound(
        msg("There is no setting “%(key)s”. Choose one of: %(names)s.", key=key[:100], names=names)
    )


def change(workspace: Workspace, typed: Mapping[str, str | None]) -> Plan:
    """Plan to set keys to the typed values. None removes a key, so that Hermes uses its default."""
    values: dict[str, object] = {}
    for key, text in typed.items():
        current = find(workspace, key)
        if current.lock:
            raise Invalid(current.lock)
        values[key] = None if text is None else _parse_value(current.setting, text)
    seen = workspace.ledger.read(config_format.PATH)
    return Plan([formats.set_values(config_format.PATH, seen, values)])


def warnings(workspace: Workspace, effect: Effect) -> list[Finding]:
    """Return the consequences of a save's new values that the user may not expect."""
    revision = next((one for one in effect.revisions if one.path == config_format.PATH), None)
    if revision is None:
        return []
    before, after = formats.decode_values(revision.before), formats.decode_values(revision.after)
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
    if (before.get(pruning.SWITCH), before.get(pruning.DAYS)) != (
        after.get(pruning.SWITCH),
        after.get(pruning.DAYS),
    ):
        found += pruning.save_warnings(workspace, after)
    if any(c.setting.key in changed and not c.is_read for c in read_all(workspace)):
        message = msg("The Hermes that uses this home is older than 0.19, and ignores this setting.")
        found.append(Finding("warning", "unsupported", message, config_format.PATH))
    return found


def _effective_value(found: config.Config, setting: Setting) -> bool | int | None:
    if found.is_guess(setting.key):
        return None
    if not isinstance(setting.default, bool):
        if "${" in str(found.get(setting.key)):  # Only Hermes knows its own environment.
            return None
        return found.number(setting.key, setting.default)
    if setting.key.endswith("write_approval"):
        return found.switch(setting.key, setting.default)
    # Hermes takes any text for "on" here, even "false" in quotes.
    return bool(found.get(setting.key, setting.default))


def _why_locked(found: config.Config, key: str) -> Message | None:
    if found.problem:
        return found.problem
    if config.is_set_by_administrator(key):
        return msg("An administrator sets “%(name)s”, in /etc/hermes/config.yaml.", name=label_of(key))
    if (value := found.written(key)) is not None and not config_format.KEYS[key](value):
        # History does not hold such a value, so an undo could not bring it back.
        return msg("%(key)s holds a variable or an unusual value. Edit it in config.yaml.", key=key)
    return None


def _parse_value(setting: Setting, text: str) -> bool | int:
    text = unicodedata.normalize("NFKC", text).strip().lower()
    if isinstance(setting.default, bool):
        if text not in _SWITCH_WORDS:
            raise Invalid(msg("%(key)s is either true or false.", key=setting.key))
        return _SWITCH_WORDS[text]
    if not setting.least <= (number := whole_number(text)) <= MAX_VALUE:
        raise Invalid(
            msg(
                "“%(name)s” must be a whole number from %(least)s to %(most)s.",
                name=setting.label,
                least=setting.least,
                most=f"{MAX_VALUE:,}",
            )
        )
    return number
