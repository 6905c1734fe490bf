"""The report typeset as a short paper. Its words reach typst as JSON data, never as markup."""

import base64
import json
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, assert_never

import typst

from isaes.document.manuscript import argument, record, revision
from isaes.document.manuscript.blocks import Block, Paragraph, Picture, Section, Table, Text, more, plain, text
from isaes.document.manuscript.metrics import MATPLOTLIB_FONTS, column_widths
from isaes.document.outline import Outline, outline
from isaes.sdk.report import Report

TEMPLATE = Path(__file__).parent / "templates" / "report.typ"
MEASURE_EMS = 52
"""The width of the text, in ems of a table's type."""

_WESTERN = r"\x00-\u06ff\u1d00-\u2bff\ufb00-\ufb06\ufe00-\ufe0f\ufeff\ufffd\U0001d400-\U0001d7ff"
_CJK = r"\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef"


def render_pdf(report: Report) -> bytes:
    """The same report gives the same bytes, on any machine unless it has a script that only system fonts cover."""
    contents = outline(report)
    opening = [*argument.answer(report), *argument.verdict(contents)]
    sections = [section for section in _sections(contents) if section.blocks]
    anchors = {block.anchor for each in sections for block in each.blocks if isinstance(block, Paragraph)}
    paper = {
        "title": plain(text(report.title)),
        "question": plain(text(report.question)),
        "byline": plain(text(f"ISAES {report.isaes_version} · {report.run_name}")),
        "tone": contents.verdict[1],
        "opening": [_block(block, anchors) for block in opening],
        "sections": [
            {"title": each.title, "blocks": [_block(block, anchors) for block in each.blocks]} for each in sections
        ],
    }
    data = json.dumps(paper, ensure_ascii=False)
    fonts = _fonts(cjk=bool(re.search(f"[{_CJK}]", data)), system=bool(re.search(f"[^{_WESTERN}{_CJK}]", data)))
    compiler = typst.Compiler(TEMPLATE, root=TEMPLATE.parent, font_paths=fonts, sys_inputs={"paper": data})
    document = compiler.compile(format="pdf", timestamp=0)
    assert isinstance(document, bytes)
    return document


def _sections(contents: Outline) -> Iterator[Section]:
    report = contents.report
    pictures = [argument.picture(plate, report) for plate in contents.plates]
    yield argument.job("Result of this job", contents.job_findings)
    yield from revision.sections(report)
    yield argument.runs(report)
    leading, further = argument.findings(contents)
    yield leading
    yield Section("Results", [*argument.results(contents).blocks, *pictures[:1]])
    yield Section("Claims", [block for claim in report.claims for block in argument.claim(claim, report)])
    yield further
    evidence: list[Block] = [*pictures[1:]]
    for each in contents.evidence.shown:
        evidence += [
            *record.evidence(each, report),
            *record.products(each.analysis, report),
            *record.code(each.analysis),
        ]
    yield Section("Evidence", evidence + more(contents.evidence.more, "analyses"))
    yield argument.contradictions(contents)
    yield argument.unfinished(contents)
    yield argument.tried(report)
    yield argument.methods(contents)
    yield argument.limitations(report)
    yield record.references(contents)
    yield record.followups(report)
    yield record.decisions(report)
    yield argument.job("Outcomes and brief", contents.job)
    yield record.provenance(report)


def _block(block: Block, anchors: set[str | None]) -> dict[str, Any]:
    def runs(words: Text) -> list[tuple[str, str, str | None, str | None]]:
        return [(run.text, run.style, run.target if run.target in anchors else None, run.url) for run in words]

    match block:
        case Paragraph():
            return {"kind": block.role, "runs": runs(block.runs), "label": runs(block.label), "anchor": block.anchor}
        case Table():
            return {
                "kind": "table",
                "title": plain(text(block.title)),
                "head": [plain(text(name)) for name in block.head],
                "cells": [runs(cell) for row in block.rows for cell in row],
                "widths": column_widths(block, MEASURE_EMS),
                "numeric": list(block.numeric),
            }
        case Picture():
            return {
                "kind": "picture",
                "svg": _svg(block),
                "title": plain(text(block.title)),
                "runs": runs(block.caption),
            }
        case _:
            assert_never(block)


def _svg(picture: Picture) -> str:
    if isinstance(picture.content, bytes):
        # JSON cannot carry bytes, so a program's image travels inside an SVG.
        encoded = base64.b64encode(picture.content).decode()
        image = f'<image width="660" height="400" href="data:image/png;base64,{encoded}"/>'
        return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 400">{image}</svg>'
    from isaes.document.drawing import draw

    # The labels were placed for this font.
    return re.sub(r'font-family="[^"<>]*"(?=[^<>]*>)', 'font-family="DejaVu Sans"', draw(picture.content).svg)


@cache
def _fonts(cjk: bool, system: bool) -> typst.Fonts:
    """typst carries the text and code faces. A scan of the system is slow and differs between machines."""
    folders = [MATPLOTLIB_FONTS / "ttf", *([Path(str(files("noto_cjk_sans_jp_regular")))] if cjk else [])]
    return typst.Fonts(include_system_fonts=system, font_paths=folders)
