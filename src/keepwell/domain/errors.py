"""The one error tree. Each dialect turns it into its own status, code and words."""

from keepwell.domain.messages import Message


class KeepwellError(Exception):
    """A refusal whose message is fit to show to whoever asked.

    `code` names the kind of refusal for programs. `message` keeps its template and values, for translation.
    """

    code = "error"
    position: int | None = None  # of the item at fault, when a batch was refused

    def __init__(self, message: str = "", /, **values: object) -> None:
        self.message = Message(message, **values)
        super().__init__(str(self.message))

    def __reduce__(self) -> tuple[object, ...]:
        """Let the error cross to another process. By default its text would be passed to `__init__` again."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class InvalidError(KeepwellError):
    """The input is wrong. `field` names the argument at fault, where there is one."""

    code = "invalid_request"

    def __init__(self, problem: str, field: str | None = None, **values: object) -> None:
        self.problem, self.field = Message(problem, **values), field
        super().__init__(Message("{field}: {problem}", field=field, problem=self.problem) if field else self.problem)


class TakenError(InvalidError):
    """The name or address already belongs to something else."""

    code = "taken"


class StaleError(KeepwellError):
    """Someone else changed the thing since the caller read it."""

    code = "conflict"


class UnauthorizedError(KeepwellError):
    """The credential is missing, unknown, expired or revoked."""

    code = "unauthorized"


class ForbiddenError(KeepwellError):
    """The caller is known but may not do this."""

    code = "forbidden"


class ReadOnlyError(ForbiddenError):
    def __init__(self) -> None:
        super().__init__("This credential is read-only here. Authorize again with write access, or use a write key.")


class NotFoundError(KeepwellError):
    """The thing does not exist, or is in a scope other than the one asked about."""

    code = "not_found"


class EntryNotFoundError(NotFoundError):
    def __init__(self, entry: int | str) -> None:
        super().__init__("Entry {entry} was not found in this scope.", entry=entry)
        self.entry = entry


class PlanLimitError(KeepwellError):
    """A quota of the owner's plan is used up."""

    code = "plan_limit"


class RateLimitError(KeepwellError):
    """The caller must wait `retry_after` seconds before trying again."""

    code = "rate_limited"

    def __init__(self, message: str, retry_after: int, **values: object) -> None:
        super().__init__(message, **values)
        self.retry_after = retry_after


class TooLargeError(KeepwellError):
    """The request is past a size limit."""

    code = "too_large"


class UnavailableError(KeepwellError):
    """Something the server depends on cannot do its part now: the database, the disk or the model."""

    code = "unavailable"


class UnusableDatabaseError(UnavailableError):
    """The database is damaged, or is from a newer Keepwell. Waiting will not help."""


class NotErasedError(UnavailableError):
    """The thing is removed from the database's rows, but a file still holds it."""
