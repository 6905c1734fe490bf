"""Methods that evaluate expectations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from isaes.sdk.hooks import hookimpl

if TYPE_CHECKING:
    from isaes.sdk.method import Guesser, Method


@hookimpl
def isaes_methods() -> Iterator[Method[Any]]:
    from isaes_plugins.methods import (
        bounded,
        chains,
        change_points,
        conserved,
        describe,
        error_bars,
        fluctuation,
        followups,
        hamiltonian,
        health,
        minimised,
        order,
        ramp,
        reference,
        replicas,
        residuals,
        run_length,
        sensitivity,
        signals,
        stationary,
        steady,
        two_sample,
    )
    from isaes_plugins.methods.fitting import fit

    yield from (health.COMPLETION, health.MESSAGES, health.FINITE)
    yield from (conserved.CONSERVED, stationary.STATIONARY, order.ORDER)
    yield from (chains.CHAINS, hamiltonian.HAMILTONIAN, error_bars.ERROR_BARS, change_points.CHANGE_POINTS)
    yield from (residuals.RESIDUALS, steady.STEADY, bounded.BOUNDED)
    yield from (describe.DESCRIBE, fit.FIT, reference.REFERENCE, two_sample.TWO_SAMPLE)
    yield from (replicas.REPLICAS, sensitivity.SENSITIVITY)
    yield from signals.METHODS
    yield from (fluctuation.FLUCTUATION, ramp.RAMP, minimised.MINIMISED, run_length.RUN_LENGTH)
    yield from followups.METHODS


@hookimpl
def isaes_guessers() -> Iterator[Guesser]:
    from isaes_plugins.methods.chain_sets import MARKOV_CHAINS
    from isaes_plugins.methods.error_bars import QUOTED_ERRORS
    from isaes_plugins.methods.guess import NAMES_AND_SHAPE
    from isaes_plugins.methods.traces import TRACES

    yield from (MARKOV_CHAINS, TRACES, QUOTED_ERRORS)
    yield NAMES_AND_SHAPE
