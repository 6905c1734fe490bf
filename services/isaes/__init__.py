"""ISAES checks and investigates finished simulation runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from isaes.cli.autonomy import AutonomyService
    from isaes.sdk.report import Report

__all__ = ["AutonomyService", "report"]


def report(
    path: str | PathLike[str], *, question: str | None = None, config: str | PathLike[str] | None = None
) -> Report:
    """Checks a run's folder or file, and returns what `report.json` would hold. Writes nothing and sends nothing.

    Raises `isaes.sdk.errors.BadInput` with one sentence where the command would exit with 2.
    """
    from pathlib import Path

    from isaes.cli.report import make_report

    return make_report(Path(path), question, Path(config) if config else None)


def __getattr__(name: str) -> type[AutonomyService]:
    """The service is imported on first use, so that `import isaes` stays instant."""
    if name != "AutonomyService":
        raise AttributeError(f"module 'isaes' has no attribute {name!r}")
    from isaes.cli.autonomy import AutonomyService

    return AutonomyService
