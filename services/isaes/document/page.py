"""The report as one self-contained HTML page, which runs no script and loads nothing."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from isaes.document.bibliography import IDENTITY, conflicts, entry
from isaes.document.manuscript import revision
from isaes.document.outline import LEAD_INS, VERDICTS, outline, some, spans
from isaes.document.standing import MEANINGS
from isaes.sdk.figure import Figure
from isaes.sdk.numbers import format_measurement, format_number
from isaes.sdk.report import Report

TEMPLATES = Path(__file__).parent / "templates"


def render_page(report: Report) -> str:
    contents = outline(report)
    style = (TEMPLATES / "report.css").read_text(encoding="utf-8")
    linked = {number.path for claim in report.claims for number in claim.numbers} | {n.path for n in report.numbers}
    return _template().render(
        outline=contents,
        report=report,
        revision=revision.sections(report),
        standings=MEANINGS,
        titles={analysis.id: analysis.title for analysis in report.analyses},
        anchors={evidence.analysis.id: evidence for evidence in contents.evidence.shown},
        claims={claim.id: claim for claim in report.claims},
        citations={citation.id: citation for citation in report.citations},
        sources={source.id: source for source in report.sources},
        described={dataset.name: dataset.description for dataset in report.datasets},
        parameters=some(sorted(report.parameters, key=lambda parameter: parameter.name not in linked)),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(some=some, spans=spans, svg=_svg, verdicts=VERDICTS, measurement=format_measurement)
    environment.globals.update(conflicts=conflicts, entry=entry, identity=IDENTITY, lead_ins=LEAD_INS)
    environment.filters.update(number=_number, words=lambda name: name.replace("_", " "))
    return environment.get_template("report.html")


def _svg(figure: Figure) -> Markup:
    # A report without figures is spared matplotlib's import.
    from isaes.document.drawing import draw

    return Markup(draw(figure).svg)


def _number(value: object) -> object:
    """Inputs and counts are shown in full."""
    if isinstance(value, float):
        return format_number(value, 15)
    return f"{value:,}" if type(value) is int else value
