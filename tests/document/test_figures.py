import csv
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError

from isaes.document.drawing import Drawing, draw
from isaes.document.outline import outline
from isaes.document.page import render_page
from isaes.sdk.figure import Axis, Figure, HeatMap, Series
from tests.support import reports
from tests.support.lab import CLAIM, FINISH, PLAN, ScriptedModel, open_lab
from tests.support.runs import drifting_run

AXES = {"title": "Figure", "x": Axis(label="x"), "y": Axis(label="y")}


def rows_of(figure):
    return list(csv.reader(io.StringIO(draw(figure).csv.decode("utf-8-sig"))))


@pytest.mark.parametrize("figure", reports.every_figure(), ids=lambda figure: figure.title)
def test_every_kind_keeps_its_labels_and_gives_the_same_bytes_again(figure):
    drawn, again = draw(figure), Drawing(figure)
    text = "".join(ElementTree.fromstring(drawn.svg).itertext())
    assert f"{figure.x.label} ({figure.x.unit})" in text
    assert figure.y.label in text
    assert draw(figure.model_copy()) is drawn
    assert (drawn.svg, drawn.png, drawn.csv) == (again.svg, again.png, again.csv)


def test_cjk_labels_are_drawn_as_glyphs_and_not_as_like_boxes():
    first, second = (draw(Figure(**AXES | {"x": Axis(label=label)})).png for label in ("温度", "圧力"))
    assert first != second


def test_the_table_is_exact_and_unthinned_and_holds_no_formula():
    y = np.random.default_rng(0).normal(size=5000).tolist()
    rows = rows_of(Figure(**AXES, series=[Series(label="=1+1", x=range(5000), y=y)]))[1:]
    assert [float(row[3]) for row in rows] == y
    assert rows[0][0] == "'=1+1"
    bins = rows_of(Figure(**AXES, series=[Series(label="n", style="histogram", x=[0, 1, 3], y=[4, 5])]))
    assert bins[2] == ["n", "histogram", "1.0", "5.0", "", "3.0"]


def test_a_large_heat_map_keeps_its_one_hot_cell():
    cells = np.zeros((400, 500))
    cells[201, 333] = 1
    heat_map = HeatMap(value=Axis(label="z"), x=range(500), y=range(400), rows=cells.tolist())
    pixels = np.array(Image.open(io.BytesIO(draw(Figure(**AXES, heat_map=heat_map)).png)))
    assert (abs(pixels[:, :800].astype(int) - (253, 231, 37)) <= 1).all(axis=-1).any()


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("value", [None, 0.0, 1.0, -1e308])
def test_any_heat_map_can_be_drawn(value, log):
    heat_map = HeatMap(value=Axis(label="ρ", log=log), x=[1], y=[1, 2], rows=[[value], [value]])
    assert "ρ" in draw(Figure(**AXES, heat_map=heat_map)).svg


def test_a_ragged_grid_and_missing_edges_are_refused():
    with pytest.raises(ValidationError, match="2 values each"):
        HeatMap(value=Axis(label="z"), x=[0, 1], y=[0], rows=[[1]])
    with pytest.raises(ValidationError, match="edges"):
        Series(label="n", style="histogram", x=[0, 1], y=[1, 2])


@pytest.mark.anyio
async def test_a_selection_leads_but_cannot_drop_the_failure(tmp_path):
    describe = ("science_analyze", {"method": "describe", "dataset": "energy.csv", "parameters": {"column": "E"}})

    async def conclude(conversation):
        claim = ("investigate_assess", CLAIM[1] | {"analyses": ["A2"]})
        options = [{"title": "Drift", "figures": [name]} for name in ("A1", "A99", model.results[-1]["id"])]
        return [claim, *(("science_present", each) for each in options)]

    model = ScriptedModel([[PLAN, describe], conclude, [FINISH]])
    async with open_lab(model) as lab:
        done = await lab.investigate(drifting_run(tmp_path / "run"), share_with_provider=True)
        report = reports.Report.model_validate(await lab.report(done))
    assert ["error" in each for each in model.results[-3:]] == [True, True, False]
    contents = outline(report)
    assert [plate.analysis.method for plate in contents.plates] == ["describe", "conserved"]
    assert contents.contradictions == outline(report.model_copy(update={"figures": ()})).contradictions


def test_a_second_figure_stands_beside_its_first():
    report = reports.crowded()
    first, *others = [each for each in report.analyses if each.figures]
    paired = first.model_copy(update={"figures": (*first.figures, Figure(**AXES))})
    plates = outline(report.model_copy(update={"analyses": (paired, *others[:2])})).plates
    assert [plate.figure for plate in plates[:2]] == list(paired.figures)


@pytest.mark.parametrize("name", reports.REPORTS)
def test_every_link_resolves_and_sections_keep_their_order(name):
    html = render_page(reports.REPORTS[name]())
    ids = re.findall(r' id="([^"]+)"', html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'href="#([^"]+)"', html)) <= set(ids)
    order = ["claims", "map", "evidence", "contradictions", "methods", "limitations", "references", "provenance"]
    assert [each for each in ids if each in order] == [each for each in order if each in ids]
    assert "<script" not in html


def test_what_speaks_against_a_report_is_gathered_and_never_reads_as_a_finding():
    report = reports.crowded()
    assert {"challenges", "mixed", "fail", "retracted"} <= {each.kind for each in outline(report).contradictions.shown}
    assert 'Contradicted:</b> <span class="doubted">“E in energy.csv is conserved.”' in render_page(report)


def test_titles_and_findings_say_what_was_found_and_where():
    assert reports.failed().title == "Velocity in probe.csv diverges"
    assert reports.partial().status == "budget_exhausted"
    assert reports.sweep().findings[0].summary.startswith("Run T=360: velocity")
