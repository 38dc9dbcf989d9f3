"""A draft of a skill from the steps that worked. No model is involved, and nothing is made up."""

import re
import shlex
from collections.abc import Iterator, Sequence

from hermes_web.errors import Invalid
from hermes_web.message import msg
from hermes_web.redaction import Mask
from hermes_web.text import secrets
from hermes_web.upkeep.assist import extract, vetting
from hermes_web.upkeep.assist.dialogue import Call, Dialogue
from hermes_web.upkeep.assist.procedure import Procedure, name_from
from hermes_web.upkeep.assist.proposal import Proposal
from hermes_web.upkeep.assist.script import clip
from hermes_web.workspace import Workspace
from skills import layout, library

MOST_STEPS = 30
MOST_PITFALLS = 8
_CODE_CHARS = 1500
_LOOKING_TOOLS = ("read_file", "search_files", "browser_snapshot", "browser_scroll", "process")
_LOOKING = re.compile(
    r"(?:ls|pwd|cd|cat|head|tail|which|whoami|tree|git (?:status|log|diff))(?: [^;&|>\n]*)?"
)
_CHECKING = re.compile(r"\b(?:py)?tests?\b|check|verify|health|\bstatus\b|\bping\b|nginx -t|--version|\bps\b")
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


def draft(workspace: Workspace, talk: Dialogue) -> Proposal:
    if not (calls := _steps(talk)):
        raise Invalid(msg("This conversation has no successful steps to draft a skill from."))
    hide = workspace.redactor.for_sending()
    writer = _Writer(lambda text: _SECRET.sub("<SECRET>", hide(text)), talk.is_chinese)
    request = extract.gist(writer.mask(talk.requests[0].text)) if talk.requests else ""
    title = writer.mask(talk.conversation.title)
    steps = [writer.reason(call) + writer.step(call) for call in calls[:MOST_STEPS]]
    if len(calls) > MOST_STEPS:
        steps.append(writer.say("more", len(calls) - MOST_STEPS))
    # What a tool printed is the one part that a stranger may have written.
    pitfalls = [text for text in dict.fromkeys(writer.pitfalls(talk)) if not vetting.steers(text)]
    verification = writer.verification(talk, calls[-1])
    command = writer.subject(calls[-1])
    sources = [title, request, command]
    # Pinyin is hard to read, so one command in plain words names the task better.
    if talk.is_chinese and len(calls) == 1 and re.fullmatch(r"[a-z]+(?: [a-z]+)+", command):
        sources.insert(0, command)
    found = Procedure(
        name_from(*sources),
        clip(title or request or calls[0].tool, layout.INDEX_CHARS),
        request and writer.say("when", request),
        steps,
        pitfalls[:MOST_PITFALLS],
        "" if vetting.steers(verification) else verification,
        talk.is_chinese,
    ).with_free_name(taken_names(workspace))
    return Proposal("skill", found.name, found.as_skill(), session_id=talk.conversation.id)


def taken_names(workspace: Workspace) -> set[str]:
    found = library.load(workspace)
    return {*found.categories, *(name for skill in found.live for name in (skill.name, skill.folder_name))}


def _steps(talk: Dialogue) -> list[Call]:
    """Looking around is no step, unless that was all. Of a repeated call, the last one counts."""
    worked = [call for call in talk.work if call.worked]
    acts = [
        c for c in worked if c.tool not in _LOOKING_TOOLS and not _LOOKING.fullmatch(c.argument("command"))
    ]
    last = {(call.tool, call.call.text): call for call in acts or worked}
    return [call for call in acts or worked if last[call.tool, call.call.text] is call]


class _Writer:
    def __init__(self, mask: Mask, is_chinese: bool) -> None:
        self.mask, self.is_chinese = mask, is_chinese

    def say(self, key: str, *values: object) -> str:
        return _WORDING[key][self.is_chinese].format(*values)

    def reason(self, call: Call) -> str:
        lead = extract.gist(self.mask(call.lead), room=160)
        return f"{lead}\n" if lead and not vetting.steers(lead) else ""

    def step(self, call: Call) -> str:
        path = _inline(self.mask(call.argument("path")))
        if command := call.argument("command"):
            return self._with_code(self.say("run"), _entering(call.argument("workdir")) + command, "sh")
        if call.tool == "execute_code":
            return self._with_code(self.say("run"), call.argument("code"), "python")
        if call.tool == "write_file":
            return self._with_code(self.say("write_file", path), call.verbatim("content").rstrip())
        if call.tool == "patch" and call.argument("old_string"):
            sides = (("-", call.verbatim("old_string")), ("+", call.verbatim("new_string")))
            lines = (sign + line for sign, text in sides for line in self.mask(text).splitlines())
            return self._with_code(self.say("patch", path), "\n".join(lines), "diff")
        return self._with_code(self.say("call", _inline(call.tool)), call.call.text)

    def pitfalls(self, talk: Dialogue) -> Iterator[str]:
        for said in talk.corrections:
            yield self.say("corrected", extract.gist(self.mask(said.text)))
        for failed, worked in talk.recoveries:
            tried, used = _inline(self.subject(failed)), _inline(self.subject(worked))
            yield self.say("again" if tried == used else "other", tried, _inline(self._error(failed)), used)

    def verification(self, talk: Dialogue, last: Call) -> str:
        if _CHECKING.search(last.argument("command")) and (lines := self._printed(last)):
            return self.say("check", _inline(self.subject(last)), _inline(lines[-1]))
        turn = next(turn for turn in talk.turns if any(event is last for event in turn.events))
        closing = turn.answer if turn.answer and turn.answer.id > last.id else None
        return self.say("ended", extract.gist(self.mask(closing.text))) if closing else ""

    def subject(self, call: Call) -> str:
        target = call.argument("path", "url", "query")
        return self.mask(call.argument("command") or f"{call.tool} {target}")

    def _error(self, call: Call) -> str:
        """A tool's own word for it, else the last line that sounds like one."""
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
        """Code that is too long is left out whole: half a command could do harm."""
        code = (
            self.mask(code)
            if len(code) <= _CODE_CHARS
            else f"<{len(code):,} characters, see the conversation>"
        )
        fence = "`" * max(3, _longest_ticks(code) + 1)
        return f"{words}\n\n{fence}{language}\n{code}\n{fence}\n"


def _entering(folder: str) -> str:
    """If that fails, the command must not run in another folder."""
    home, rest = ("~/", folder[2:]) if folder.startswith("~/") or folder == "~" else ("", folder)
    return folder and f"cd {home}{rest and shlex.quote(rest)} &&\n"


def _inline(code: str) -> str:
    code = clip(code, 160)
    ticks = "`" * (_longest_ticks(code) + 1)
    return f"{ticks} {code} {ticks}" if len(ticks) > 1 else f"`{code}`"


def _longest_ticks(code: str) -> int:
    return max(map(len, re.findall("`+", code)), default=0)
