"""The rows of one thermo block."""

import re

import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.errors import Unreadable
from isaes.sdk.rows import Kind, RowFormat, read_rows, slices
from isaes_plugins.readers.lammps.log import REMARKABLE, Block, Log, Remark

_KEYWORDS = re.compile(rb"keywords: *\[(.*)\] *\ndata: *\n")
_FOREIGN_LINE = re.compile(rb"\n(?!-{4,} Step |\S+ *= +\S+ *(?:\n|\S+ *= ))[^\n]+")


def read_thermo(content: bytes, block: Block, log: Log) -> dict[str, Array]:
    """The block's columns. Notes its extent in `block`, and what LAMMPS said among the rows in `log`."""
    if block.header == ["---"]:
        data, strays = _read_yaml(content, block)
    elif block.header is None:
        data, strays = _read_multi(content, block)
    else:
        form = RowFormat(tuple("number" for _ in block.header))
        rows = read_rows(content, block.start, block.stop, form, block.first_line)
        data, strays = dict(zip(block.header, rows.columns, strict=True)), rows.strays
    log.remarks += [Remark(line, text.strip(), block) for line, text in strays if text.startswith(REMARKABLE)]
    for line, _ in strays:
        block.first_line += line == block.first_line
    block.rows = len(next(iter(data.values()), ()))
    if block.rows and "Step" in data and np.isfinite(data["Step"][[0, -1]]).all():
        block.step_range = float(data["Step"][0]), float(data["Step"][-1])
    return data


def _read_yaml(content: bytes, block: Block) -> tuple[dict[str, Array], list[tuple[int, str]]]:
    """Rows are `- [0, 1.44, ...]`, which without the punctuation are ordinary rows; a YAML parser is far slower."""
    keywords = _KEYWORDS.search(content, block.start, block.stop)
    if keywords is None:
        raise Unreadable("its YAML output names no keywords")
    names = re.findall(r"[^\s,'\"]+", keywords[1].decode(errors="replace"))
    line = block.first_line = block.first_line + content.count(b"\n", block.start, keywords.end())
    pieces: list[list[Array]] = [[np.empty(0)] * len(names)]
    strays: list[tuple[int, str]] = []
    for text in slices(content, keywords.end(), block.stop):
        plain = text.replace(b"- [", b"").translate(None, b",]")
        rows = read_rows(plain, 0, len(plain), RowFormat(tuple("number" for _ in names)), line)
        pieces.append(rows.columns)
        original = text.split(b"\n") if rows.strays else []
        strays += [(number, original[number - line].decode(errors="replace")) for number, _ in rows.strays]
        line += text.count(b"\n")
    return {name: np.concatenate([piece[index] for piece in pieces]) for index, name in enumerate(names)}, strays


def _read_multi(content: bytes, block: Block) -> tuple[dict[str, Array], list[tuple[int, str]]]:
    """Joins the lines of each record into a row, so that a record that was cut off is simply too short."""
    names: list[str] = []
    pieces: list[list[Array]] = []
    strays: list[tuple[int, str]] = []
    line = block.first_line
    for text in slices(content, block.start, block.stop, b"\n----"):
        at = 0
        for foreign in _FOREIGN_LINE.finditer(text):
            line += text.count(b"\n", at, foreign.start() + 1)
            at = foreign.start() + 1
            strays.append((line, foreign[0][1:].decode(errors="replace")))
        line += text.count(b"\n", at)
        records = _FOREIGN_LINE.sub(b"", text) if at else text
        records = records.replace(b"\n-", b"\r-").replace(b"\n", b" ").replace(b"\r", b"\n").replace(b"=", b" ") + b"\n"
        if not names:
            # ---- Step 0 ---- CPU 0.0 (sec) ---- TotEng -828.1 KinEng 39.6 ...
            words = records[: records.index(b"\n")].decode(errors="replace").split()
            values = {2, 5, *range(9, len(words), 2)}
            if len(words) < 10:
                break
            names = [words[position - 1] for position in sorted(values)]
            kinds: tuple[Kind, ...] = tuple("number" if each in values else "ignored" for each in range(len(words)))
        pieces.append(read_rows(records, 0, len(records), RowFormat(kinds), 1).columns)
    return {name: np.concatenate([piece[index] for piece in pieces]) for index, name in enumerate(names)}, strays
