"""Sandboxes for untrusted programs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from isaes.sdk.hooks import hookimpl

if TYPE_CHECKING:
    from isaes.sdk.sandbox import Sandbox, SandboxKind


@hookimpl
def isaes_sandboxes() -> Iterator[SandboxKind]:
    from isaes.sdk.sandbox import SandboxKind
    from isaes_plugins.sandboxes.bubblewrap import Bubblewrap
    from isaes_plugins.sandboxes.containers import Docker

    yield SandboxKind("docker", Docker, preference=1)
    yield SandboxKind("bubblewrap", Bubblewrap, preference=2)
    yield SandboxKind("kubernetes", _kubernetes)


def _kubernetes() -> Sandbox:
    from isaes_plugins.sandboxes.kubernetes import Kubernetes

    return Kubernetes()
