"""Deals the report onto slides: the finding in the headline, its qualifications below, its evidence in the notes."""

import io
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from typing import Any

from pptx.util import Pt

from isaes.document.manuscript import argument, record, revision
from isaes.document.manuscript.blocks import (
    Block,
    Paragraph,
    Picture,
    Run,
    Section,
    Table,
    plain,
    say,
    shorten,
    tag,
    text,
)
from isaes.document.outline import LEAD_INS, SEVERITY, Outline, Plate, outline
from isaes.document.slides import setting, theme
from isaes.document.slides.charts import add_chart
from isaes.sdk.claim import Claim
from isaes.sdk.figure import Figure
from isaes.sdk.report import Report

NO_DATE = datetime(1980, 1, 1)
TITLE_SCALES = (1, 0.85, 0.7)
SMALLEST = 14


def render_slides(report: Report) -> bytes:
    """The same report always gives the same bytes."""
    contents = outline(report)
    deck = Deck(contents)
    deck.cover()
    deck.section(argument.job("Result of this job", contents.job_findings))
    leading, further = argument.findings(contents)
    findings = [*leading.blocks, *argument.endings(contents)]
    deck.section(Section("Verdict and findings", findings, f"{contents.verdict[0]}. {argument.meaning(contents)}"))
    deck.section(argument.runs(report))
    deck.section(argument.results(contents))
    deck.claims_and_figures()
    for analysis in (each.analysis for each in contents.evidence.shown):
        deck.section(Section(analysis.title, [*record.products(analysis, report), *record.cautions(analysis)]))
    for section in (
        *revision.sections(report),
        further,
        argument.contradictions(contents),
        argument.unfinished(contents),
        Section("Methods, and everything tried", [*argument.methods(contents).blocks, *argument.tried(report).blocks]),
        argument.limitations(report),
        record.references(contents),
        record.followups(report),
        record.decisions(report),
        argument.job("Outcomes and brief", contents.job),
        record.provenance(report),
    ):
        deck.section(section)
    return deck.save()


class Deck:
    def __init__(self, contents: Outline) -> None:
        self._contents, self._report = contents, contents.report
        self._presentation = theme.blank_deck()
        self._layouts = {layout.name: layout for layout in self._presentation.slide_layouts}
        self._evidence = {
            each.analysis.id: "\n".join(map(_line, record.evidence(each, self._report)))
            for each in contents.evidence.shown
        }
        quotes = [
            each for each in record.references(contents).blocks if isinstance(each, Paragraph) and each.role == "quote"
        ]
        self._evidence |= {each.anchor: _line(each) for each in quotes if each.anchor}
        partial = [] if self._report.status == "completed" else ["partial report"]
        facts = [
            shorten(self._report.run_name, 50),
            contents.verdict[0],
            *partial,
            f"ISAES {self._report.isaes_version}",
        ]
        self._footer = plain(text(" · ".join(facts)))

    def cover(self) -> None:
        """The question, its answer and the verdict."""
        report, (title, subtitle), (name, status, _) = self._report, theme.COVER, self._contents.verdict
        answer = [replace(each, role="body") if each.role == "lead" else each for each in argument.answer(report)]
        paragraphs = [
            say(Run(report.question, "quiet")),
            *answer,
            say(tag(status, f"{name}. "), argument.meaning(self._contents)),
        ]
        if not _fitted(report.title, title):
            paragraphs.insert(0, say(Run(report.title, "strong")))
        size, (first, *rest) = _set(paragraphs, subtitle)
        slide = self._slide("Cover", report.title.replace(" ± ", "\xa0±\xa0"), _runs_of(paragraphs))
        setting.write(slide.placeholders[1], first, size)
        self.section(Section("Answer (continued)", [each for page in rest for each in page]))

    def claims_and_figures(self) -> None:
        """A claim shares a slide with its figure where there is room. The other figures follow."""
        plates = list(self._contents.plates)
        for claim in self._report.claims:
            headline, paragraphs = self._claim(claim)
            plate = next((each for name in claim.analyses for each in plates if each.analysis.id == name), None)
            if plate:
                picture = argument.picture(plate, self._report)
                warnings = [each for each in plate.analysis.findings if each.status == "warn"]
                aside = [*paragraphs, *(line for each in warnings for line in argument.finding(each, self._report))]
                aside.append(say(picture.caption, role="note"))
                if len(_set(aside, theme.ASIDE)[1]) == 1:
                    self._picture(picture, headline, aside)
                    plates.remove(plate)
                    continue
            self.section(Section(f"Claim {claim.id}", paragraphs, headline))
        for plate in plates:
            self._plate(plate)

    def _claim(self, claim: Claim) -> tuple[str, list[Paragraph]]:
        """Its headline, and what stands below."""
        statement, *qualifications, grounds = argument.claim(claim, self._report)
        below = [*(replace(each, role="body") for each in qualifications), replace(grounds, role="note")]
        if _fitted(plain(statement.runs), theme.TITLE):
            return plain(statement.runs), [say(statement.label), *below]
        return f"{LEAD_INS[claim.assessment] or 'Supported:'} claim {claim.id}", [statement, *below]

    def _plate(self, plate: Plate) -> None:
        found = sorted(plate.analysis.findings, key=lambda finding: SEVERITY.index(finding.status))
        found = [each for each in self._contents.findings if each.analysis == plate.analysis.id] or found
        stated = found and plate.figure == plate.analysis.figures[0] and _fitted(found[0].summary, theme.TITLE)
        aside = [paragraph for each in found[:3] for paragraph in argument.finding(each, self._report)]
        if stated:
            aside[0] = replace(aside[0], runs=aside[0].runs[1:])
        picture = argument.picture(plate, self._report)
        self._picture(picture, found[0].summary if stated else picture.title, [say(picture.caption), *aside])

    def section(self, section: Section) -> None:
        """As many slides as it takes. The notes that directly follow a table stand at its foot."""
        headline = section.headline if section.headline and _fitted(section.headline, theme.TITLE) else section.title
        blocks = list(section.blocks)
        if section.headline and headline != section.headline:
            blocks.insert(0, say(section.headline))
        stretches = [
            list(group) for _, group in groupby(blocks, key=lambda each: isinstance(each, Paragraph) or id(each))
        ]
        for position, stretch in enumerate(stretches):
            if stretch and isinstance(stretch[0], Table):
                following = stretches[position + 1] if position + 1 < len(stretches) else []
                self._table(stretch[0], headline, section.title, _take_footnote(following))
            elif stretch and isinstance(stretch[0], Picture):
                self._picture(stretch[0], stretch[0].title, [say(stretch[0].caption)])
            elif paragraphs := [each for each in stretch if isinstance(each, Paragraph)]:
                size, pages = _set(paragraphs, theme.BODY)
                for page in pages:
                    setting.write(self._slide("Text", headline, _runs_of(page)).placeholders[1], page, size)
                    headline = f"{section.title} (continued)"

    def save(self) -> bytes:
        properties = self._presentation.core_properties
        properties.title, properties.comments = plain(text(self._report.title))[:255], ""
        properties.author = properties.last_modified_by = "ISAES"
        properties.created = properties.modified = NO_DATE
        dated, undated = io.BytesIO(), io.BytesIO()
        self._presentation.save(dated)
        with zipfile.ZipFile(dated) as source, zipfile.ZipFile(undated, "w") as package:
            for name in source.namelist():
                member = zipfile.ZipInfo(name)
                member.create_system = 0  # Otherwise that of this machine.
                package.writestr(member, source.read(name), zipfile.ZIP_DEFLATED)
        return undated.getvalue()

    def _table(self, table: Table, headline: str, title: str, footnote: Sequence[Paragraph]) -> None:
        for widths, rows in setting.paginate_table(table):
            slide = self._slide(
                "Table", table.title or headline, (run for _, cells in rows for cell in cells for run in cell)
            )
            setting.write_table(slide.placeholders[1], widths, rows, table.numeric)
            if footnote:
                note, box = slide.placeholders[2], theme.FOOTNOTE.box
                top = theme.TABLE.box.top + sum(height for height, _ in rows) + 4
                note.left, note.top, note.width, note.height = map(Pt, box._replace(top=top))
                setting.write(note, footnote, theme.FOOTNOTE.size)
            else:
                slide.shapes._spTree.remove(slide.placeholders[2].element)
            headline = f"{title} (continued)"

    def _picture(self, picture: Picture, headline: str, aside: Sequence[Paragraph]) -> None:
        size, (first, *rest) = _set(aside, theme.ASIDE)
        content = picture.content
        if isinstance(content, Figure) and not content.heat_map:
            slide = self._slide("Chart", headline, _runs_of(aside))
            shape = add_chart(slide.placeholders[1], content)
        else:
            from isaes.document.drawing import draw

            slide = self._slide("Picture", headline, _runs_of(aside))
            shape = slide.placeholders[1].insert_picture(
                io.BytesIO(content if isinstance(content, bytes) else draw(content).png)
            )
            _show_whole(shape)
        shape.element.xpath(".//p:cNvPr")[0].set("descr", plain(picture.caption))
        setting.write(slide.placeholders[2], first, size)
        self.section(Section(f"{picture.title} (continued)", [each for page in rest for each in page]))

    def _slide(self, layout: str, headline: str, runs: Iterable[Run]) -> Any:
        """A slide whose notes hold the evidence for everything that `runs` refer to."""
        slide = self._presentation.slides.add_slide(self._layouts[layout])
        place, headline = theme.LAYOUTS[layout][0], plain(text(headline))
        while not (size := _fitted(headline, place)):
            headline = shorten(headline, min(400, len(headline) * 4 // 5))
        setting.write(slide.shapes.title, [say(Run(headline, "strong"))], size)
        slide.shapes._spTree.extend(theme.furniture(self._footer, len(self._presentation.slides)))
        targets = dict.fromkeys(run.target for run in runs if run.target)
        if notes := [self._evidence[target] for target in targets if target in self._evidence]:
            slide.notes_slide.notes_text_frame.text = "\n\n".join(notes)
        return slide


def _set(paragraphs: Sequence[Paragraph], place: theme.Place) -> tuple[float, list[list[Paragraph]]]:
    """The largest type at which they fit one slide, or else the smallest, with the slides that it takes."""
    for size in (place.size, place.size - 2, max(SMALLEST, place.size - 4), SMALLEST):
        pages = setting.paginate(paragraphs, place._replace(size=size))
        if len(pages) == 1:
            break
    return size, pages


def _fitted(headline: str, place: theme.Place) -> float | None:
    """The largest size at which a headline fits, if there is one."""
    sizes = (round(place.size * scale) for scale in TITLE_SCALES)
    return next((size for size in sizes if setting.fits(headline, place._replace(size=size))), None)


def _take_footnote(following: list[Block]) -> list[Paragraph]:
    notes = [each for each in following if isinstance(each, Paragraph) and each.role == "note"]
    joined = [say(*(text(each.runs, " ") for each in notes), role="note")]
    if not notes or notes != following or len(setting.paginate(joined, theme.FOOTNOTE)) > 1:
        return []
    following.clear()
    return joined


def _show_whole(picture: Any) -> None:
    """A placeholder crops a picture to fill itself, which would cut off an axis."""
    width, height = picture.image.size
    scale = min(theme.VISUAL.width / width, theme.VISUAL.height / height)
    picture.crop_left = picture.crop_right = picture.crop_top = picture.crop_bottom = 0
    picture.left, picture.top = Pt(theme.VISUAL.left), Pt(theme.VISUAL.top)
    picture.width, picture.height = Pt(width * scale), Pt(height * scale)


def _runs_of(paragraphs: Sequence[Paragraph]) -> list[Run]:
    return [run for paragraph in paragraphs for run in paragraph.runs]


def _line(paragraph: Paragraph) -> str:
    return f"{plain(paragraph.label)} {plain(paragraph.runs)}".strip()
