"""Excel workbooks. Each sheet goes to the text table reader, so titles, units and blank rows mean the same."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import RunFile
from isaes.sdk.reading import Reading, Skipped
from isaes.sdk.rows import to_number
from isaes.sdk.text_table import read_text_table

MAX_WORKBOOK_BYTES = 2**29
MAX_CELLS = 2 * 10**7


def read(file: RunFile) -> Reading:
    content = file.content(MAX_WORKBOOK_BYTES)
    try:
        _check_size(zipfile.ZipFile(io.BytesIO(content)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        texts = {name: _as_text(book.get_sheet_by_name(name, load_merged_cells=False)) for name in book.sheet_names}
    except (zipfile.BadZipFile, CalamineError) as error:
        raise Unreadable(f"a damaged or password-protected workbook ({error})") from error
    reading = Reading()
    for sheet, text in texts.items():
        if text.strip():
            try:
                found = read_text_table(file.name, text.encode(), part=sheet)
            except Unreadable as error:
                reading.skipped.append(Skipped(file=f"{file.name}#{sheet}", reason=str(error)))
                continue
            reading.tables += found.tables
            reading.messages += found.messages
    if not (reading.tables or reading.skipped):
        raise Unreadable("every sheet is empty")
    return reading


def _check_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
        raise Unreadable(f"it decompresses to more than the limit of {MAX_WORKBOOK_BYTES // 2**20} MiB")
    for member in archive.infolist():
        # A sheet is loaded as a full rectangle, however few of its cells are filled.
        filled = re.findall(rb"""\br=["']([A-Z]{1,3})(\d+)["'][^>]*(?<!/)>""", archive.read(member))
        letters = max({column for column, _ in filled}, key=lambda each: (len(each), each), default=b"")
        width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
        if width * max((int(row) for _, row in filled), default=0) > MAX_CELLS:
            raise Unreadable(f"a sheet spans more than the limit of {MAX_CELLS:,} cells")


def _as_text(sheet: Any) -> str:
    """Lines keep the numbers of the sheet's rows."""
    text = io.StringIO()
    text.write("\n" * (sheet.start or (0, 0))[0])
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(_unpadded(sheet.to_python()))
    return text.getvalue()


def _unpadded(rows: list[list[Any]]) -> Iterator[list[str]]:
    """A sheet pads all its tables to the widest, so rows are cut back to the width of the headings above them."""
    width, after_blank = 0, True
    for row in rows:
        cells = [" ".join(str(cell).split()) for cell in row]
        used = max((at + 1 for at, cell in enumerate(cells) if cell), default=0)
        heading = used > 1 and after_blank and all(to_number(cell) is None for cell in cells if cell)
        width = used if heading else max(width, used)
        after_blank = used < 2
        yield cells[:width] if used else []
