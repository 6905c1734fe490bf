import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from isaes.document.binding import bind
from isaes.sdk.analysis import Analysis, Quantity
from isaes.sdk.errors import BadInput
from isaes.sdk.reading import Parameter

ANALYSIS = Analysis(
    id="A3",
    method="order",
    title="Order",
    origin="read",
    values={
        "order": 2.003,
        "rows": 4,
        "ratio": 4.001,
        "mean": 301.234,
        "se": 0.42,
        "slope": -0.00123,
        "drift": 0.125,
        "steps": 20000,
        "onset": None,
        "trace": [index / 7 for index in range(500)],
        "pairs": [{"gap": 1.8765, "se": 0.04}],
        "expected": {"order": 4, "rtol": 0.037},
    },
    quantities={
        "mean": Quantity(unit="K", error="se"),
        "drift": Quantity(percent=True),
        "pairs.*.gap": Quantity(error="pairs.*.se"),
    },
)
PARAMETERS = [
    Parameter(name="timestep", value=0.005),
    Parameter(name="seed", value=4),
    Parameter(name="order", value=4),
]


def bound(text, analysis=ANALYSIS, **options):
    text, numbers = bind(text, "text", analyses=[analysis], parameters=PARAMETERS, **options)
    return [(text[number.start : number.end], number.kind, number.path) for number in numbers]


@pytest.mark.parametrize(
    ("text", "printed", "kind", "path"),
    [
        ("It is {{A3.mean}} K.", "301.2 ± 0.4 K", "computed", "mean"),
        ("It is {{ A3.drift }}%.", "12.5%", "computed", "drift"),
        ("It is {{A3.pairs[0].gap}}.", "1.88 ± 0.04", "computed", "pairs.0.gap"),
        ("Not {{A3.expected.order}}.", "4 (expected)", "expected", "expected.order"),
        ("It converges at order 2.", "2", "computed", "order"),
        ("It is second-order.", "second", "computed", "order"),
        ("It has 4 rows.", "4", "computed", "rows"),
        ("About 301K.", "301", "computed", "mean"),
        ("Down by 12.5 percent.", "12.5 percent", "computed", "drift"),
        ("At −1.23×10⁻³ a step.", "−1.23×10⁻³", "computed", "slope"),
        ("At -1.2e-3 a step.", "-1.2e-3", "computed", "slope"),
        ("Over 20,000 steps.", "20,000", "computed", "steps"),
        ("Over twenty thousand steps.", "twenty thousand", "computed", "steps"),
        ("With dt = 0.005.", "0.005", "parameter", "timestep"),
    ],
)
def test_a_real_number_links_to_its_evidence(text, printed, kind, path):
    assert bound(text) == [(printed, kind, path)]


@pytest.mark.parametrize(
    "text",
    [
        *("It converges at order 4.", "An order of about 4.00.", "It is 4th-order.", "It is fourth-order."),
        *("order four", "order4", "order-4", "order ４", "order ٤", "order ④", "order ⁴", "It is O(h^4)."),
        *(
            "A slope of 0.00123.",
            "minus 301.2",
            "It is 0.",
            "It is 7.",
            "The rate is 4.",
            "It is 43.",
            "Within 0.037.",
            "301.2 eV",
        ),
        *("1e-9", "1×10^-9", "10^9", "1,000", "350K", "17.5 percent", "five percent", "a tenfold rise", "x17", "½"),
        *("3\u200b01.9", "1e99999999999", "301 million", "by17.5%", "温度350度", "-{{A3.mean}}", "{{A3.order}}%"),
        *("{{A3.rows}}{{A3.rows}}", "{{A3.order}}e5", "{{A3.mean}", "{{A4.mean}}", "{{A3.onset}}", "{{A3.pairs}}"),
    ],
)
def test_an_invented_number_is_refused(text):
    with pytest.raises(BadInput):
        bound(text)


def test_refusals_offer_the_real_values():
    with pytest.raises(BadInput, match=r"number 4 .*\{\{A3\.order\}\} = 2\.00"):
        bound("It converges at order 4.")
    with pytest.raises(BadInput, match="does not exist; A3 has order, rows"):
        bound("{{A3.rate}}")


def test_names_are_not_numbers():
    text = "RK4 in 2D (A3, S1): the L2 norm of CO2 in m² and 1/s, from traj_dt0.1.txt and log.lammps#3, in two blocks."
    assert bound(text, names=["traj_dt0.1.txt", "log.lammps#3"]) == []
    with pytest.raises(BadInput):
        bound("It is 77.", names=["77"])


def test_a_plan_may_propose_values():
    assert bound("Discard 35%.", proposals=True) == [("35%", "proposal", None)]


def holding(value):
    return ANALYSIS.model_copy(update={"values": {"result": value}})


VALUES = st.floats(1e-30, 1e30) | st.floats(-1e30, -1e-30)


@given(VALUES, st.integers(1, 12))
def test_any_correct_rounding_passes(value, decimals):
    written = f"{value:.{decimals}e}"
    assume(abs(float(written) - value) < 0.499 * 10.0 ** (int(written.partition("e")[2]) - decimals))
    assert bound(f"We found {written} here.", holding(value)) == [(written, "computed", "result")]


@given(VALUES, st.floats(1.02, 100) | st.floats(-100, -0.5))
def test_any_other_number_is_refused(value, factor):
    assume(f"{value * factor:.2e}" not in ("4.00e+00", "5.00e-03"))
    with pytest.raises(BadInput):
        bound(f"The result is {value * factor:.2e}.", holding(value))


@given(st.text("0123456789.,-−e×^%{}⁴½ Akx", max_size=20) | st.text(max_size=40))
def test_any_text_is_bound_in_order_or_refused(text):
    try:
        result, numbers = bind(text, "text", analyses=[ANALYSIS], parameters=PARAMETERS, proposals=True)
    except BadInput:
        assert "{{" in text or "}}" in text
        return
    edges = [0, *(edge for number in numbers for edge in (number.start, number.end)), len(result)]
    assert edges == sorted(edges)
