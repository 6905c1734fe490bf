"""The validator plugin: decides whether a job's work meets the gate of its name."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from isaes.sdk.claim import Claim, Review
from isaes.sdk.job import Candidate, Checked
from isaes.sdk.record import Record


class Submission(Record):
    claims: tuple[Claim, ...] = ()
    reviews: tuple[Review, ...] = ()
    candidate: Candidate | None = None


@dataclass(frozen=True)
class Ran:
    succeeded: bool
    output: str
    files: Mapping[str, bytes]
    """Those that the command made or changed."""


class Run(Protocol):
    async def __call__(
        self, solver: str, command: Sequence[str], files: Mapping[str, bytes], *, mapped_bytes: int = 0
    ) -> Ran:
        """Runs a command in a fresh sandbox of the named solver image.

        `mapped_bytes` is added to its memory limit, against which a library that it maps would count.

        Let its exceptions pass: no such sandbox leaves the gate pending, and a limit reached leaves it incomplete.
        """


@dataclass(frozen=True)
class Validator:
    name: str
    check: Callable[[Submission, Run], Awaitable[Checked]]
    """Runs in ISAES's own process, so it must leave whatever executes the submission to `Run`."""
    artifact: Callable[[Submission], dict[str, str]] = lambda submission: {}
    """The work as files in this validator's format. They are kept whatever comes of the check."""
