"""Budgets count for the whole investigation, across attempts. Nothing is done that they cannot pay for."""

from collections.abc import Mapping

from isaes.investigation.journal import Journal
from isaes.investigation.state import Segment
from isaes.investigation.stops import Stop
from isaes_protos.policy.v1.policy_pb2 import Budgets

BYTES_PER_TOKEN = 2
"""Prose runs to about four; digits and JSON run closer to two, and a reservation should err high."""
REQUEST_ALLOWANCE_TOKENS = 512
IMAGE_ALLOWANCE_TOKENS = 1600

CLOSING_ROUNDS = 4
"""To claim, to present and to finish, with one to spare for a refusal."""
CLOSING_TOOL_CALLS = 8
CLOSING_SHARE_OF_TIME = 0.1


class Budget:
    def __init__(self, limits: Budgets, journal: Journal) -> None:
        self.limits = {field.name.removeprefix("max_"): int(limit) for field, limit in limits.ListFields()}
        self._journal = journal

    @property
    def usage(self) -> dict[str, int]:
        return dict.fromkeys(self.limits, 0) | self._journal.usage

    def left(self, name: str) -> int:
        return max(0, self.limits[name] - self.usage[name])

    @property
    def seconds_left(self) -> float:
        return self.limits["active_seconds"] - self._journal.active_seconds

    def admit(self, charges: Mapping[str, int]) -> None:
        """Stops the investigation unless all of the charges fit."""
        for name, amount in charges.items():
            if amount > self.left(name):
                raise self.exhausted(name, f", and the next step needs {amount:,}" if amount > 1 else "")

    def running_low(self, request_tokens: int, calls_in_a_round: int) -> str | None:
        """A budget that another round like the last would leave with too little to present and finish."""
        rounds = CLOSING_ROUNDS + 1
        usage = self.usage
        round_seconds = self._journal.active_seconds / (usage["provider_calls"] or usage["tool_calls"] or 1)
        room = {
            "provider_calls": CLOSING_ROUNDS,
            "tool_calls": CLOSING_TOOL_CALLS + calls_in_a_round,
            "tokens": rounds * request_tokens,
            "active_seconds": max(rounds * round_seconds, CLOSING_SHARE_OF_TIME * self.limits["active_seconds"]),
        }
        return next((name for name, needed in room.items() if self.limits[name] - usage[name] <= needed), None)

    def exhausted(self, name: str, detail: str = "") -> Stop:
        spent = f"{self.usage[name]:,} of max_{name} = {self.limits[name]:,} are spent"
        return Stop("budget_exhausted", spent + detail)


def reservation(template_bytes: int, segment: Segment, max_output_tokens: int, *, with_images: bool) -> int:
    """Tokens to set aside for a request until the provider says what it used."""
    images = sum(len(each) for turn in segment.turns for each in turn.images.values()) if with_images else 0
    estimate = _tokens(template_bytes + segment.size) + images * IMAGE_ALLOWANCE_TOKENS
    # A provider that counts more than the estimate is believed from then on.
    counted, size_then = segment.counted
    return max(estimate, counted + _tokens(segment.size - size_then)) + REQUEST_ALLOWANCE_TOKENS + max_output_tokens


def _tokens(size_bytes: int) -> int:
    return -(-size_bytes // BYTES_PER_TOKEN)
