"""Trying the endpoint with a question that holds nothing of the user's."""

from hermes_web.llm.question import Question, object_of, one_of
from hermes_web.message import Message, msg
from hermes_web.upkeep.assist.asking import Asker, Task

_QUESTION = Question(
    "This is a connection test. Answer that you are ready.", "Ready?", object_of(ready=one_of("yes"))
)


def prepare(asker: Asker) -> Task[Message]:
    works = msg("%(model)s answered, in the form asked for.", model=asker.endpoint.model)
    return Task(asker, [_QUESTION], lambda _: works)
