"""The `Console` that a command works with, and the decorators that give it one."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any

import click

from hermes_web import confirmation
from hermes_web.app import wiring
from hermes_web.cli import diffs, output
from hermes_web.cli.language import sentences, tr, translate
from hermes_web.cli.output import Line, status_line
from hermes_web.cli.root import Location
from hermes_web.errors import OverLimit, Refusal, Unwritable
from hermes_web.history.plan import Plan, Revision
from hermes_web.history.recorder import HomeMissing
from hermes_web.message import Message, msg
from hermes_web.saving import Saved, save
from hermes_web.text.encoding import require_utf8
from hermes_web.timeline import attribution
from hermes_web.workspace import Finding, Workspace

Callback = Callable[..., None]
DRY_RUN = msg("Dry run: nothing was changed.")
NO_CHANGE = msg("Nothing to change.")


class NotConfirmed(Refusal):
    code = "not_confirmed"


class _PreviewChanged(confirmation.StalePreview):
    """The preview went out of date while the question was waiting."""


@dataclass
class Console:
    """A running command's workspace and common flags, with the ways to answer, save and ask."""

    location: Location
    json: bool
    dry_run: bool = False
    yes: bool = False

    @cached_property
    def options(self) -> wiring.Options:
        return wiring.read_options(*self.location)

    @cached_property
    def workspace_as_found(self) -> Workspace:
        """Open the workspace, and record what changed on disk if possible. Its home may be missing."""
        workspace = wiring.open_workspace(self.options.home, self.options.data_root)
        click.get_current_context().call_on_close(workspace.ledger.close)
        try:
            with status_line(tr("Recording what changed")):
                workspace.ledger.catch_up()
                attribution.catch_up_briefly(workspace)
        except HomeMissing:
            pass
        except Refusal as refusal:
            output.warn(tr("Not recording: %(cause)s", cause=refusal))
        click.get_current_context().with_resource(workspace.redactor.active())
        return workspace

    @property
    def workspace(self) -> Workspace:
        """Return the workspace. Refuses if the home is missing, which must never pass for an empty one."""
        if isinstance(fault := self.workspace_as_found.ledger.fault, HomeMissing):
            raise fault
        return self.workspace_as_found

    def answer(self, data: Mapping[str, object], lines: Iterable[Line], *, raw: bool = False) -> None:
        """Print `data` under --json, and otherwise `lines`. Only `raw` or --reveal shows secrets."""
        if self.json:
            output.print_json({**data, "dry_run": True} if self.dry_run else data, raw=raw)
        else:
            output.print_lines(lines, raw=raw)

    def apply(self, plan: Plan, notes: Sequence[Finding] = (), **extra: object) -> None:
        """Save the plan, or under --dry-run show what it would do. `extra` are more JSON keys.

        `notes` are what only the plan's author knows, such as files that it left out.
        """
        self.confirm_outside_home(plan)
        self.report(save(self.workspace_as_found, plan, dry_run=self.dry_run), notes, **extra)

    def confirm_outside_home(self, plan: Plan) -> None:
        """If the plan takes a project's file back to an earlier text, show the differences and ask."""
        if self.dry_run or plan.target is None or not plan.leaves_home:
            return
        from hermes_web.timeline import differences  # Slow to load, and only a write needs it.

        def revisions() -> Sequence[Revision]:
            return save(self.workspace, plan, dry_run=True).revisions

        if shown := revisions():
            if not self.json:
                output.print_lines(diffs.as_lines(differences.of_revisions(self.workspace, shown, plan)))
            self.confirm(msg("Change this file of your project, outside the Hermes home?"), shown, revisions)

    def report(self, saved: Saved, notes: Sequence[Finding] = (), **extra: object) -> None:
        """Print what a save did, with its undo and its warnings."""
        warnings = [*saved.warnings, *notes]
        data = {"change": saved.change_id, **extra, "warnings": [warning.as_json() for warning in warnings]}
        if self.dry_run:
            from hermes_web.timeline import differences  # Slow to load, and only a write needs it.

            found = differences.of_revisions(self.workspace_as_found, saved.revisions, saved.plan)
            last = DRY_RUN if found else NO_CHANGE
            self.answer({**data, **diffs.as_json(found)}, [*diffs.as_lines(found), last])
        else:
            self.answer(data, [self.changed(saved.change_id) if saved.change_id else NO_CHANGE])
        for warning in warnings:
            output.warn(warning.message)

    def show_and_apply(self, plan: Plan) -> None:
        """Save the plan as `apply` does, but print its differences first: the user did not spell it out."""
        from hermes_web.timeline import differences  # Slow to load, and only a write needs it.

        if not (self.json or self.dry_run):
            output.print_lines(diffs.as_lines(differences.of_plan(self.workspace, plan)))
        self.apply(plan)

    def changed(self, change_id: str) -> str:
        """Return a line that says what a change did, and how to undo it."""
        from hermes_web.timeline import changes  # Slow to load, and only a write needs it.

        summary = changes.summarise(self.workspace_as_found.log.get(change_id))
        return sentences(tr("%(summary)s.", summary=summary), self.undo(change_id))

    def undo(self, change_id: str) -> str:
        """Return a line with the command that undoes a change."""
        return tr("Undo with: %(command)s", command=f"{self.location.program} history revert {change_id[:8]}")

    def confirm(self, question: Message, shown: object, again: Callable[[], object]) -> None:
        """Ask whether to go ahead with `shown`. Without a terminal, refuse rather than wait.

        After a yes, `again` prints nothing and computes those values anew. If they differ, the command
        starts over and shows the new preview, so it must change nothing before it asks.
        """
        if self.yes or self.dry_run:
            return
        if not sys.stdin.isatty():
            raise NotConfirmed(
                msg("%(question)s Run the command again with --yes to go ahead.", question=question)
            )
        agreed = confirmation.fingerprint(shown)
        if not click.confirm(output.plain(output.masked(translate(question))), err=True):
            raise NotConfirmed(msg("Nothing was changed."))
        if confirmation.fingerprint(again()) != agreed:
            raise _PreviewChanged


def reads(callback: Callback) -> Callback:
    """Give a command --json and a `Console` as its first argument, and turn refusals into exit status 1."""

    @click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
    @wraps(callback)
    def command(as_json: bool, dry_run: bool = False, yes: bool = False, **arguments: Any) -> None:
        console = Console(click.get_current_context().obj, as_json, dry_run, yes)
        try:
            _check_encoding(arguments.values())
            while True:
                try:
                    return callback(console, **arguments)
                except _PreviewChanged as stale:
                    output.warn(stale.message)
        except Refusal as refusal:
            output.refuse(_with_ways_on(refusal, arguments), as_json=as_json)
        except BrokenPipeError:
            raise  # click ends quietly, as a command should when its reader has had enough.
        except OSError as error:
            output.refuse(Unwritable.because(error), as_json=as_json)

    return command


def writes(callback: Callback) -> Callback:
    """Give a command what `reads` does, and also --dry-run and --yes."""
    dry_run = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
    yes = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
    return dry_run(yes(reads(callback)))


def _with_ways_on(refusal: Refusal, arguments: Mapping[str, object]) -> Refusal:
    """Add to the refusal for a full memory file the options by which this command can still go ahead."""
    if not (isinstance(refusal, OverLimit) and "excess" in refusal.details and "when_full" in arguments):
        return refusal
    message = msg(
        "%(refusal)s To keep it on a shelf, add --when-full shelf. "
        "To raise the limit, add --when-full raise.",
        refusal=refusal.message,
    )
    if "past_limit" in arguments:
        message = msg("%(refusal)s Or go ahead with --past-limit.", refusal=message)
    return OverLimit(message, **refusal.details)


def _check_encoding(values: Iterable[object]) -> None:
    """Refuse text arguments that are not UTF-8, before they reach SQLite or a file. Paths are exempt."""
    for value in values:
        if isinstance(value, str):
            require_utf8(value)
        elif isinstance(value, tuple):
            _check_encoding(value)


@contextmanager
def until_stopped() -> Iterator[None]:
    """End the block quietly on Ctrl+C or SIGTERM, after its clean-up has run."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield
