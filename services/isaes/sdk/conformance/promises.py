"""How a check fails. Not with `assert`, which `python -O` removes."""

from collections.abc import Iterator
from contextlib import contextmanager


class Nonconforming(AssertionError):
    """A plugin broke a promise of its interface."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Nonconforming(complaint)


@contextmanager
def may_raise_only(allowed: type[Exception], situation: str) -> Iterator[None]:
    try:
        yield
    except Nonconforming:
        raise
    except allowed:
        pass
    except Exception as error:
        raise Nonconforming(f"{situation}, it raised {error!r}; only {allowed.__name__} is allowed.") from error
