"""reading the PDFs in the folder ISAES_BENCHMARK_PDFS through a ready sandbox, beside pypdf and bare pypdfium2"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import peers
from benchmarks.measure import print_table
from isaes.cli.wiring import OWNER, embedded
from isaes.runtime.service import Runtime
from isaes.runtime.settings import Settings
from isaes.sdk.extraction import FIRST_IMAGES, Extraction
from isaes_protos.executor.v1.executor_pb2 import ExtractRequest, PrepareWorkersRequest

REPEATS = 3
IDLE_SECONDS = 0.6
"""Stands for the download, during which a worker starts."""
# Each peer is timed after its imports, on the pages that ISAES read.
PEER = """
import io, sys, time, {}
pages, started = range(int(sys.argv[2])), time.perf_counter()
{}
print(time.perf_counter() - started)"""
PYPDF = "d = pypdf.PdfReader(sys.argv[1])\nfor n in pages: d.pages[n].extract_text()"
PDFIUM = "d = pypdfium2.PdfDocument(sys.argv[1])\nfor n in pages: d[n].get_textpage().get_text_range()"
PICTURES = """
for n in range(min(4, len(d))):
    d[n].render(scale=1400 / max(d[n].get_size())).to_pil().save(io.BytesIO(), "PNG", compress_level=1)"""
HEADINGS = ("PDF", "pages", "ISAES, text", "pypdfium2", "pypdf", "ISAES, 4 images too", "pypdfium2", "ISAES, repeat")


@dataclass
class Extractor:
    runtime: Runtime

    async def extract(self, file: Path, pages: Sequence[int], idle_seconds: float = 0) -> tuple[Extraction, float]:
        """The time runs from retained bytes to a stored extraction."""
        blobs, executor = self.runtime.blobs, self.runtime.peers.executor
        [digest] = await blobs.put(OWNER.project, [await asyncio.to_thread(file.read_bytes)])
        await executor.prepare_workers(PrepareWorkersRequest(for_extraction=True), OWNER)
        await asyncio.sleep(idle_seconds)
        started = time.perf_counter()
        done = await executor.extract(ExtractRequest(content_sha256=digest, name=file.name, image_pages=pages), OWNER)
        seconds = time.perf_counter() - started
        return await blobs.load(OWNER.project, done.extraction_sha256, Extraction), seconds


def main() -> None:
    if files := pdfs():
        rounds = [asyncio.run(_round(files)) for _ in range(REPEATS)]
        best = [[min(cell) for cell in zip(*rows, strict=True)] for rows in zip(*rounds, strict=True)]
        best.append([sum(column) for column in zip(*best, strict=True)])
        names = [*(file.name for file in files), "all"]
        rows = zip(names, best, strict=True)
        print_table(HEADINGS, ((name, row[0], *(f"{each * 1000:,.0f} ms" for each in row[1:])) for name, row in rows))


def pdfs() -> list[Path]:
    if folder := os.environ.get("ISAES_BENCHMARK_PDFS"):
        return sorted(Path(folder).glob("*.pdf"))
    print("Left out: set ISAES_BENCHMARK_PDFS to a folder of PDFs.")
    return []


@asynccontextmanager
async def open_extractor() -> AsyncIterator[Extractor]:
    with tempfile.TemporaryDirectory() as home:
        async with embedded(Settings(home=Path(home))) as services:
            yield Extractor(services.runtime)


async def _round(files: list[Path]) -> list[list[float]]:
    rows = []
    async with open_extractor() as extractor:
        for file in files:
            extraction, text = await extractor.extract(file, (), IDLE_SECONDS)
            _, pictured = await extractor.extract(file, FIRST_IMAGES, IDLE_SECONDS)
            _, repeat = await extractor.extract(file, FIRST_IMAGES, IDLE_SECONDS)
            pages = extraction.blocks[-1].page or 0
            bare = _peer(Path(sys.executable), "pypdfium2", PDFIUM, file, pages)
            pypdf = _peer(peers.python("pypdf"), "pypdf", PYPDF, file, pages)
            both = _peer(Path(sys.executable), "pypdfium2, PIL.PngImagePlugin", PDFIUM + PICTURES, file, pages)
            rows.append([pages, text, bare, pypdf, pictured, both, repeat])
    return rows


def _peer(python: Path, imports: str, work: str, file: Path, pages: int) -> float:
    command = [str(python), "-c", PEER.format(imports, work), str(file), str(pages)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)
