"""Expected failures. Each has a stable code for scripts and a message that names the next step."""

from typing import ClassVar

from hermes_web.message import Message, msg


class Refusal(Exception):
    """An expected failure that changed nothing. `details` are extra keys for its JSON form."""

    code: ClassVar[str] = "refused"

    def __init__(self, message: Message, **details: object) -> None:
        super().__init__(str(message))
        self.message = message
        self.details = details

    def as_json(self) -> dict[str, object]:
        return {"error": {"code": self.code, "message": str(self), **self.details}}


class Invalid(Refusal):
    code = "invalid"


class NotFound(Refusal):
    code = "not_found"


class Ambiguous(Refusal):
    code = "ambiguous"


class OverLimit(Refusal):
    code = "over_limit"


class Conflict(Refusal):
    code = "conflict"


class Unreadable(Refusal):
    code = "unreadable"


class Unwritable(Refusal):
    code = "unwritable"

    @classmethod
    def because(cls, error: OSError) -> "Unwritable":
        """Return the refusal for an error of the file system."""
        return cls(
            msg(
                "A file cannot be used: %(cause)s. Check the free space, the owner and the permissions.",
                cause=f"{error.strerror} ({error.filename})"
                if error.filename
                else error.strerror or str(error),
            )
        )


class Busy(Refusal):
    code = "busy"


class CannotMask(Busy):
    """Known secrets cannot be read just now, so no text of the home may be shown. Its message holds none."""


class Unavailable(Refusal):
    """Something that the work depends on is missing or broken: the home, git, the history."""

    code = "unavailable"


class HistoryDamaged(Unavailable):
    """Git cannot read the history's repository."""

    def __init__(self, cause: str) -> None:
        cause = cause.strip().partition("\n")[0].rstrip(".")
        super().__init__(
            msg(
                "The history cannot be used: %(cause)s. Your Hermes files are not affected. "
                "Run “hermes-web doctor --check history” to see the way back.",
                cause=cause,
            ),
            cause=cause,
        )
