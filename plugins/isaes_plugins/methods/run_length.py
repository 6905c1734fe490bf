"""One slow column limits only its own average; where nearly all are too short, the run as a whole is."""

from posixpath import dirname

from pydantic import Field

from isaes.sdk.analysis import Finding, Outcome
from isaes.sdk.dataset import Array
from isaes.sdk.method import Method, Subject
from isaes.sdk.record import Record
from isaes_plugins.methods import statistics
from isaes_plugins.methods.series import Samples, samples

_NEARLY_ALL = 0.75
_MOST_ROWS = 5000
"""Thinning to this many rows loses nothing of a series with few independent samples."""


class RunLength(Record):
    columns: list[str] = Field(description="Those that the run was made to average.")


def run(subject: Subject, request: RunLength) -> Outcome:
    columns = [samples(subject.table, name) for name in request.columns]
    varying = [each for each in columns if len(each.y) > 1 and not statistics.is_constant(each.y)]
    short = [each for each in varying if _is_short(each.y[:: len(each.y) // _MOST_ROWS + 1])]
    # A drift or a crash is the real trouble where there is one, and a longer run is not its cure.
    folder = dirname(subject.table.dataset.file)
    crashed = any(each.ending == "crashed" and dirname(each.file) == folder for each in subject.progress)
    too_short = len(short) > _NEARLY_ALL * len(varying) and not crashed and not any(map(_drifts, short))
    finding = Finding(
        kind="run_length",
        status="warn",
        summary=(
            f"The run is too short for its averages: {len(short)} of its {len(varying)} sampled quantities hold "
            f"fewer than {statistics.MIN_EFFECTIVE_SAMPLES} independent samples."
        ),
        advice="Run several times longer, and print often enough to keep some hundreds of rows.",
        numerical=False,
    )
    return Outcome(
        title="Length of the run",
        values={"sampled": len(varying), "too_short": len(short)},
        used=tuple(each.used() for each in varying),
        findings=(finding,) if too_short else (),
        procedure="The independent samples of each averaged quantity were counted after its warm-up.",
    )


def _drifts(series: Samples) -> bool:
    return (
        len(series.y) >= statistics.MIN_ROWS and statistics.trend(series.x, series.y).sigmas > statistics.ALARM_SIGMAS
    )


def _is_short(y: Array) -> bool:
    if len(y) < statistics.MIN_ROWS:
        return True
    return statistics.average(y[statistics.warm_up(y).rows :]).too_short


RUN_LENGTH = Method("run_length", "Warns where nearly all averages of a run are too short.", RunLength, run)
