"""What a bundle holds beside its report, and what checking it finds."""

from collections.abc import Iterator
from typing import Any, Literal

from isaes.sdk.examination import Examination
from isaes.sdk.record import Json, Record
from isaes.sdk.run import Manifest, ProgramReceipt

ORIGINAL = "run"
"""The label of the run that was investigated. Its follow-ups are F1, F2 and so on."""


class RunRecord(Record):
    """Everything about one run but the bytes of its files."""

    manifest: Manifest
    examination: Examination | None = None
    """None for a follow-up that left nothing to read."""
    receipt: ProgramReceipt | None = None
    view: Examination | None = None
    """What the investigator saw from this run on, where that is not `examination`."""


class Logbook(Record):
    """An investigation's journal as it may be shared. A plain report has an empty one."""

    entries: tuple[Json, ...] = ()

    def gains(self, kind: str) -> list[Any]:
        """What the tool calls added of one kind, such as `claim`, in order."""
        return [gains[kind] for gains in self.steps() if gains.get(kind)]

    def steps(self) -> Iterator[dict[str, Any]]:
        return (gains for entry in self.entries if isinstance(gains := entry.get("gains"), dict))


class Replayed(Record):
    """What came of computing one analysis again."""

    analysis: str
    outcome: Literal["identical", "within_tolerance", "different", "not_replayed"]
    detail: str = ""
    """What differs, or why it could not be computed."""

    @property
    def holds(self) -> bool:
        return self.outcome in ("identical", "within_tolerance")
