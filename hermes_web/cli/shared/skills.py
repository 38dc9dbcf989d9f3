"""What the `skills` commands share: finding a skill, and printing a problem."""

from hermes_web.cli import output
from hermes_web.cli.console import Console
from hermes_web.timeline import skill_use
from hermes_web.workspace import LEVEL_MARKS
from skills.header import Problem
from skills.skill import Skill


def find(console: Console, name: str) -> Skill:
    return skill_use.load_library(console.workspace).find(name)


def problem_line(problem: Problem) -> str:
    where = f"{problem.file}:{problem.line}" if problem.line else problem.file
    return output.masked(f"  {LEVEL_MARKS[problem.level]} {where}: {problem.message}")
