import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from isaes.science.config import Config
from isaes.science.examination import examine
from isaes.sdk.dataset import Column, Dataset, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.expectation import Expectation
from isaes.sdk.hooks import hookimpl
from isaes.sdk.method import Guess, Guesser, Method
from isaes.sdk.plugins import Plugins
from isaes.sdk.reading import Message, Progress, Reading
from isaes.sdk.record import Record

TIME = np.linspace(0, 50, 1000)


def declared(kind, dataset="out.csv", **parameters):
    return [Expectation(kind=kind, dataset=dataset, parameters=parameters, origin="declared")]


def test_nothing_checked_is_unassessed(examined):
    assert examined().verdict == "unassessed"
    assert examined(progress=[Progress(file="log", ending="finished")]).verdict == "unassessed"


@pytest.mark.parametrize(("ending", "verdict", "estimates"), [("cut_short", "incomplete", 1), ("crashed", "failed", 0)])
def test_the_ending_decides_the_verdict(examined, table, noise, ending, verdict, estimates):
    progress = Progress(file="log", ending=ending, done=25, requested=100, detail="ERROR: out of range")
    examination = examined(table({"t": TIME, "y": noise(1000)}), progress=[progress])
    assert (examination.verdict, len(examination.estimates)) == (verdict, estimates)
    assert "25 of 100 steps" in examination.findings[0].summary
    assert "ERROR: out of range" in examination.findings[0].summary


def test_a_warning_is_said_once_with_its_count(examined, table, noise):
    message = Message(severity="warning", text="bond too long", file="log", count=100)
    examination = examined(table({"t": TIME, "y": noise(1000)}), messages=[message])
    assert examination.verdict == "usable_with_caveats"
    assert "100 times" in examination.findings[0].summary


@pytest.mark.parametrize(
    ("signal", "verdict"),
    [
        (np.exp(TIME), "failed"),
        (np.where(TIME < 40, np.exp(TIME), np.nan), "failed"),
        (np.where(TIME < 40, 1, np.inf), "failed"),
        (np.where(np.arange(1000) % 50 == 49, np.nan, 1), "healthy"),
        (np.exp(-TIME / 9) * np.cos(3 * TIME), "healthy"),
        (np.sign(np.sin(TIME)), "healthy"),
        (np.sin(7 * TIME), "healthy"),
        (TIME**3, "healthy"),
    ],
    ids=["runaway", "nan", "overflow", "gaps", "ringdown", "square", "periodic", "ramp"],
)
def test_blow_ups_are_told_from_gaps_and_deliberate_signals(examined, table, noise, signal, verdict):
    examination = examined(table({"t": TIME, "y": noise(1000), "u": signal}))
    assert examination.verdict == verdict
    assert [each.column for each in examination.estimates] == (["y"] if verdict == "healthy" else [])


@pytest.mark.parametrize(
    ("energy", "comments", "verdict"),
    [
        (1 + 1e-5 * np.sin(TIME), [], "healthy"),
        (1 + TIME / 100, [], "defective"),
        (np.exp(-TIME / 9), [], "unassessed"),
        (1 - TIME / 2000, ["viscous flow"], "healthy"),
    ],
)
def test_energy_is_guessed_to_be_conserved_unless_it_dissipates(examined, table, energy, comments, verdict):
    examination = examined(table({"t": TIME, "energy": energy}, metadata={"comments": comments}))
    assert examination.verdict == verdict
    assert examination.assumptions


def test_a_claimed_order_is_taken_from_the_header(examined, table):
    dt = 0.1 / 2.0 ** np.arange(4)
    study = table({"dt": dt, "nsteps": 1 / dt, "y": 1 + dt}, metadata={"comments": ["second-order scheme"]})
    examination = examined(study)
    assert examination.verdict == "defective"
    assert examination.datasets[0].layout == "refinement"


def test_declared_displaces_guessed(examined, table, noise):
    run = table({"t": TIME, "y": 100 + noise(1000)})
    examination = examined(run, expectations=declared("conserved", column="y", rtol=0.5))
    assert [(each.id, each.method) for each in examination.analyses] == [("A1", "finite"), ("A2", "conserved")]
    assert (examination.findings[0].file, examination.findings[0].origin) == ("out.csv", "declared")
    assert not examination.assumptions


@pytest.mark.parametrize(
    ("checks", "named"),
    [
        (declared("conserve", column="y"), "choose one of"),
        (declared("conserved", "other.csv", column="y"), "out.csv"),
        (declared("conserved", column="z"), "its columns are y"),
        (declared("conserved", column="y", tol=1), "rtol"),
        (declared("stationary", column="y", first_row=9), "only 3 rows"),
    ],
)
def test_a_bad_declared_check_says_how_to_fix_it(examined, table, checks, named):
    with pytest.raises(BadInput, match=named):
        examined(table({"y": [1, 2, 3]}), expectations=checks)


def test_a_third_party_can_guess_and_its_crash_never_passes(table):
    class Plugin:
        @hookimpl
        def isaes_methods(self):
            return [Method("broken", "Divides by zero.", Record, lambda subject, parameters: 1 / 0)]

        @hookimpl
        def isaes_guessers(self):
            expectation = Expectation(kind="broken", dataset="out.csv", origin="guessed")
            return [Guesser("mine", lambda table: Guess(expectations=(expectation,)))]

    examination = examine(Reading(tables=[table({"y": [1, 2]})]), Config(), None, Plugins(Plugin()))
    assert (examination.verdict, examination.analyses[-1].status) == ("unassessed", "failed")
    assert "ZeroDivisionError" in examination.findings[0].summary


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(st.sampled_from(["t", "dt"]), st.sampled_from(["E", "y", "error"]), st.lists(st.floats(), max_size=60))
def test_any_numbers_give_the_same_examination_twice(plugins, axis, name, values):
    data = {axis: 1.5 ** np.arange(len(values)), name: np.array(values)}
    dataset = Dataset(name="a", file="a", rows=len(values), columns=tuple(Column(name=each) for each in data))
    first, second = (examine(Reading(tables=[Table(dataset, data)]), Config(), None, plugins) for _ in range(2))
    assert first.canonical() == second.canonical()
    assert not [each for each in first.assumptions if "failed" in each]
    assert not [each for each in first.analyses if "method failed" in (each.error or "")]
