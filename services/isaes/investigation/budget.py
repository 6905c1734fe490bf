"""Budgets count for the whole investigation, across attempts. Nothing is done that they cannot pay for."""

from collections.abc import Mapping

from isaes.investigation.journal import Journal
from isaes.investigation.stops import Stop
from isaes_protos.policy.v1.policy_pb2 import Budgets

BYTES_PER_TOKEN = 2
"""Prose runs to about four; digits and JSON run closer to two, and a reservation should err high."""
REQUEST_ALLOWANCE_TOKENS = 512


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

    def exhausted(self, name: str, detail: str = "") -> Stop:
        spent = f"{self.usage[name]:,} of max_{name} = {self.limits[name]:,} are spent"
        return Stop("budget_exhausted", spent + detail)


def reservation(request_bytes: int, max_output_tokens: int) -> int:
    """Tokens to set aside for a request until the provider says what it used."""
    return -(-request_bytes // BYTES_PER_TOKEN) + REQUEST_ALLOWANCE_TOKENS + max_output_tokens
