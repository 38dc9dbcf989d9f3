"""Shortening the prompt by switching off the skills that were never used."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from hermes_web.caching import cache_latest
from hermes_web.errors import Invalid, NotFound, Unreadable
from hermes_web.hermes import calls, config, cron, prompt_parts
from hermes_web.hermes.home import Home
from hermes_web.hermes.prompt_parts import SkillIndex
from hermes_web.history.plan import Plan
from hermes_web.message import Message, msg, msg_n
from hermes_web.upkeep.prompt import queries
from hermes_web.workspace import Workspace
from sessions import state_db
from sessions.messages import decode_calls
from skills import library, records, switches, usage
from skills.skill import Skill

LOCAL_PLATFORMS = frozenset({"cli", "tui", "desktop", "acp", "cron", "subagent", "tool"})
"""Hermes reads `skills.platform_disabled` for the gateway's platforms, and not for these."""
RESTART_NOTE = msg("It holds for new conversations. A running gateway may need a restart.")
_OWN_SKILLS = ("hermes-agent", "plan")
"""Hermes's instructions name the first, and the second is its /plan command."""
_LOADED = re.compile(r'"([^"\n]+)" skill')
_PROMPTS_TRIED = 50


@dataclass(frozen=True)
class Spared:
    """A skill that was never used, and stays on all the same."""

    skill: Skill
    reason: Message


@dataclass(frozen=True)
class Saving:
    """The skills to switch off, and what that takes out of the latest prompt."""

    platform: str
    """Empty for all platforms."""
    skills: Sequence[Skill]
    spared: Sequence[Spared]
    session_id: str
    """The conversation whose prompt was measured."""
    index: SkillIndex = field(repr=False)
    gone: frozenset[str]
    """Listed in that prompt, but switched off or removed since."""
    tokens_per_char: float

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(skill.name for skill in self.skills))

    @property
    def chars(self) -> int:
        return self.index.chars_saved({*self.gone, *self.names}) - self.index.chars_saved(self.gone)

    @property
    def tokens(self) -> int:
        return round(self.chars * self.tokens_per_char)

    @property
    def message(self) -> Message:
        if not self.skills:
            return msg("There is no unused skill to switch off.")
        return msg_n(
            "Switch off %(count)s skill that was never used: about %(tokens)s tokens less in every request.",
            "Switch off %(count)s skills that were never used: "
            "about %(tokens)s tokens less in every request.",
            len(self.names),
            tokens=f"{round(self.tokens, -1 if self.tokens > 100 else 0):,}",
        )

    def without(self, kept: Collection[str]) -> "Saving":
        """Return the saving that leaves these skills on. Refuses a name that it does not have."""
        if unknown := set(kept) - {*self.names, *(item.skill.name for item in self.spared)}:
            raise NotFound(
                msg("“%(name)s” is not among the unused skills. Check its name.", name=min(unknown))
            )
        return replace(self, skills=[skill for skill in self.skills if skill.name not in kept])

    def as_json(self) -> dict[str, object]:
        return {
            "platform": self.platform or None,
            "skills": self.names,
            "chars": self.chars,
            "tokens": self.tokens,
            "spared": [{"name": item.skill.name, "reason": str(item.reason)} for item in self.spared],
            "measured_on": self.session_id,
        }


def find(workspace: Workspace, platform: str = "") -> Saving:
    """Return what can be saved, everywhere or on one platform.

    Raises `Unreadable` if the settings, counters or jobs are damaged: nothing is then known to be unused.
    """
    home, platform = workspace.home, platform.lower()
    if platform in LOCAL_PLATFORMS:
        raise Invalid(
            msg(
                "Hermes cannot switch skills off for “%(name)s” alone, only for a platform of its gateway. "
                "Choose one of those, or all platforms.",
                name=platform,
            )
        )
    if problem := config.read(home).problem:
        raise Unreadable(problem)
    usage.parse(records.read(home.path / usage.PATH))
    jobs, measured = cron.read_jobs(home), _latest_with_index(home, platform)
    part = measured.part("skills")
    index, found = prompt_parts.skill_index(part.text), library.load(workspace)
    listed = index.skills
    own_list = None if measured.platform in LOCAL_PLATFORMS else measured.platform
    offered = [skill for skill in found.live if skill.is_offered and own_list not in skill.disabled_on]
    loaded = _loaded_in_conversations(home, state_db.signature(home)) if listed else frozenset()
    skills, spared = [], []
    for skill in (skill for skill in offered if skill.name in listed):
        # Hermes switches off by name, which takes a namesake along.
        namesakes = found.named(skill.name)
        if any(_was_used(other, loaded) for other in namesakes):
            continue
        if reason := next(filter(None, (_reason_to_spare(other, jobs) for other in namesakes)), None):
            spared.append(Spared(skill, reason))
        else:
            skills.append(skill)
    gone = frozenset(listed) - {skill.name for skill in offered}
    lines = "\n".join(f"    {skill.index_line}" for skill in skills)
    density = queries.estimate_tokens(lines) / max(len(lines), 1)
    return Saving(platform, skills, spared, measured.session_id, index, gone, density)


def platforms(workspace: Workspace) -> list[str]:
    """Return the platforms in use that can have a list of their own."""
    return [name for name in queries.platforms(workspace) if name and name not in LOCAL_PLATFORMS]


def plan(workspace: Workspace, saving: Saving) -> Plan:
    """Plan the saving as one change to config.yaml. No skill's files are touched."""
    return Plan(switches.switch_off_edits(workspace, saving.names, saving.platform), "disable")


def _latest_with_index(home: Home, platform: str) -> queries.Prompt:
    """Return the latest prompt that lists skills, or else the latest. A job may run without any."""
    latest = None
    with state_db.connect(home) as db:
        for prompt in islice(queries.latest_prompts(db, platform), _PROMPTS_TRIED):
            if prompt.part("skills").text:
                return prompt
            latest = latest or prompt
    if latest is None:
        raise queries.none_stored(platform)
    return latest


def _was_used(skill: Skill, loaded: Collection[str]) -> bool:
    counted = skill.usage
    is_counted = bool(counted.uses or counted.views or counted.patches or counted.last_active)
    return is_counted or skill.name in loaded or skill.folder_name in loaded


def _reason_to_spare(skill: Skill, jobs: Sequence[cron.Job]) -> Message | None:
    if skill.usage.pinned:
        return msg("Pinned")
    if loading := cron.jobs_loading(jobs, skill.name, skill.path):
        return msg("Loaded by the job “%(name)s”", name=loading[0].name)
    return msg("Hermes relies on it") if skill.name in _OWN_SKILLS else None


@cache_latest
def _loaded_in_conversations(home: Home, _signature: str) -> frozenset[str]:
    """Return the names of the skills that any conversation loaded or changed.

    The counters are not enough: older Hermes counts no use of a bundled skill. The search index is not
    asked, since it may be behind.
    """
    with state_db.connect(home) as db:
        rows = db.rows(
            "SELECT CAST(tool_calls AS BLOB), iif(role = 'user', substr(content, 1, 500), '') FROM messages"
            " WHERE (role = 'assistant' AND instr(tool_calls, 'skill_'))"
            " OR (role = 'user' AND instr(content, '\" skill') BETWEEN 1 AND 500)"
        )
    names: set[str] = set()
    for raw, opening in rows:
        names.update(_LOADED.findall(opening))
        for call in decode_calls(raw) if raw else ():
            if call.name in ("skill_view", "skill_manage") and isinstance(call.arguments, dict):
                steps = calls.skill_steps(call.arguments)
                names.update(str(step["name"]) for step in steps if step.get("action") != "create")
    return frozenset({*names, *(posixpath.basename(name.replace(":", "/")) for name in names)})
