"""Drafting a skill from the steps that worked in a conversation, and finding conversations worth one.

No model is involved, and nothing is made up.
"""

import re
import shlex
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from hermes_web.errors import Invalid
from hermes_web.message import Message, msg, msg_n
from hermes_web.redaction import Mask
from hermes_web.text import secrets
from hermes_web.text.fold import fold
from hermes_web.upkeep.assist import summaries, vetting
from hermes_web.upkeep.assist.dialogue import Call, Dialogue, clip, read_dialogue
from hermes_web.upkeep.assist.proposals import Proposal, main_text
from hermes_web.workspace import Workspace
from sessions import queries
from sessions.queries import Conversation
from skills import layout, library, service
from skills.skill import Skill

# A skill is read by the agent, so it follows the language of the conversation and not that of the pages.
_HEADINGS = {
    False: ("When to use", "Steps", "Pitfalls", "Verification"),
    True: ("何时使用", "步骤", "注意事项", "验证"),
}
MAX_STEPS = 30
MAX_PITFALLS = 8
_CODE_CHARS = 1500
_READ_ONLY_TOOLS = ("read_file", "search_files", "browser_snapshot", "browser_scroll", "process")
_READ_ONLY_COMMAND = re.compile(
    r"(?:ls|pwd|cd|cat|head|tail|which|whoami|tree|git (?:status|log|diff))(?: [^;&|>\n]*)?"
)
_VERIFYING_COMMAND = re.compile(
    r"\b(?:py)?tests?\b|check|verify|health|\bstatus\b|\bping\b|nginx -t|--version|\bps\b"
)
_ERROR = re.compile(r"(?i)error|fail|denied|refused|not found|no such|cannot|missing|fatal|错误|失败")
_SECRET = re.compile(rf"(?:(?<![\w-])[\w-]{{0,11}}[-_])?{secrets.MASK}")
_WORDING = {
    "run": ("Run:", "运行："),
    "write_file": ("Write {}:", "写入 {}："),
    "patch": ("Edit {}:", "修改 {}："),
    "call": ("Call {} with:", "调用 {}，参数："),
    "more": ("{} more steps followed. See the conversation.", "后面还有 {} 步，见原对话。"),
    "when": ("When the user asks for something like this: “{}”", "当用户提出类似的请求时：“{}”"),
    "again": ("{0} failed at first: {1}", "{0} 起初失败：{1}"),
    "other": ("{0} failed: {1}. What worked was {2}.", "{0} 失败：{1}。可行的做法是 {2}。"),
    "corrected": ("The user corrected the agent: “{}”", "用户纠正过：“{}”"),
    "check": ("Run {0}. Last time it printed: {1}", "运行 {0}。上次的输出：{1}"),
    "ended": ("Last time it ended with: “{}”", "上次的结果：“{}”"),
}
MANY_CALLS = 5
RECENT_CONVERSATIONS = 100


@dataclass(frozen=True)
class Candidate:
    """A conversation that may be worth a skill."""

    conversation: Conversation
    calls: int
    recoveries: int
    corrections: int

    @property
    def signs(self) -> dict[str, Message]:
        signs = {}
        if self.calls >= MANY_CALLS:
            signs["many_calls"] = msg_n("%(count)s tool call", "%(count)s tool calls", self.calls)
        if self.recoveries:
            signs["recovery"] = msg("Recovered from an error")
        if self.corrections:
            signs["correction"] = msg("You corrected the agent")
        return signs

    def as_json(self) -> dict[str, object]:
        conversation = self.conversation
        return {
            "id": conversation.id,
            "title": conversation.title,
            "calls": self.calls,
            "signs": list(self.signs),
        }


def find_candidates(workspace: Workspace, looked_at: int = RECENT_CONVERSATIONS) -> list[Candidate]:
    """Return the candidates among the latest conversations, most signs first.

    One that wrote a skill is left out, and so is one whose loaded skill needs a patch: that is a lesson.
    """
    latest = queries.list_conversations(
        workspace, queries.Selection(kind="own"), limit=looked_at
    ).conversations
    dialogues = (read_dialogue(workspace, conversation) for conversation in latest)
    found = [
        as_candidate(dialogue)
        for dialogue in dialogues
        if any(c.worked for c in dialogue.work)
        and not (dialogue.skills("skill_manage") or dialogue.skill_to_patch)
    ]
    return sorted((c for c in found if c.signs), key=lambda candidate: -len(candidate.signs))


def as_candidate(dialogue: Dialogue) -> Candidate:
    return Candidate(
        dialogue.conversation, len(dialogue.work), len(dialogue.recoveries), len(dialogue.corrections)
    )


@dataclass(frozen=True)
class Procedure:
    """A way of doing a task, which can be written as a skill or added to one."""

    name: str
    description: str
    when: str
    steps: Sequence[str]
    pitfalls: Sequence[str]
    verification: str
    is_chinese: bool = False

    def as_skill(self) -> str:
        parts = (self.when, _numbered(self.steps), _bullets(self.pitfalls), self.verification)
        sections = [
            f"## {h}\n\n{text}\n" for h, text in zip(_HEADINGS[self.is_chinese], parts, strict=True) if text
        ]
        return service.from_template(self.name, self.description, "\n".join(sections))

    def as_addition(self, skill: str) -> str:
        """Return a section with what the skill's text does not say yet, or nothing."""
        known = " ".join(fold(skill).split())
        steps, others = (
            [text for text in texts if " ".join(fold(text).split()) not in known]
            for texts in (self.steps, [*self.pitfalls, self.verification])
        )
        heading = " ".join(self.description.split()).rstrip(".。") or _HEADINGS[self.is_chinese][1]
        parts = list(filter(None, [_numbered(steps), _bullets(others)]))
        return "\n\n".join([f"## {heading}", *parts]) if parts else ""

    def with_free_name(self, taken: Collection[str]) -> "Procedure":
        """Number the name if it is taken."""
        names = (self.name if number == 1 else f"{self.name}-{number}" for number in count(1))
        return replace(self, name=next(name for name in names if name not in taken))


def suggest_skill_name(*texts: str) -> str:
    return service.suggest_name(*texts) or "procedure"


def draft_skill(workspace: Workspace, dialogue: Dialogue) -> Proposal:
    """Propose a skill that repeats the successful calls, or a patch to a loaded skill that misled."""
    if not (calls := _successful_steps(dialogue)):
        raise Invalid(msg("This conversation has no successful steps to draft a skill from."))
    hide = workspace.redactor.for_sending()
    writer = _StepWriter(lambda text: _SECRET.sub("<SECRET>", hide(text)), dialogue.is_chinese)
    request = summaries.best_sentences(writer.mask(dialogue.requests[0].text)) if dialogue.requests else ""
    title = writer.mask(dialogue.conversation.title)
    steps = [writer.reason(call) + writer.step(call) for call in calls[:MAX_STEPS]]
    if len(calls) > MAX_STEPS:
        steps.append(writer.say("more", len(calls) - MAX_STEPS))
    # What a tool printed is the one part that a stranger may have written.
    pitfalls = [text for text in dict.fromkeys(writer.pitfalls(dialogue)) if not vetting.has_injection(text)]
    verification = writer.verification(dialogue, calls[-1])
    command = writer.subject(calls[-1])
    sources = [title, request, command]
    # Pinyin is hard to read, so one command in plain words names the task better.
    if dialogue.is_chinese and len(calls) == 1 and re.fullmatch(r"[a-z]+(?: [a-z]+)+", command):
        sources.insert(0, command)
    found = Procedure(
        suggest_skill_name(*sources),
        clip(title or request or calls[0].tool, layout.INDEX_CHARS),
        request and writer.say("when", request),
        steps,
        pitfalls[:MAX_PITFALLS],
        "" if vetting.has_injection(verification) else verification,
        dialogue.is_chinese,
    )
    if skill := skill_to_patch(workspace, dialogue):
        lessons = replace(found, steps=[], verification="") if found.pitfalls else found
        if not (text := lessons.as_addition(main_text(workspace, skill))):
            raise Invalid(
                msg("The skill %(name)s already says what this conversation shows.", name=skill.name)
            )
        return Proposal("patch", skill.path, text, session_id=dialogue.conversation.id)
    found = found.with_free_name(taken_names(workspace))
    return Proposal("skill", found.name, found.as_skill(), session_id=dialogue.conversation.id)


def skill_to_patch(workspace: Workspace, dialogue: Dialogue) -> Skill | None:
    """Return the skill that was loaded before things went wrong. A second one beside it would not help."""
    named = library.load(workspace).named(name) if (name := dialogue.skill_to_patch) else []
    return next((skill for skill in named if skill.is_versioned), None)


def taken_names(workspace: Workspace) -> set[str]:
    """Return the names that a new skill cannot have."""
    found = library.load(workspace)
    return {*found.categories, *(name for skill in found.live for name in (skill.name, skill.folder_name))}


def _successful_steps(dialogue: Dialogue) -> list[Call]:
    """Return the calls that worked.

    Looking around is no step, unless that was all. Of a repeated call, the last one counts.
    """
    worked = [call for call in dialogue.work if call.worked]
    acts = [
        c
        for c in worked
        if c.tool not in _READ_ONLY_TOOLS and not _READ_ONLY_COMMAND.fullmatch(c.argument("command"))
    ]
    last = {(call.tool, call.call.text): call for call in acts or worked}
    return [call for call in acts or worked if last[call.tool, call.call.text] is call]


class _StepWriter:
    """Writes the parts of a draft, masked and in the language of the conversation."""

    def __init__(self, mask: Mask, is_chinese: bool) -> None:
        self.mask, self.is_chinese = mask, is_chinese

    def say(self, key: str, *values: object) -> str:
        return _WORDING[key][self.is_chinese].format(*values)

    def reason(self, call: Call) -> str:
        lead = summaries.best_sentences(self.mask(call.lead), room=160)
        return f"{lead}\n" if lead and not vetting.has_injection(lead) else ""

    def step(self, call: Call) -> str:
        path = _inline_code(self.mask(call.argument("path")))
        if command := call.argument("command"):
            return self._with_code(self.say("run"), _cd_prefix(call.argument("workdir")) + command, "sh")
        if call.tool == "execute_code":
            return self._with_code(self.say("run"), call.argument("code"), "python")
        if call.tool == "write_file":
            return self._with_code(self.say("write_file", path), call.verbatim("content").rstrip())
        if call.tool == "patch" and call.argument("old_string"):
            sides = (("-", call.verbatim("old_string")), ("+", call.verbatim("new_string")))
            lines = (sign + line for sign, text in sides for line in self.mask(text).splitlines())
            return self._with_code(self.say("patch", path), "\n".join(lines), "diff")
        return self._with_code(self.say("call", _inline_code(call.tool)), call.call.text)

    def pitfalls(self, dialogue: Dialogue) -> Iterator[str]:
        for said in dialogue.corrections:
            yield self.say("corrected", summaries.best_sentences(self.mask(said.text)))
        for failed, worked in dialogue.recoveries:
            tried, used = _inline_code(self.subject(failed)), _inline_code(self.subject(worked))
            yield self.say(
                "again" if tried == used else "other", tried, _inline_code(self._error(failed)), used
            )

    def verification(self, dialogue: Dialogue, last: Call) -> str:
        if _VERIFYING_COMMAND.search(last.argument("command")) and (lines := self._printed(last)):
            return self.say("check", _inline_code(self.subject(last)), _inline_code(lines[-1]))
        turn = next(turn for turn in dialogue.turns if any(event is last for event in turn.events))
        closing = turn.answer if turn.answer and turn.answer.id > last.id else None
        return self.say("ended", summaries.best_sentences(self.mask(closing.text))) if closing else ""

    def subject(self, call: Call) -> str:
        target = call.argument("path", "url", "query")
        return self.mask(call.argument("command") or f"{call.tool} {target}")

    def _error(self, call: Call) -> str:
        """Return the tool's own error message, else the last line that sounds like one."""
        if stated := re.search("^error: (.+)", self.mask(call.output), re.MULTILINE):
            return stated[1]
        lines = self._printed(call) or ["?"]
        return next((line for line in reversed(lines) if _ERROR.search(line)), lines[-1])

    def _printed(self, call: Call) -> Sequence[str]:
        lines = (
            re.sub("^(?:output|error): ", "", line).strip() for line in self.mask(call.output).splitlines()
        )
        return [line for line in lines if line and not re.match(r"(?:exit_code\w*|success): ", line)]

    def _with_code(self, words: str, code: str, language: str = "") -> str:
        """Add a code block to the words.

        Code that is too long is left out whole: half a command could do harm.
        """
        code = (
            self.mask(code)
            if len(code) <= _CODE_CHARS
            else f"<{len(code):,} characters, see the conversation>"
        )
        fence = "`" * max(3, _longest_backtick_run(code) + 1)
        return f"{words}\n\n{fence}{language}\n{code}\n{fence}\n"


def _cd_prefix(folder: str) -> str:
    """Return `cd FOLDER &&`, so that the command does not run in another folder if that fails."""
    home, rest = ("~/", folder[2:]) if folder.startswith("~/") or folder == "~" else ("", folder)
    return folder and f"cd {home}{rest and shlex.quote(rest)} &&\n"


def _inline_code(code: str) -> str:
    code = clip(code, 160)
    ticks = "`" * (_longest_backtick_run(code) + 1)
    return f"{ticks} {code} {ticks}" if len(ticks) > 1 else f"`{code}`"


def _longest_backtick_run(code: str) -> int:
    return max(map(len, re.findall("`+", code)), default=0)


def _numbered(steps: Sequence[str]) -> str:
    return "\n".join(_list_item(f"{number}. ", step) for number, step in enumerate(steps, 1)).rstrip()


def _bullets(texts: Sequence[str]) -> str:
    return "\n".join(_list_item("- ", text) for text in texts)


def _list_item(marker: str, text: str) -> str:
    return marker + textwrap.indent(text, " " * len(marker)).lstrip()
