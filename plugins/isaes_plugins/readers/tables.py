"""Delimited and whitespace tables: the reader of last resort for text."""

import re

import numpy as np

from isaes.sdk.dataset import Table
from isaes.sdk.errors import Unreadable
from isaes.sdk.expectation import Expectation
from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Reading
from isaes.sdk.text_table import read_text_table

_OTHER_FORMATS = {".yaml", ".yml", ".xml", ".html", ".svg", ".pdf", ".eps", ".ps"}
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "sixth": 6, "eighth": 8}
_CLAIM = re.compile(
    r"\b(?:expected|formal|theoretical|nominal|design|claimed)[ _](?:convergence[ _])?order"
    r"(?: of (?:accuracy|convergence))?\s*(?:is|of|[:=])?\s*(?:p\s*=\s*)?(\d+(?:\.\d+)?)"
    r"|(?<!observed )(?<!measured )\border of (?:accuracy|convergence)\s*(?:is|[:=])?\s*(\d+(?:\.\d+)?)"
    rf"|\b({'|'.join(_ORDINALS)}|\d(?=st|nd|rd|th))(?:st|nd|rd|th)?[- ]order\b"
    r"(?! (?:ode|pde|reaction|kinetics|system|equation|differential|phase|transition|moment|derivative|filter))",
    re.IGNORECASE,
)
_STEP = re.compile(r"(?i)h|d[txyz]|delta_?[txyz]|Δ[txyz]|tau|(time|grid|mesh|cell|step)[_ ]?(step|size|spacing)")
_NOT_A_RESULT = re.compile(
    r"(?i)n[xyzt]?|n_?(steps?|cells?|points?|dofs?|elem\w*|evals?|fev|iter\w*)|steps|cells|points|dofs?|level|p|cfl"
    r"|iter\w*|.*(order|ratio|eoc|cpu|wall|elapsed|runtime|seconds).*|(.*_)?(rate|time)"
)


def _recognises(file: RunFile) -> bool:
    head = file.head()
    return file.plain_name.suffix not in _OTHER_FORMATS and (b"\0" not in head or _is_utf16(head))


def _is_utf16(head: bytes) -> bool:
    return head.startswith((b"\xff\xfe", b"\xfe\xff"))


def _read(file: RunFile, folder: Folder) -> Reading:
    if _is_utf16(file.head()):
        raise Unreadable("it is UTF-16 text; save it as UTF-8")
    reading = read_text_table(file.name, file.content())
    for at, table in enumerate(reading.tables):
        if not ((claim := _claimed_order(table)) and (step := _step_column(table))):
            continue
        order, words = claim
        reading.tables[at] = Table(table.dataset.model_copy(update={"layout": "refinement", "axis": step}), table.data)
        reading.expectations += [
            Expectation(
                kind="order",
                dataset=table.dataset.name,
                parameters={"column": column, "step_column": step, "expected": order},
                origin="read",
                basis=f'the header of {file.name} says "{words}"',
            )
            for column, values in table.data.items()
            if values.dtype.kind == "f"
            and not (_STEP.fullmatch(column) or _NOT_A_RESULT.fullmatch(column) or (values == values[0]).all())
        ]
    return reading


def _claimed_order(table: Table) -> tuple[float, str] | None:
    """The order that the header claims, and its words. Two different orders, as for space and time, claim neither."""
    comments = table.dataset.metadata.get("comments")
    matches = list(_CLAIM.finditer("\n".join(map(str, comments)))) if isinstance(comments, list) else []
    claims = {}
    for match in [match for match in matches if match[1]] or matches:
        word = (match[1] or match[2] or match[3]).lower()
        claims[float(_ORDINALS.get(word, word))] = match[0]
    return claims.popitem() if len(claims) == 1 else None


def _step_column(table: Table) -> str | None:
    """A step size that is refined from row to row, as opposed to the adaptive step of a single run."""
    for column, values in table.data.items():
        if _STEP.fullmatch(column) and values.dtype.kind == "f" and len(values) > 1 and (values > 0).all():
            ordered = np.sort(values)
            if (ordered[1:] > 1.05 * ordered[:-1]).all():
                return column
    return None


READER = Reader("tables", _recognises, _read, priority=-20)
