"""What a backup holds and what a restore does, in the sentences that the page and the command share."""

from collections.abc import Iterator

from hermes_web.backup.creating import Created
from hermes_web.backup.restoring import Choices, Preview, Restored
from hermes_web.message import Message, msg, msg_n


def of_contents(made: Created) -> Message:
    files = msg_n("%(count)s file", "%(count)s files", made.files)
    changes = msg_n("%(count)s change", "%(count)s changes", made.changes)
    if made.has_conversations:
        return msg("It holds %(files)s, %(changes)s and the conversations.", files=files, changes=changes)
    return msg("It holds %(files)s and %(changes)s, without conversations.", files=files, changes=changes)


def of_files(seen: Preview, choices: Choices) -> Message:
    if choices.history_only or not seen.plan.edits:
        return msg("The files stay as they are.")
    count = len(seen.plan.edits)
    if seen.is_empty:
        return msg_n(
            "%(count)s file is put into the empty home.",
            "%(count)s files are put into the empty home.",
            count,
        )
    return msg_n(
        "%(count)s file is added, changed or removed, as one change that you can undo.",
        "%(count)s files are added, changed or removed, as one change that you can undo.",
        count,
    )


def of_history(seen: Preview, choices: Choices) -> Message:
    if seen.standing == "ahead":
        return msg("The history here already has everything in the backup's, and stays.")
    if seen.standing == "behind":
        return msg("The backup's history becomes this home's history.")
    if seen.standing == "damaged":
        return msg("The history here is damaged. It is set aside, and the backup's takes its place.")
    if choices.take_history:
        return msg("The history here is set aside, and the backup's takes its place.")
    return msg("This home has a history of its own, which stays. The backup's history is not brought in.")


def of_conversations(seen: Preview, choices: Choices) -> Message:
    if not seen.backup.database:
        return msg("The backup has no conversations.")
    if not seen.takes_conversations(choices):
        return msg("The backup's conversations are not brought in.")
    if seen.has_database:
        return msg("The backup's conversations replace those here. The present state.db is kept beside it.")
    return msg("The backup's conversations are restored.")


def of_result(restored: Restored) -> Iterator[Message]:
    if restored.old_history:
        yield msg("The earlier history is kept in %(path)s.", path=str(restored.old_history))
    if restored.old_database:
        yield msg("The earlier conversations are kept in %(path)s.", path=str(restored.old_database))
