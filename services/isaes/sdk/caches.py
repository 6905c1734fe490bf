"""Caches that hold evidence in memory. They are made here, so that a deletion can empty them all."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast
from weakref import WeakSet

F = TypeVar("F", bound=Callable[..., Any])

_caches: WeakSet[Any] = WeakSet()


def remembered(maxsize: int) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        _caches.add(cached := lru_cache(maxsize)(function))
        return cast(F, cached)

    return decorate


def forget_everything() -> None:
    for cached in list(_caches):
        cached.cache_clear()
