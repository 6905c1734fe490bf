"""Five reports to lay out in every format. `python -m tests.support.reports FOLDER` writes them, to be looked at."""

import asyncio
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

from isaes.document.assembly import assemble
from isaes.document.binding import bind
from isaes.document.drawing import draw
from isaes.document.formats import FORMATS, render
from isaes.sdk.analysis import Analysis
from isaes.sdk.claim import BoundNumber, Claim, Decision
from isaes.sdk.examination import Examination
from isaes.sdk.figure import Axis, Figure, HeatMap, Region, Series
from isaes.sdk.program import Composition, ExecutionReceipt, Program, ResultTable
from isaes.sdk.record import sha256
from isaes.sdk.report import Conclusions, Report, Snapshot
from isaes.sdk.source import Citation, Source, Work
from tests.support.lab import PLAN, ScriptedModel, open_lab
from tests.support.runs import drifting_run, healthy_run, noisy, write_csv

GREEK = "Η ενέργεια διατηρείται σε όλη τη διάρκεια της προσομοίωσης"
ACCENTED = "Écart à l'équilibre près de la paroi, größer als erwartet, Ångström, Dvořák"
CJK = "温度は平衡状態に達した後も安定している。能量在整个模拟过程中守恒。에너지는 보존된다"
HOSTILE = '=1+1 </svg><script>alert("x")</script> #panic("x") $\\frac{a}{$ *bold* _it_ @ref `raw` &amp; ]]> // <b>'
QUOTE = "The total energy stays constant to within the error of the integrator."
CODE = f'# {CJK}\ndef analyze(data, context):\n    e = data["energy.csv"]["E"]\n    return {{"values": {{"range": e.max() - e.min()}}}}\n'  # noqa: E501


@cache
def healthy():
    return _investigated(healthy_run)


@cache
def failed():
    return _investigated(_diverging_run)


@cache
def sweep():
    return _investigated(_swept_runs)


@cache
def partial():
    claim = {"claim": "E is conserved.", "assessment": "insufficient", "rationale": "Not yet examined."}
    model = ScriptedModel([[PLAN, ("investigate_assess", claim)], *[[PLAN]] * 9])
    return _investigated(drifting_run, model, share_with_provider=True, budgets={"max_tool_calls": 4})


@cache
def crowded():
    """Forty claims, made up on top of a real examination, with every kind of figure and of awkward text."""
    base = _investigated(drifting_run)
    figures = every_figure()
    image = draw(figures[0]).png
    shared = {"origin": "adaptive", "dataset": "energy.csv", "used": base.analyses[-1].used}
    made = [
        {"title": each.title, "method": "describe", "values": {"mean": 1.2345 * index}, "figures": [each]}
        for index, each in enumerate(figures, 1)
    ]
    made.append({"title": f"Range {CJK}", "method": "generated", "values": {"mean": 0.998}, "program": _program(image)})
    made.append({"title": f"Order {HOSTILE}", "method": "order", "status": "failed", "error": f"No grid. {HOSTILE}"})
    added = [Analysis(id=f"A{number}", **shared, **each) for number, each in enumerate(made, len(base.analyses) + 1)]
    works = [
        Work(title=f"{ACCENTED} {CJK}", year=2021, venue="Test fixtures", doi="10.5555/fixture.1", basis="document"),
        Work(title=HOSTILE, year=2019, standing="retracted", basis="document"),
    ]
    sources = [
        Source(id=f"S{n}", kind="material", name=f"paper{n}.txt", role="comparison", work=work, **_retained(QUOTE))
        for n, work in enumerate(works, 1)
    ]
    citations = [
        Citation(id=f"Q{n}", source=each.id, source_sha256=each.sha256, quote=QUOTE, page=n, start=0, end=len(QUOTE))
        for n, each in enumerate(sources, 1)
    ]
    claims = [*base.claims, *(_claim(number, added[:-1]) for number in range(len(base.claims) + 1, 41))]
    steps = [Decision(step=20 + n, kind="analysis", text=each.title, analysis=each.id) for n, each in enumerate(added)]
    conclusions = Conclusions(
        title=f"Energy drifts: {GREEK}, 能量不守恒",
        summary=f"{GREEK}. {ACCENTED}. {CJK}. {HOSTILE}",
        claims=claims,
        sources=sources,
        citations=citations,
        decisions=[*base.decisions, *steps, Decision(step=40, kind="refusal", tool="science_analyze", text=HOSTILE)],
        limitations=[f"{CJK}. {GREEK}.", HOSTILE],
        usage=base.usage,
        investigation=base.investigation,
    )
    examination = Examination(**{name: getattr(base, name) for name in Examination.model_fields})
    return assemble(examination, "μ-run 温度", Snapshot(conclusions=conclusions, analyses=added), [image])


REPORTS = {each.__name__: each for each in (healthy, failed, sweep, partial, crowded)}


def every_figure():
    x, steps = np.linspace(0, 10, 200), 0.1 / 2.0 ** np.arange(6)
    time, wave = Axis(label="時間 t", unit="μs"), np.exp(-x / 5) * np.sin(2 * x)
    counts, edges = np.histogram(noisy(), 30)
    field = np.outer(np.sin(x[::5] / 3), np.cos(x[::4]))
    return [
        Figure(
            title="Band and reference 温度",
            caption=ACCENTED,
            x=time,
            y=Axis(label="温度 Δθ", unit="°C"),
            series=[
                Series(label="μέση τιμή 에너지", x=list(x), y=list(wave), error=[0.1] * len(x)),
                Series(label="référence", style="reference", x=list(x), y=list(np.exp(-x / 5))),
            ],
            regions=[Region(label="discarded", start=0, end=1)],
        ),
        Figure(
            title="Convergence",
            x=Axis(label="Step h", unit="s", log=True),
            y=Axis(label="Error ε", log=True),
            series=[
                Series(label="measured", style="points", x=list(steps), y=list(steps**2), error=list(steps**2 / 3)),
                Series(label="order 4", style="reference", x=list(steps), y=list(100 * steps**4)),
            ],
        ),
        Figure(
            title="Histogram",
            x=Axis(label="Pressure", unit="bar"),
            y=Axis(label="Samples"),
            series=[Series(label=HOSTILE, style="histogram", x=list(edges), y=counts.tolist())],
        ),
        Figure(
            title="Heat map",
            x=time,
            y=Axis(label="Depth", unit="Å"),
            heat_map=HeatMap(
                value=Axis(label="密度 ρ", unit="kg/m³"), x=list(x[::4]), y=list(x[::5]), rows=field.tolist()
            ),
        ),
    ]


def _claim(number, analyses):
    cited = analyses[number % len(analyses)]
    wording = (GREEK, ACCENTED, CJK, HOSTILE, f"{GREEK}; {CJK}; {ACCENTED}", "The mean is stable")[number % 6]
    text, numbers = bind(f"{{{{{cited.id}.mean}}}}", "text", analyses=[cited], parameters=[])
    opening, quotes = f"{wording}: ", number % 4 == 0
    shifted = [each.model_copy(update={"start": len(opening), "end": len(opening + text)}) for each in numbers]
    quoted = BoundNumber(field="rationale", start=1, end=1 + len(QUOTE), kind="quotation", citation="Q1")
    return Claim(
        id=f"C{number}",
        text=f"{opening}{text}.",
        assessment=("supports", "challenges", "supports", "mixed", "supports", "insufficient", "not_comparable")[
            number % 7
        ],
        rationale=(f"“{QUOTE}” " if quotes else "") + f"{ACCENTED}. {CJK}. " * (12 if number == 9 else 1),
        attribution="scripted/model",
        analyses=[cited.id],
        citations=["Q1", "Q2"] if quotes else [],
        numbers=shifted + [quoted] * quotes,
        independent_works=int(quotes),
        caveats=["Q2 is from a retracted work."] * quotes,
    )


def _program(image):
    hashes = dict.fromkeys(["input_sha256", "checks_sha256", "output_sha256", "image_sha256"], sha256(b""))
    receipt = ExecutionReceipt(
        source_sha256=sha256(CODE.encode()), sandbox="bubblewrap", limits={}, versions={}, seconds=0.2, **hashes
    )
    return Program(
        source=CODE,
        receipt=receipt,
        notes=[HOSTILE],
        tables=[ResultTable(title=GREEK, columns=["块", "mean"], rows=[[HOSTILE, -9.75], [CJK, -9.25]])],
        compositions=[Composition(title=CJK, svg_sha256=sha256(b""), png_sha256=sha256(image))],
    )


def _retained(text):
    return {"sha256": sha256(text.encode()), "extraction_sha256": sha256(text.encode()), "size": len(text)}


def _diverging_run(folder):
    time = np.arange(2000.0)
    velocity = np.where(time < 1900, noisy() * np.exp(np.maximum(0, time - 1500) / 8), np.nan)
    write_csv(folder / "probe.csv", time=time, velocity=velocity)
    return folder


def _swept_runs(folder):
    for seed, temperature in enumerate((280, 300, 320, 340)):
        write_csv(
            folder / f"T={temperature}" / "out.csv", time=np.arange(2000.0), pressure=noisy(seed, mean=temperature / 60)
        )
    _diverging_run(folder / "T=360").joinpath("probe.csv").rename(folder / "T=360" / "out.csv")
    return folder


def _investigated(make_run, *plugins, **policy):
    async def investigate(folder):
        async with open_lab(*plugins, PF_ISAES_HOME=folder / "home") as lab:
            return await lab.report(await lab.investigate(make_run(folder / "run"), **policy))

    # A thread of its own, so that an asynchronous test can ask too.
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as thread:
        return Report.model_validate(thread.submit(asyncio.run, investigate(Path(folder))).result())


if __name__ == "__main__":
    for name in sys.argv[2:] or REPORTS:
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        for file, content in render(REPORTS[name](), [each for each in FORMATS if each != "zip"]).items():
            (folder / file).write_bytes(content)
