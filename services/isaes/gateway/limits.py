"""How large, how deep and how often. Each limit refuses before the work that it guards begins."""

import re
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from itertools import accumulate
from typing import TypeVar

from isaes.sdk.errors import BadInput, Throttled, TooLarge

T = TypeVar("T")

MIB = 1 << 20
BODY_BYTES = MIB
MESSAGE_BYTES = 8 * MIB
NESTING = 32
BURST_SECONDS = 4
REMEMBERED_CALLERS = 100_000

_NOT_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', re.DOTALL)


class Rate:
    """A token bucket for each caller."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._most = max(1, per_second * BURST_SECONDS)
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def spend(self, caller: str) -> None:
        now = time.monotonic()
        left, then = self._buckets.pop(caller, (self._most, now))
        left = min(self._most, left + (now - then) * self._per_second)
        self._buckets[caller] = (left - 1 if left >= 1 else left, now)
        if len(self._buckets) > REMEMBERED_CALLERS:
            self._buckets.popitem(last=False)
        if left < 1:
            raise Throttled(f"The limit is {self._per_second:g} requests a second; wait a moment and try again.")


def check_size(size: int, most: int, what: str) -> None:
    if size > most:
        raise TooLarge(f"{what} is larger than the limit of {most // MIB:,} MiB.")


def check_nesting(json_text: str) -> None:
    """Counts brackets, so that a parser never meets the depth."""
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", json_text))
    if any(depth > NESTING for depth in depths):
        raise BadInput(f"The JSON is nested more deeply than the limit of {NESTING} levels.")


async def bounded(parts: AsyncIterator[T], size_of: Callable[[T], int], most: int, what: str) -> AsyncIterator[T]:
    total = 0
    async for part in parts:
        total += size_of(part)
        check_size(total, most, what)
        yield part
