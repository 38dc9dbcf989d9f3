"""What `--help` prints: commands grouped by job, in the user's language, fitted to the terminal."""

import inspect
import re
from collections.abc import Iterable, Iterator

import click

from hermes_web.cli import columns
from hermes_web.cli.commands import COMMANDS, load_command, subcommands
from hermes_web.cli.language import translate, translations
from hermes_web.message import Message, msg

# The top level has its summaries here, so that its help loads no command.
_TOP_LEVEL = (
    (
        msg("Every day"),
        {
            "serve": msg("Open the dashboard."),
            "inbox": msg("Review what the agent changed."),
            "search": msg("Search memory, skills and conversations."),
            "memory": msg("Read, edit and tidy what the agent remembers."),
            "skills": msg("Read, edit and share skills."),
            "sessions": msg("Read, export and delete conversations."),
            "history": msg("See every change, and undo it."),
        },
    ),
    (
        msg("Understand the agent"),
        {
            "lessons": msg("See what you had to say twice, and fix its cause."),
            "report": msg("Sum up what the agent learned this week."),
            "prompt": msg("See what fills the system prompt."),
            "graph": msg("See how entries, skills and conversations are linked."),
            "bulletin": msg("Give the agent a digest of the most important entries."),
        },
    ),
    (
        msg("Check and protect"),
        {
            "doctor": msg("Find problems, and fix them."),
            "secrets": msg("Find keys, passwords and personal details."),
            "forget": msg("Remove a text everywhere, for good."),
            "snapshot": msg("Export a report on memory, to show to someone."),
            "note": msg("Note a problem that you solved, for the snapshot."),
        },
    ),
    (
        msg("Back up and sync"),
        {
            "backup": msg("Make a backup, or restore one."),
            "sync": msg("Keep several machines in step."),
            "recover": msg("Bring back a home that was deleted or reset."),
        },
    ),
    (
        msg("Set up"),
        {
            "demo": msg("Try the dashboard on invented data."),
            "plugin": msg("Have Hermes report each write, so that none is missed."),
            "autostart": msg("Keep recording changes from login."),
            "settings": msg("Change Hermes's settings for memory and skills."),
            "profiles": msg("List profiles, and copy between them."),
            "provider": msg("Choose and manage an external memory provider."),
            "endpoint": msg("Choose the model for summaries and reviews."),
            "model": msg("Install search by meaning."),
        },
    ),
    (
        msg("Advanced"),
        {
            "watch": msg("Record changes without the dashboard."),
            "mcp": msg("Offer memory and skills to other agents."),
            "git": msg("Read the history with git."),
            "completion": msg("Make Tab complete commands."),
            "erase": msg("Delete all that hermes-web keeps about this home."),
        },
    ),
)
_LONG_GROUPS = {
    "memory": (
        (msg("Read and edit"), "list add replace remove move reorder prompt"),
        (msg("Trace and bring back"), "why past bring-back refused add-refused"),
        (msg("Protect and repair"), "pin unpin pins repair replace-everywhere"),
        (msg("Free space"), "suggest tidy dismiss compact prune importance expire to-skill advise"),
        (msg("Keep more than fits"), "overflow shelf recall"),
    ),
    "skills": (
        (msg("Find and read"), "list show match check"),
        (msg("Write and edit"), "new put move rename-file delete-file repair"),
        (msg("Turn on and off"), "enable disable pin unpin archive remove"),
        (msg("Undo and bring back"), "history undo rollback deleted restore original"),
        (msg("Clear out"), "overlaps trim forecast curate"),
        (msg("Share with others"), "export import"),
        (msg("Ask your model"), "draft review merge"),
    ),
}
_EXAMPLE = "Example: "
_MAX_NAME_COLUMNS = 30
# A number's bounds, as click appends them. They only matter once broken, and then the error gives them.
_BOUNDS = r"(?:\d+<=)?x[<>]=\d+"
_RANGE = re.compile(rf"  \[{_BOUNDS}\]$|(?<=\[){_BOUNDS}; |; {_BOUNDS}")


def jobs(group: str) -> list[tuple[Message, list[str]]]:
    """Return the headings of a group's help, each with its commands. The top level is ""."""
    if not group:
        return [(heading, list(summaries)) for heading, summaries in _TOP_LEVEL]
    if group in _LONG_GROUPS:
        return [(heading, names.split()) for heading, names in _LONG_GROUPS[group]]
    return [(msg("Commands"), sorted(subcommands(group), key=lambda name: name not in ("list", "status")))]


def write_commands(group: str, formatter: click.HelpFormatter) -> None:
    """Write a group's commands under their headings, with all summaries in one column."""
    longest = max(map(len, subcommands(group)))
    for heading, names in jobs(group):
        with formatter.section(translate(heading)):
            formatter.write_dl([(name.ljust(longest), _summary(group, name)) for name in names])


def texts(root: click.Command) -> Iterator[str]:
    """Yield each paragraph of every command's help, and each option's, for the catalogues."""
    for command in (root, *map(load_command, COMMANDS)):
        yield from (text for text in _paragraphs(command.help or "") if not text.startswith("\b"))
        for option in command.get_params(click.Context(command)):
            if isinstance(option, click.Option) and option.help:
                yield option.help


class Formatter(click.HelpFormatter):
    """Translates the help as it is written, and wraps it by columns, where click counts characters."""

    def write_text(self, text: str) -> None:
        for number, paragraph in enumerate(_paragraphs(text)):
            if paragraph.startswith("\b"):
                example = translate(msg("Example: %(command)s", command=""))
                lines = paragraph.replace(_EXAMPLE, example).splitlines()[1:]
            else:
                lines = columns.wrap(translations().gettext(paragraph), self.width - self.current_indent)
            self.write("\n" if number else "")
            self._write_lines(lines)

    def write_usage(self, prog: str, args: str = "", prefix: str | None = None) -> None:
        super().write_usage(prog, args, prefix or translate(msg("Usage: %(command)s", command="")))

    def write_heading(self, heading: str) -> None:
        self._write_lines([translate(msg("%(heading)s:", heading=heading))])

    def write_dl(self, rows: Iterable[tuple[str, str]], col_max: int = 0, col_spacing: int = 2) -> None:
        rows = list(rows)
        start = min(max(len(name) for name, _ in rows), _MAX_NAME_COLUMNS) + col_spacing
        for name, text in rows:
            said, bracket, default = _RANGE.sub("", text).partition("  [")
            said = translations().gettext(said) + bracket + default if said else ""
            lines = columns.wrap(said, max(self.width - self.current_indent - start, 20))
            first = name if len(name) + col_spacing > start else name.ljust(start) + lines.pop(0)
            self._write_lines([first, *(" " * start + line for line in lines if line)])

    def _write_lines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(f"{' ' * self.current_indent}{line}".rstrip() + "\n")


def _summary(group: str, name: str) -> str:
    """Return a command's line in its group's help. Below the top level it is its first sentence."""
    if not group:
        return translate(next(summaries[name] for _, summaries in _TOP_LEVEL if name in summaries))
    first = _paragraphs(load_command(f"{group} {name}").help or "")[0]
    return re.split(r"(?<=\.) |(?<=。)", translations().gettext(first))[0]


def _paragraphs(text: str) -> list[str]:
    """Split a docstring into paragraphs of one line each. One that click's `\\b` marks keeps its lines."""
    found = inspect.cleandoc(text).split("\n\n")
    return [one if one.startswith("\b") else " ".join(one.split()) for one in found if one]
