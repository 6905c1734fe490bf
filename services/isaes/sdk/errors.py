"""The one error tree. Each message is a sentence for the user: the facts, then the way forward."""

from pydantic import ValidationError


class IsaesError(Exception):
    """Something that ISAES can explain without a traceback."""


class BadInput(IsaesError):
    """A path, file, setting or request that cannot be used as given."""


class Unreadable(BadInput):
    """A file that its reader cannot turn into data. The run goes on, and lists the file as skipped."""


class NotFound(IsaesError):
    """No such record, or one that belongs to another owner."""


class Conflict(IsaesError):
    """The record is not in the state that the request assumed."""


class Denied(IsaesError):
    """The caller has no valid credential."""


class Forbidden(IsaesError):
    """The caller is known, and may not do this."""


class Throttled(IsaesError):
    """Too many requests; the same one will work later."""


class TooLarge(BadInput):
    """A request past a stated limit on size."""


class Unavailable(IsaesError):
    """A service or store did not answer; the same call may work later."""


class NoSandbox(IsaesError):
    """Work needs isolation and none can be had. The message gives the remedy."""


class StorageFailure(IsaesError):
    """The store could not be read or written, or holds damaged bytes."""


def explain(error: ValidationError) -> str:
    """Put pydantic's complaints on one line, each with the field that it concerns."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")]))
        for problem in error.errors()[:5]
    )
