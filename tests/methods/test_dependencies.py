import json
from types import SimpleNamespace

import numpy as np
import pytest

import isaes
from isaes.science.analysis import analyse
from isaes.science.config import parse_config
from isaes.sdk.analysis import Outcome
from isaes.sdk.errors import BadInput
from isaes.sdk.expectation import Expectation
from isaes.sdk.method import Method, Subject
from isaes.sdk.record import Record
from tests.support.lab import WRAP_UP, ScriptedModel, open_lab

PLAN = """
[[checks]]
name = "burn_in"
kind = "stationary"
dataset = "run.csv"
column = "T"
target = %s

[[checks]]
name = "slope"
kind = "fit"
dataset = "run.csv"
column = "z"
first_row = { from = "burn_in", value = "first_row" }
expected = { b1 = 0.5 }

[[checks]]
kind = "describe"
dataset = "run.csv"
column = "z"
after = ["slope"]
"""


@pytest.fixture
def run(tmp_path, noise):
    def write(target, rows=2000):
        time = np.arange(float(rows))
        warm_up = 50 * np.exp(-time / 40)
        columns = np.column_stack([time, 300 + warm_up + noise(rows), 0.5 * time + warm_up + noise(rows)])
        np.savetxt(tmp_path / "run.csv", columns, delimiter=",", header="time,T,z", comments="")
        (tmp_path / "isaes.toml").write_text(PLAN % target)
        return tmp_path

    return write


def declared(path):
    return [each for each in isaes.report(path).analyses if each.origin == "declared"]


def test_a_fit_starts_where_the_burn_in_ends(run):
    burn_in, fit, description = declared(run(300))
    assert fit.used[0].start == fit.parameters["first_row"] == burn_in.values["first_row"] > 100
    assert f"{burn_in.id}.first_row" in fit.basis
    assert (fit.findings[-1].status, description.status) == ("pass", "completed")


@pytest.mark.parametrize(("target", "rows"), [(350, 2000), (300, 6)])
def test_a_failed_or_insufficient_step_blocks_all_its_dependants(run, target, rows):
    _, *dependants = declared(run(target, rows))
    assert [(each.status, each.findings[0].status) for each in dependants] == [("blocked", "insufficient")] * 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('["slope"]', '["slop"]', "nearest is 'slope'"), ('from = "burn_in"', 'from = "slope"', "no check above")],
)
def test_unknown_and_circular_prerequisites_are_refused(old, new, message):
    with pytest.raises(BadInput, match=message):
        parse_config((PLAN % 300).replace(old, new).encode(), "isaes.toml")


@pytest.mark.anyio
async def test_an_investigator_builds_on_earlier_analyses(run):
    async def build(conversation):
        step = next(each for each in json.loads(conversation.briefing)["findings"] if each["kind"] == "stationary")
        calls = [
            {"parameters": {"column": "z", "first_row": {"from": step["analysis"], "value": value}}}
            for value in ("first_row", "absent")
        ] + [{"parameters": {"column": "z"}, "after": ["A999"]}]
        return [("science_analyze", {"method": "fit", "dataset": "run.csv"} | call) for call in calls]

    model = ScriptedModel([build, WRAP_UP])
    async with open_lab(model) as lab:
        await lab.investigate(run(300), share_with_provider=True)
    linked, blocked, unknown = model.results
    assert linked["parameters"]["first_row"] > 100
    assert blocked["status"] == "blocked"
    assert "no analysis 'A999'" in unknown["error"]


def test_a_method_is_refused_without_the_metadata_it_requires(table):
    def attempt(requires, **metadata):
        method = Method("lift", "Needs metadata.", Record, lambda *_: Outcome(title="Ran"), requires)
        subject = Subject("out.csv", {"out.csv": table({"y": [1]}, metadata=metadata)})
        return analyse(
            Expectation(kind="lift", origin="adaptive"), subject, SimpleNamespace(methods={"lift": method}), "A1"
        )

    assert attempt(("frame",), frame="lab").title == "Ran"
    for requires, metadata in (("frame",), {}), (("frame",), {"frame": None}), (("units",), {}):
        with pytest.raises(BadInput, match=requires[0]):
            attempt(requires, **metadata)
