"""Methods that evaluate expectations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from isaes.sdk.hooks import hookimpl

if TYPE_CHECKING:
    from isaes.sdk.method import Guesser, Method


@hookimpl
def isaes_methods() -> Iterator[Method[Any]]:
    from isaes_plugins.methods import conserved, followups, health, order, stationary

    yield from (health.COMPLETION, health.MESSAGES, health.FINITE)
    yield from (conserved.CONSERVED, stationary.STATIONARY, order.ORDER)
    yield from followups.METHODS


@hookimpl
def isaes_guessers() -> Iterator[Guesser]:
    from isaes_plugins.methods.guess import NAMES_AND_SHAPE

    yield NAMES_AND_SHAPE
