"""The doctor's findings as a person reads them: what needs doing first, and repeats as one line."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hermes_web.doctor.checks import CHECK_GROUPS, CheckGroup
from hermes_web.message import Message, msg_n
from hermes_web.workspace import Finding, Level, Workspace

_FOLLOWS_FROM = {
    "not_recorded": ("skills_folder", "unreadable", "jobs_unreadable", "config_unreadable"),
    "file_owner_mismatch": ("owner",),
}
"""A warning says nothing new if one of these was reported for the same file."""


@dataclass(frozen=True)
class Line:
    """One finding, or several that say the same of different skills, files or entries."""

    check: str
    """The name of the group of checks that found them."""
    findings: Sequence[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def level(self) -> Level:
        return self.first.level

    @property
    def more(self) -> int:
        return len(self.findings) - 1

    @property
    def message(self) -> Message:
        if not self.more:
            return self.first.message
        return msg_n(
            "%(finding)s (and %(count)s more like it)",
            "%(finding)s (and %(count)s more like it)",
            self.more,
            finding=self.first.message,
        )


@dataclass(frozen=True)
class Report:
    """Each finding with the name of its group of checks, in the order in which they were found."""

    found: Sequence[tuple[str, Finding]]

    @property
    def findings(self) -> list[Finding]:
        return [finding for _, finding in self.found]

    @property
    def problems(self) -> list[Line]:
        """What the user can and should act on: errors, then warnings."""
        return self._lines("error") + self._lines("warning")

    @property
    def notes(self) -> list[Line]:
        """What is worth knowing and needs nothing done. Fronts fold these away."""
        return self._lines("info")

    @property
    def passed(self) -> list[Line]:
        return [Line(check, [finding]) for check, finding in self.found if finding.level == "ok"]

    def _lines(self, level: Level) -> list[Line]:
        alike: dict[tuple[str, str, str], list[Finding]] = {}
        for check, finding in self.found:
            if finding.level == level:
                alike.setdefault((check, finding.code, finding.message.template), []).append(finding)
        return [Line(check, findings) for (check, _, _), findings in alike.items()]


def build(
    workspace: Workspace, groups: Iterable[CheckGroup] = CHECK_GROUPS, *, online: bool = False
) -> Report:
    """Run these groups of checks. A fault that two of them meet is reported by the first alone."""
    found: list[tuple[str, Finding]] = []
    said: set[tuple[str, str]] = set()
    for group in groups:
        findings = group.run(workspace, online=online)
        found += [(group.name, finding) for finding in findings if not said & _causes(finding)]
        said |= {key for finding in findings for key in _identities(finding)}
    return Report(found)


def _identities(finding: Finding) -> set[tuple[str, str]]:
    is_problem = finding.level in ("warning", "error")
    return {("message", str(finding.message)), (finding.code, finding.path)} if is_problem else set()


def _causes(finding: Finding) -> set[tuple[str, str]]:
    """Return the identities of the findings that would make this warning a repetition."""
    if finding.level != "warning":
        return set()
    causes = _FOLLOWS_FROM.get(finding.code, ())
    return {("message", str(finding.message)), *((code, finding.path) for code in causes)}
