"""Which members a report's bundle has. Packing writes these, and verifying expects exactly these."""

import platform
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_json

from isaes.document.bundle.references import bibtex, csl_json
from isaes.sdk.bundle import Logbook, RunRecord
from isaes.sdk.figure import Figure
from isaes.sdk.record import Record, sha256
from isaes.sdk.report import Report
from isaes.sdk.source import Source

CRATE = "ro-crate-metadata.json"
JOURNAL = "journal.jsonl"
ORIGIN = "origin.json"
RENDERERS = ("jinja2", "matplotlib", "numpy", "pillow", "python-pptx", "typst")


class Origin(Record):
    """When the evidence dates from, and what rendered it."""

    date: str
    renderer: dict[str, str]


class Kept(NamedTuple):
    """A file that the records know by its hash."""

    sha256: str
    size: int | None = None
    """Given for one that may be too large to carry."""


@dataclass(frozen=True)
class Contents:
    report: Report
    runs: Mapping[str, RunRecord]
    logbook: Logbook

    def records(self) -> dict[str, bytes]:
        files = {run_name(label): run.canonical() for label, run in self.runs.items()}
        if self.logbook.entries:
            files[JOURNAL] = b"".join(to_json(entry) + b"\n" for entry in self.logbook.entries)
        if sources := self.report.sources:
            files |= {"sources/references.bib": bibtex(sources), "sources/references.csl.json": csl_json(sources)}
        for analysis in self.report.analyses:
            if analysis.program:
                files[f"code/{analysis.id}.py"] = analysis.program.source.encode()
                files[f"receipts/{analysis.id}.json"] = analysis.program.receipt.canonical()
        return files

    def figures(self) -> dict[str, bytes]:
        def files_of(stem: str, figure: Figure) -> dict[str, bytes]:
            # A report without figures is spared matplotlib's import.
            from isaes.document.drawing import draw

            drawn = draw(figure)
            return {f"{stem}.svg": drawn.svg.encode(), f"{stem}.png": drawn.png, f"{stem}.csv": drawn.csv}

        # One figure is compressed while the next is drawn.
        with ThreadPoolExecutor(2) as pool:
            made = [pool.submit(files_of, stem, figure) for stem, figure in self._figures()]
        return {name: content for each in made for name, content in each.result().items()}

    def figure_names(self) -> list[str]:
        return [f"{stem}.{kind}" for stem, _ in self._figures() for kind in ("svg", "png", "csv")]

    def _figures(self) -> Iterator[tuple[str, Figure]]:
        for analysis in self.report.analyses:
            yield from ((f"figures/{analysis.id}-{number}", each) for number, each in enumerate(analysis.figures, 1))

    def kept(self) -> dict[str, Kept]:
        return dict([*self._of_runs(), *self._of_programs(), *self._of_sources()])

    def _of_runs(self) -> Iterator[tuple[str, Kept]]:
        for label, run in self.runs.items():
            read = {each.file: each for each in run.examination.files} if run.examination else {}
            for name, file in read.items():
                yield f"inputs/{label}/{_portable(name)}", Kept(file.sha256, file.size)
            # Whatever else lay in an imported folder may be private, and played no part.
            if run.receipt:
                others = read.keys() | {each.file for each in run.receipt.outputs}
                for file in (each for each in run.manifest.files if each.file not in others):
                    yield f"code/{label}/{_portable(file.file)}", Kept(file.sha256, file.size)

    def _of_programs(self) -> Iterator[tuple[str, Kept]]:
        for analysis in self.report.analyses:
            if program := analysis.program:
                if program.receipt.output_sha256:
                    yield f"receipts/{analysis.id}-output.json", Kept(program.receipt.output_sha256)
                for number, drawn in enumerate(program.compositions, 1):
                    yield f"figures/{analysis.id}-program-{number}.svg", Kept(drawn.svg_sha256)
                    yield f"figures/{analysis.id}-program-{number}.png", Kept(drawn.png_sha256)

    def _of_sources(self) -> Iterator[tuple[str, Kept]]:
        for source in self.report.sources:
            # A material that nobody opened, such as a holdout, is no evidence.
            if source.extraction_sha256:
                name = _portable(source.name.rpartition("/")[2]) if source.kind == "material" else "retrieved"
                yield f"sources/{source.id}/original/{name}", Kept(source.sha256, source.size)
                yield text_name(source), Kept(source.extraction_sha256)
        for citation in self.report.citations:
            if citation.figure:
                yield f"sources/{citation.source}/{citation.id}.png", Kept(citation.figure.image_sha256)


def run_name(label: str) -> str:
    return f"receipts/{label}.json"


def text_name(source: Source) -> str:
    return f"sources/{source.id}/extraction.json"


@cache
def renderer() -> dict[str, str]:
    """Where two installations agree on this, they render a report to the same bytes."""
    package = Path(__file__).parents[2]
    paths = sorted(path for folder in ("document", "sdk") for path in (package / folder).rglob("*.*"))
    code = b"".join(path.read_bytes() for path in paths if path.is_file() and path.suffix != ".pyc")
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return {"isaes": version("isaes"), "code": sha256(code), "system": system} | {n: version(n) for n in RENDERERS}


def _portable(name: str) -> str:
    return re.sub(r"[%\\:\x00-\x1f]", lambda match: f"%{ord(match[0]):02X}", name)
