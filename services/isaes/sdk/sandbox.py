"""The sandbox plugin: starts one isolated process, and gives ISAES its standard input and output.

The process sees no network, host file, variable or credential. Its root is read-only, its user is unprivileged, and
`/tmp` is an empty filesystem of `disk_bytes`. It is the first process of its own process namespace, so nothing outlives
it; or the first is a keeper, whose last argument is `isaes-keeper`, which ends all others when it goes. All else, from
the worker protocol to the deadline, is the same in every sandbox and is no plugin's concern.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from isaes.sdk.record import Record

ENVIRONMENT: Mapping[str, str] = {
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "MPLBACKEND": "Agg",
    "MPL_IGNORE_SYSTEM_FONTS": "1",
    # One thread: results repeat exactly, and forking after the imports is safe.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
}
"""All the variables that a worker has, beside `PATH`."""


class Profile(Record):
    """What is fixed when a worker starts, which may be before its job is known."""

    image: str
    preload: tuple[str, ...] = ()
    """Modules to import while it waits."""
    memory_bytes: int
    processes: int
    disk_bytes: int


class Isolation(Record):
    """For the receipt."""

    sandbox: str
    image_sha256: str
    enforcement: dict[str, str]
    """How `memory`, `processes` and `disk` are limited."""


class Worker(Protocol):
    async def send(self, data: bytes) -> None:
        """To its standard input, which must close if this process dies: that is how an orphan knows to end."""

    async def receive(self) -> bytes:
        """The next piece of its standard output; empty at the end."""

    async def complaint(self) -> str:
        """What it wrote to standard error. Asked only after its output has ended."""

    async def destroy(self) -> None:
        """Returns only once the worker and all its processes are gone."""


class Sandbox(Protocol):
    async def inspect(self, image: str) -> Isolation:
        """Raises NoSandbox, with the remedy, if this image cannot be run here. Removes what a dead process left."""

    async def start(self, profile: Profile, arguments: Sequence[str]) -> Worker:
        """Runs the image's Python with these arguments."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True)
class SandboxKind:
    name: str
    """The value of `PF_ISAES_SANDBOX` that selects it."""
    create: Callable[[], Sandbox]
    preference: int | None = None
    """`auto` takes the first that works, lowest number first. None is used only when named."""
