"""What a change did to a setting or a scheduled job, field by field and in the user's words."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from hermes_web.cron import schedule
from hermes_web.cron.wording import JobChange, field_text, label_of
from hermes_web.hermes.cron_file import Definition
from hermes_web.history.formats import decode_values
from hermes_web.message import Message, listed, msg
from hermes_web.setup import config_format, hermes_settings
from hermes_web.stored.json_files import MALFORMED
from hermes_web.text.fold import well_formed
from sessions.platforms import platform_name

_MAX_SHARED = 5


class FieldChange(NamedTuple):
    """A field before and after. "" means that the job is not there."""

    label: Message | str
    before: Message | str
    after: Message | str


def of_job(change: JobChange) -> list[FieldChange]:
    """Return the fields of a job that differ, without those that only Hermes has a use for."""
    old, new = change.before or {}, change.after or {}
    unset = msg("Not set") if old and new else ""
    return [
        FieldChange(label, _job_value(old, key) or unset, _job_value(new, key) or unset)
        for key in change.keys
        if (label := label_of(key))
    ]


def of_settings(before: bytes | None, after: bytes | None) -> list[FieldChange]:
    """Return the settings that differ between two versions from history, or none if one cannot be read."""
    with suppress(*MALFORMED, RecursionError):
        old, new = decode_values(before), decode_values(after)
        return [
            FieldChange(hermes_settings.label_of(key), *map(_setting, _differing(old.get(key), new.get(key))))
            for key in config_format.KEYS
            if old.get(key) != new.get(key)
        ]
    return []


def _differing(old: object, new: object) -> tuple[object, object]:
    """Shorten two lists that share many names to the rest, or one skill among a hundred cannot be spotted."""
    if isinstance(old, list) and isinstance(new, list):
        gone, added = [name for name in old if name not in new], [name for name in new if name not in old]
        if len(old) - len(gone) > _MAX_SHARED and (gone or added):
            return ["…", *gone], ["…", *added]
    return old, new


def _job_value(job: Definition, key: str) -> Message | str:
    value = job.get(key)
    if key == "schedule":
        return schedule.describe(job)
    if key == "deliver" and isinstance(value, str):
        return listed([_destination(target.strip()) for target in value.split(",")])
    if isinstance(value, bool) or (job and key in ("paused", "no_agent")):
        return msg("Yes") if value else msg("No")
    return field_text(job, key)


def _destination(target: str) -> Message | str:
    if target == "origin":
        return msg("The chat where the job was made")
    platform, _, chat = target.partition(":")
    return (
        msg("%(label)s: %(text)s", label=platform_name(platform), text=chat)
        if chat
        else platform_name(platform)
    )


def _setting(value: object) -> Message | str:
    if value is None:
        return msg("Not set")
    if isinstance(value, bool):
        return msg("On") if value else msg("Off")
    if isinstance(value, int):
        return f"{value:,}"
    if not value:
        return msg("None")
    if isinstance(value, Mapping):
        return listed(
            [
                msg("%(label)s: %(text)s", label=platform_name(key), text=_setting(value[key] or []))
                for key in value
            ]
        )
    return well_formed(", ".join(map(str, value)) if isinstance(value, list) else str(value))
