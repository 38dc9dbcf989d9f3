"""A task for the user's model. Preparing one sends nothing, so it can be previewed; only `Task.run` does."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from hermes_web.errors import Busy, Conflict, Refusal
from hermes_web.llm import client
from hermes_web.llm.endpoint import Endpoint, find_endpoint, read_settings
from hermes_web.llm.question import Answer, Question, object_of, one_of
from hermes_web.message import Message, msg
from hermes_web.redaction import Mask
from hermes_web.workspace import Workspace

Result = TypeVar("Result")
# The server has few threads, and a slow model must not come to hold them all.
_SLOTS = threading.BoundedSemaphore(3)
_TEST_QUESTION = Question(
    "This is a connection test. Answer that you are ready.", "Ready?", object_of(ready=one_of("yes"))
)


@dataclass(frozen=True)
class Asker:
    """What preparing a task needs: the endpoint, the confidence threshold and the redactor's mask."""

    workspace: Workspace
    endpoint: Endpoint
    threshold: int
    mask: Mask
    """Apply it before cutting a text: half of a key is no longer recognised as one."""
    forgotten: str | None
    """The state of the tombstones when the material was read."""

    def room(self, question: Question) -> int:
        """Return how many characters of material can still be added to the question."""
        return self.endpoint.budget - question.size


def make_asker(workspace: Workspace) -> Asker:
    """Read the model's settings. Raises `NoEndpoint` if none is set up."""
    settings = read_settings(workspace)
    endpoint = find_endpoint(workspace, settings)
    mask = workspace.redactor.for_sending(endpoint.key)
    return Asker(workspace, endpoint, settings.threshold, mask, _tombstones_version(workspace))


def _tombstones_version(workspace: Workspace) -> str | None:
    with suppress(Refusal):  # A summary needs no history.
        return workspace.log.tombstones_head()
    return None


@dataclass(frozen=True)
class Task(Generic[Result]):
    """The questions to send, and the function that turns their answers into a result."""

    asker: Asker
    questions: Sequence[Question]
    conclude: Callable[[Sequence[Answer]], Result]
    notes: Sequence[Message] = ()
    """What did not fit the budget."""

    def __post_init__(self) -> None:
        if (largest := max((q.size for q in self.questions), default=0)) > self.endpoint.budget:
            raise client.over_budget(self.endpoint, largest)

    @property
    def endpoint(self) -> Endpoint:
        return self.asker.endpoint

    @property
    def outgoing(self) -> list[list[dict[str, str]]]:
        """Return the messages exactly as they would be sent."""
        return [client.outgoing_messages(self.endpoint, question) for question in self.questions]

    @property
    def size(self) -> int:
        return sum(question.size for question in self.questions)

    @property
    def longest(self) -> int:
        """Return the seconds that the task can take at most."""
        return self.endpoint.timeout * len(self.questions)

    def run(self) -> Result:
        return self.conclude(self.ask_all())

    def ask_all(self) -> list[Answer]:
        """Send the questions one after another. Raises `Busy` if too many tasks are running."""
        if not _SLOTS.acquire(blocking=False):
            raise Busy(
                msg("The model is working on three requests already. Try again when one has finished.")
            )
        try:
            return [self._ask(question) for question in self.questions]
        finally:
            _SLOTS.release()

    def _ask(self, question: Question) -> Answer:
        """Ask one question.

        A model can take minutes, and what is forgotten meanwhile must be neither sent on nor stored.
        """
        answer = client.ask(self.endpoint, question)
        if _tombstones_version(self.asker.workspace) != self.asker.forgotten:
            raise Conflict(
                msg("A text was forgotten while the model worked, so its answer was dropped. Ask again.")
            )
        return answer


def prepare_connection_test(asker: Asker) -> Task[Message]:
    """Prepare a question that holds nothing of the user's, to try the endpoint."""
    works = msg("%(model)s answered, in the form asked for.", model=asker.endpoint.model)
    return Task(asker, [_TEST_QUESTION], lambda _: works)
