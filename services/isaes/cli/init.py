"""`isaes init`: a commented `isaes.toml` that says what was inferred, and so changes no verdict."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from isaes.cli.report import examine_path
from isaes.cli.terminal import print_rows
from isaes.science.config import CONFIG_NAME
from isaes.sdk.analysis import Analysis
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import Examination

LISTED = 40


def init_command(path: Path) -> None:
    if path.is_file():
        raise BadInput(f"{path} is a file; name the run's folder, where {CONFIG_NAME} belongs.")
    target = path / CONFIG_NAME
    taken = BadInput(f"{target} already exists and is left as it is; move it away to start afresh.")
    if target.exists() or target.is_symlink():
        raise taken
    text = "\n".join(_lines(examine_path(path, None, None)[0])) + "\n"
    try:
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise taken from None
    except OSError as error:
        raise BadInput(f"{target} cannot be written: {error.strerror}.") from error
    print_rows([("Written", str(target))])


def _lines(examination: Examination) -> Iterator[str]:
    yield "# What ISAES inferred of this run. Remove the # before a block and edit it to change the checks."
    if examination.study:
        yield _comment(f"The folder holds {examination.study.description}. A * in a name stands for any text.")
    yield f"question = {_toml(examination.question)}"
    checks: dict[tuple[str, str, str], Analysis] = {}
    runs = {each.name for each in examination.study.members} if examination.study else set()
    for analysis in examination.analyses:
        if analysis.dataset and isinstance(column := analysis.parameters.get("column"), str):
            checks.setdefault((analysis.method, _pattern(analysis.dataset, runs), column), analysis)
    if checks:
        yield "\n# Checks that are made already. Add a setting such as first_row (the burn-in), target, rtol or atol."
    for (kind, dataset, column), analysis in list(checks.items())[:LISTED]:
        yield "\n" + _comment(f"{analysis.origin.capitalize()}: {analysis.basis or analysis.title}")
        # One run's target is not that of the others.
        settings = analysis.parameters if dataset == analysis.dataset else {}
        yield from _block("overrides", {"kind": kind, "dataset": dataset, "column": column, **settings})
    if len(checks) > LISTED:
        yield f"\n# The report lists {len(checks) - LISTED} more checks."
    problems = [each for each in examination.findings if each.status in ("warn", "fail") and not each.verdict]
    for finding in problems[:LISTED]:
        yield "\n" + _comment(f"To accept this finding, give a reason: {finding.summary}")
        place = {"kind": finding.kind, "dataset": finding.dataset or finding.file, "column": finding.column}
        yield from _block("accepted", {**place, "reason": ""})
    yield "\n# A check of your own:"
    dataset = examination.datasets[0].name if examination.datasets else "energy.csv"
    yield from _block("checks", {"kind": "conserved", "dataset": dataset, "column": "E", "rtol": 0.001})


def _pattern(dataset: str, runs: set[str]) -> str:
    folders = (dataset[:at] for at, sign in enumerate(dataset) if sign == "/")
    return next(("*" + dataset.removeprefix(folder) for folder in folders if folder in runs), dataset)


def _block(name: str, settings: Mapping[str, object]) -> Iterator[str]:
    yield f"# [[{name}]]"
    yield from (f"# {key} = {_toml(value)}" for key, value in settings.items() if isinstance(value, str | int | float))


def _toml(value: object) -> str:
    """JSON's strings, numbers and booleans are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    return "## " + re.sub(r"[\x00-\x1f\x7f]", " ", text)[:400]
