"""Running the checks that the domains provide, and applying their fixes."""

from collections.abc import Callable, Iterable, Sequence

from hermes_web.errors import Refusal
from hermes_web.history.plan import Plan
from hermes_web.workspace import Finding, Workspace

Check = Callable[[Workspace], Iterable[Finding]]


def examine(workspace: Workspace, check: Check) -> list[Finding]:
    """A check that cannot finish is itself a finding, and does not stop the others."""
    findings: list[Finding] = []
    try:
        findings.extend(check(workspace))
    except Refusal as refusal:
        findings.append(Finding("error", refusal.code, refusal.message))
    return findings


def fix_all(findings: Sequence[Finding]) -> Plan:
    """Every fix as one change. Where two touch a file, the second waits for the next run."""
    edits = {}
    for fix in (finding.fix for finding in findings if finding.fix and not finding.fix.moves):
        if not any(edit.path in edits for edit in fix.edits):
            edits.update({edit.path: edit for edit in fix.edits})
    return Plan(list(edits.values()), "repair", past_limit=True)
