"""What to expect of a run: declared checks override what readers found, which overrides what is guessed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isaes.science.analysis import column_of
from isaes.science.verdict import listed
from isaes.sdk.analysis import Analysis
from isaes.sdk.dataset import Table
from isaes.sdk.expectation import Expectation
from isaes.sdk.method import Guess, Guesser
from isaes.sdk.plugins import Plugins
from isaes.sdk.reading import Reading

_RIVALS = {"conserved": "stationary", "stationary": "conserved"}
"""A column is either conserved or sampled, so a better-founded expectation of one displaces the other."""


@dataclass(frozen=True)
class Plan:
    tables: dict[str, Table]
    """By name, with any guessed layout and axis filled in."""
    health: list[Expectation]
    checks: list[Expectation]
    """The most important first: declared, then read, then guessed, with preparation stages last."""
    remarks: dict[str, list[str]]
    """What the guessers assumed, with the datasets of which they assumed it."""

    def assumptions(self, guessed: Sequence[Analysis]) -> tuple[str, ...]:
        """A sentence for each guess, said once however many columns and datasets share it."""
        columns: dict[tuple[str, str | None, str], list[str]] = {}
        for analysis in guessed:
            key = (analysis.method, analysis.basis, analysis.dataset or "the run")
            columns.setdefault(key, []).append(str(analysis.parameters.get("column", "the data")))
        sentences: dict[str, list[str]] = {}
        for (method, basis, dataset), names in columns.items():
            sentence = f"The {method} check of {listed(names)} is a guess" + (f": {basis}." if basis else ".")
            sentences.setdefault(sentence, []).append(dataset)
        return tuple(
            f"In {listed(datasets, 2)}, {sentence[0].lower()}{sentence[1:]}"
            for sentence, datasets in (sentences | self.remarks).items()
        )


def plan(reading: Reading, plugins: Plugins) -> Plan:
    guessed: list[Expectation] = []
    tables: dict[str, Table] = {}
    remarks: dict[str, list[str]] = {}
    for table in reading.tables:
        for guesser in () if table.dataset.metadata.get("understood") else plugins.guessers.values():
            dataset, guess = table.dataset, _guess(guesser, table)
            layout = guess.layout if guess.layout and dataset.layout == "table" else dataset.layout
            table = Table(dataset.model_copy(update={"layout": layout, "axis": dataset.axis or guess.axis}), table.data)
            guessed += guess.expectations
            for sentence in filter(None, guess.assumptions):
                remarks.setdefault(sentence, []).append(dataset.name)
        tables[table.dataset.name] = table
    checks = _prevailing(
        [each for each in reading.expectations if each.origin == "declared"],
        [each for each in reading.expectations if each.origin != "declared"],
        guessed,
    )
    preparing = {name for name, table in tables.items() if table.dataset.metadata.get("stage") == "preparation"}
    checks.sort(key=lambda each: each.origin != "declared" and each.dataset in preparing)
    wanted = {"completion": reading.progress, "messages": reading.messages, "finite": reading.tables}
    health = [Expectation(kind=kind, origin="read") for kind, evidence in wanted.items() if evidence]
    return Plan(tables, health, checks, remarks)


def _guess(guesser: Guesser, table: Table) -> Guess:
    try:
        with np.errstate(all="ignore"):
            return guesser.guess(table)
    except Exception as error:  # noqa: BLE001 (a plugin may raise anything, and the other checks must still run)
        return Guess(assumptions=(f"The guesser {guesser.name} failed ({type(error).__name__}: {error}).",))


def _prevailing(*ranks: list[Expectation]) -> list[Expectation]:
    kept: list[Expectation] = []
    taken: set[tuple[str | None, str | None, str | None]] = set()
    for rank in ranks:
        fresh = [each for each in rank if (each.kind, each.dataset, column_of(each)) not in taken]
        kept += {each.canonical(): each for each in fresh}.values()
        taken |= {
            (kind, each.dataset, column_of(each)) for each in fresh for kind in (each.kind, _RIVALS.get(each.kind))
        }
    return kept
