"""What the `skills` commands share: finding a skill, applying a plan with advice, printing a problem."""

from collections.abc import Sequence

from hermes_web.cli import output
from hermes_web.cli.console import Console
from hermes_web.features import skill_use
from hermes_web.features.checks import doctor
from hermes_web.history.plan import Plan
from skills import advice
from skills.skill import Skill
from skills.validate import Problem


def find(console: Console, name: str) -> Skill:
    return skill_use.load_library(console.workspace).find(name)


def apply(console: Console, plan: Plan, skills: Sequence[Skill] = (), **extra: object) -> None:
    console.apply(plan, advice.about(console.workspace, plan, skills), **extra)


def problem_line(problem: Problem) -> str:
    where = f"{problem.file}:{problem.line}" if problem.line else problem.file
    return output.masked(f"  {doctor.MARKS[problem.level]} {where}: {problem.message}")
