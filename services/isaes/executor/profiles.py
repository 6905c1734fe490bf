"""The kinds of worker that this executor starts, from the operator's settings."""

from collections.abc import Sequence

from isaes.runtime.settings import Settings
from isaes.sdk.errors import NoSandbox
from isaes.sdk.sandbox import Profile


def profile(settings: Settings, preload: Sequence[str] = (), solver: str | None = None) -> Profile:
    """A workflow can only name a solver; which image that means is the operator's to say."""
    if solver and solver not in settings.solver_images:
        raise NoSandbox(f"No solver image is named {solver!r}; the operator adds one to PF_ISAES_SOLVER_IMAGES.")
    return Profile(
        image=settings.solver_images[solver] if solver else settings.worker_image,
        preload=tuple(preload),
        memory_bytes=settings.sandbox_memory_mib << 20,
        processes=settings.sandbox_processes,
        disk_bytes=settings.sandbox_disk_mib << 20,
    )
