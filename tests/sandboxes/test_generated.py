"""Generated programs, in a real sandbox."""

import base64
import json
import textwrap
from contextlib import aclosing

import numpy as np
import pytest

from isaes.executor.generated.evidence import evidence_of
from isaes.executor.generated.order import Order
from isaes.executor.generated.returned import PNG_START, Refused, image_pair, returned_in
from isaes.executor.pool import Pool
from isaes.executor.profiles import profile
from isaes.runtime.settings import Settings
from isaes.sdk.dataset import Column, Dataset, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.program import Check
from tests.support.lab import PLAN, PRESENT, WRAP_UP, ScriptedModel, open_lab
from tests.support.runs import healthy_run, noisy, write_csv

pytestmark = pytest.mark.anyio

TREND = """\
from scipy import stats

def analyze(data, context):
    t, p = data["samples.csv"]["time"], data["samples.csv"]["pressure"]
    fit = stats.linregress(t, p)
    return {
        "values": {"mean": p.mean(), "slope": fit.slope, "order": float("3.2")},
        "units": {"mean": "bar"},
        "notes": [f"The mean is {p.mean():.4f}, and the order is 7.25. <script>x</script>"],
        "tables": [{"title": "Halves", "columns": ["half", "mean"], "rows": [["early", p[:900].mean()], ["late", 9]]}],
        "figures": [{"title": "Pressure", "x": {"label": "t"}, "y": {"label": "p"},
                     "series": [{"label": "p", "x": t[::20], "y": p[::20]}]}],
    }

def render(data, result):
    import matplotlib.pyplot as plt
    figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3))
    left.hist(data["samples.csv"]["pressure"], 30)
    right.imshow(data["samples.csv"]["pressure"].reshape(40, -1))
    return [{"title": "Spread of the pressure", "figure": figure}]
"""


def generate(source, title="Trend", checks=()):
    return "science_generate", {"title": title, "source": source, "checks_json": json.dumps(list(checks))}


def returning(expression):
    return f"def analyze(data, context):\n    return {expression}\n"


@pytest.fixture
async def execute(bubblewrap, plugins):
    columns = {"x": noisy(), "label": np.array(["a", "b"] * 1000, dtype=object)}
    dataset = Dataset(name="d", file="d", rows=2000, columns=[Column(name=name) for name in columns])
    async with aclosing(Pool(plugins.sandboxes, "bubblewrap", 1)) as pool:

        async def run(body, checks=()):
            source = "import numpy as np\ndef analyze(data, context):\n" + textwrap.indent(body, "    ")
            order = Order({"d": Table(dataset, columns)}, source, checks, {})
            return evidence_of(order, await pool.run(order.job(profile(Settings(), ["numpy"]))), "A1", "T").analysis

        yield run


async def test_a_program_becomes_evidence_once_and_its_constants_support_nothing(tmp_path, bubblewrap):
    checks = [{"name": "Level", "path": "mean", "expected": 5, "rtol": 0.01}]

    async def conclude(conversation):
        name = model.results[1]["id"]

        def claim(text):
            return "investigate_assess", {
                "claim": text,
                "assessment": "supports",
                "rationale": "A fit.",
                "analyses": [name],
            }

        texts = ["The order is 3.2.", f"The order is {{{{{name}.order}}}}.", f"The mean is {{{{{name}.mean}}}}."]
        return [*map(claim, texts), PRESENT, ("investigate_finish", {"summary": "It is level."})]

    calls = [generate(TREND, checks=checks), generate(TREND, "Again", checks), generate(returning("1 / 0"))]
    model = ScriptedModel([[PLAN, *calls, generate(TREND, "The order is 3.7")], conclude])
    async with open_lab(model) as lab:
        done = await lab.investigate(healthy_run(tmp_path / "run"), share_with_provider=True, allow_generated_code=True)
        report, page = await lab.report(done), (await lab.client.reports(done))["report.html"].decode()
    (tmp_path / "report.html").write_text(page)

    _, first, again, failed, titled = model.results
    assert first["constants"].keys() == {"order"}
    assert (again["id"], "repeated" in again, report["usage"]["executions"]) == (first["id"], True, 2)
    assert failed["traceback"].count("File ") == 1
    assert "return 1 / 0" in failed["traceback"]
    assert "3.7" in titled["error"]
    assert (report["status"], [claim["text"][:8] for claim in report["claims"]]) == ("completed", ["The mean"])
    good, bad = [each for each in report["analyses"] if each["program"]]
    assert (bad["status"], good["program"]["receipt"]["checks"][0]["status"]) == ("failed", "pass")
    assert good["program"]["receipt"]["versions"].keys() == {"python", "numpy", "scipy", "matplotlib"}
    assert good["program"]["notes"][0].count("[unverified]") == 1
    assert good["program"]["tables"][0]["rows"][1][1] == "9 [unverified]"
    assert f"data:image/png;base64,{base64.b64encode(PNG_START[:15]).decode()}" in page
    assert "stats.linregress" in page
    assert "<script" not in page


async def test_the_tool_needs_consent_and_a_sandbox(tmp_path):
    model = ScriptedModel([[generate(TREND)], WRAP_UP, [generate(TREND)]])
    async with open_lab(model, sandbox="absent") as lab:
        await lab.investigate(healthy_run(tmp_path), share_with_provider=True)
        assert "no tool 'science_generate'" in model.results[0]["error"]
        stopped = await lab.investigate(tmp_path, share_with_provider=True, allow_generated_code=True)
    assert (stopped.status, stopped.stop_reason) == ("blocked", "no_sandbox")


async def test_a_program_is_given_no_holdout(tmp_path, bubblewrap):
    write_csv(healthy_run(tmp_path) / "secret.csv", time=np.arange(50.0), hidden=noisy(rows=50))
    roles = '[datasets."samples.csv"]\nrole = "analysis"\n[datasets."secret.csv"]\nrole = "holdout"\n'
    (tmp_path / "isaes.toml").write_text(roles)
    source = returning("{'values': {'data': list(data), 'leaks': 'secret' in str(context)}}")
    model = ScriptedModel([[generate(source)], WRAP_UP])
    async with open_lab(model) as lab:
        await lab.investigate(tmp_path, share_with_provider=True, allow_generated_code=True)
    assert model.results[0]["values"] == {"data": ["samples.csv"], "leaks": False}


async def test_disguised_literals_are_marked_and_real_results_are_not(execute):
    stated = ["3.2", "float('3.3')", "3.4 + 0 * x[0]", "7 / 2", "x[0] - x[0] + 4", "2 + 1e-12 * x[0]", "'yes'"]
    stated += ["np.random.default_rng().normal()", "4.75 if len(x) == 2000 else 0"]
    real = ["x.mean()", "len(x)", "x.argmax()", "x.std() / x.mean()", "(data['d']['label'] == 'a').sum()"]
    body = f"x = data['d']['x']\nreturn {{'values': {{'stated': [{', '.join(stated)}], 'real': [{', '.join(real)}]}}}}"
    checks = [
        Check(name="c", path=path, expected=expected, atol=0.1)
        for path, expected in [("real.0", 5), ("real.0", 6), ("absent", 0), ("stated.0", 3.2)]
    ]
    analysis = await execute(body, checks)
    assert analysis.program.constants.keys() == {f"stated.{index}" for index in range(len(stated))}
    assert [check.status for check in analysis.program.receipt.checks] == ["pass", "fail", "fail", "insufficient"]
    assert (await execute("return {'values': {'a': 1}}")).program.constants == {"a": "the program read no data"}


async def test_failures_are_retained_with_their_cause(execute):
    causes = {
        "data['d']['x'][0] = 1": "read-only",
        "return data['d']['y']": "no column 'y'",
        "return (": "SyntaxError",
        "import os; os._exit(0)": "without returning",
        "return {'values': {'a': [np.nan]}}": "values.a.0 is NaN",
        "raise ValueError('the order is 4.01')": "4.01 [unverified]",
    }
    for body, cause in causes.items():
        analysis = await execute(body)
        assert (analysis.status, analysis.values) == ("failed", {})
        assert cause in analysis.error


FIGURE = {"title": "", "x": {"label": ""}, "y": {"label": ""}, "series": [{"label": "", "x": [1], "y": [1]}]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", "must return"),
        ('{"values": {"a": 1e999}}', "infinite"),
        ('{"values": {"a": ' + "9" * 400 + "}}", "too large"),
        ('{"values": {"a": "\\ud800"}}', "not JSON"),
        ('{"values": {"a": ' + "[" * 40 + "]" * 40 + "}}", "deeply"),
        ("[" * 100_000, "deeply"),
        (json.dumps({"values": {"a": "x" * 2**20}}), "limit"),
        ('{"values": {"expected": {}}}', "reserved"),
        ('{"values": {"a.b": 1}}', "dot"),
        ('{"values": {}, "id": "A1"}', "id"),
        (json.dumps({"values": {}, "figures": [FIGURE] * 25}), "24"),
        (json.dumps({"values": {}, "figures": [FIGURE | {"series": [{"label": "", "x": [1], "y": []}]}]}), "lengths"),
    ],
    ids=lambda text: text[:20],
)
def test_output_outside_the_contract_is_refused(text, cause):
    with pytest.raises(Refused, match=cause):
        returned_in({"result.json": text.encode()})


@pytest.mark.parametrize(
    "content",
    ["<script/>", '<g onload="x"/>', '<image href="other.png"/>', "<style>@import 'a';</style>", "<foreignObject/>"],
)
def test_an_active_svg_is_refused(content):
    def files(inner):
        svg = f'<svg xmlns="http://www.w3.org/2000/svg">{inner}</svg>'
        return {"figure-0.svg": svg.encode(), "figure-0.png": PNG_START + bytes(8)}

    assert image_pair(files("<g/>"), 0)
    with pytest.raises(Refused, match="SVG"):
        image_pair(files(content), 0)


def test_an_oversized_image_pair_is_refused():
    files = {"figure-0.svg": b'<svg xmlns="http://www.w3.org/2000/svg"/>', "figure-0.png": PNG_START + bytes(8 << 20)}
    with pytest.raises(Refused, match="limit"):
        image_pair(files, 0)


def test_a_source_over_the_limit_is_refused():
    with pytest.raises(BadInput, match="131,072"):
        Order({}, "é" * 70_000, [], {})
