"""`isaes compare`: what differs between two runs."""

from collections.abc import Sequence
from pathlib import Path

from isaes.cli.report import examine_path
from isaes.cli.terminal import print_rows, print_table
from isaes.science.comparison import Comparison, Difference, compare
from isaes.science.verdict import listed
from isaes.sdk.numbers import format_measurement

SHOWN = 30


def compare_command(a: Path, b: Path, config: Path | None, as_json: bool) -> None:
    comparison = compare(examine_path(a, None, config), examine_path(b, None, config))
    if as_json:
        print(comparison.model_dump_json(indent=2))
        return
    verdicts = [each.replace("_", " ") for each in comparison.verdicts]
    print_rows(
        [
            ("A", f"{a}: {verdicts[0]}"),
            ("B", f"{b}: {verdicts[1]}"),
            *(
                ("Input", f"{each.name}: {_inputs(each.a)} in A, {_inputs(each.b)} in B")
                for each in comparison.parameters[:SHOWN]
            ),
            ("Results", _summary(comparison)),
            ("Only in A", listed(comparison.only_in_a) if comparison.only_in_a else None),
            ("Only in B", listed(comparison.only_in_b) if comparison.only_in_b else None),
        ]
    )
    if comparison.quantities:
        print()
        print_table(("Quantity", "Dataset", "A", "B", "B − A", ""), map(_row, comparison.quantities[:SHOWN]))


def _summary(comparison: Comparison) -> str:
    results = [each.result for each in comparison.quantities]
    if not results:
        return "The runs have no result in common."
    untested = results.count("untested")
    return (
        f"{results.count('differs')} of {len(results) - untested} differ beyond their uncertainty."
        + (f" {untested} more have no error bar or common unit to judge by." if untested else "")
        + (f" The first {SHOWN} are shown; --json gives all." if len(results) > SHOWN else "")
    )


def _inputs(values: Sequence[float | str]) -> str:
    return listed([each if isinstance(each, str) else f"{each:.12g}" for each in values]) if values else "not given"


def _row(each: Difference) -> Sequence[str]:
    sides = (format_measurement(side.value, side.standard_error, side.unit) for side in (each.a, each.b))
    difference = "" if each.difference is None else format_measurement(each.difference, each.error)
    return each.a.column, each.a.dataset, *sides, difference, each.result
