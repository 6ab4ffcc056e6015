"""The one error tree. Each dialect turns it into its own status, code and words."""


class KeepwellError(Exception):
    """A refusal whose message is fit to show to whoever asked."""


class InvalidError(KeepwellError):
    """The input is wrong. `field` names the argument at fault, where there is one."""

    def __init__(self, problem: str, field: str | None = None) -> None:
        super().__init__(f"{field}: {problem}" if field else problem)
        self.problem = problem
        self.field = field


class TakenError(InvalidError):
    """The name or address already belongs to something else."""


class StaleError(KeepwellError):
    """Someone else changed the thing since the caller read it."""


class UnauthorizedError(KeepwellError):
    """The credential is missing, unknown, expired or revoked."""


class ForbiddenError(KeepwellError):
    """The caller is known but may not do this."""


class ReadOnlyError(ForbiddenError):
    def __init__(self) -> None:
        super().__init__("This credential is read-only here. Authorize again with write access, or use a write key.")


class NotFoundError(KeepwellError):
    """It does not exist, or is in a scope other than the one asked about."""


class EntryNotFoundError(NotFoundError):
    def __init__(self, entry: int | str) -> None:
        super().__init__(f"Entry {entry} was not found in this scope.")
        self.entry = entry


class PlanLimitError(KeepwellError):
    """A quota of the owner's plan is used up."""


class RateLimitError(KeepwellError):
    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class TooLargeError(KeepwellError):
    """The request is past a size limit."""


class UnavailableError(KeepwellError):
    """Something the server depends on cannot do its part now: the database, the disk or the model."""


class UnusableDatabaseError(UnavailableError):
    """The database is damaged, or is from a newer Keepwell. Waiting will not help."""
