"""The formats that a report can be written in. Each imports its libraries only when it is asked for."""

import json
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any

from isaes.sdk.errors import BadInput, IsaesError

if TYPE_CHECKING:
    from isaes.sdk.report import Report

    Pack = Callable[[Report, Mapping[str, bytes]], bytes]

LEADING_KEYS = (
    *("schema_version", "status", "question", "verdict", "datasets", "skipped", "findings", "estimates", "analyses"),
    *("claims", "sources", "citations", "decisions", "limitations", "usage"),
)
"""The public contract, in its order."""


FAILED = ".failed.txt"
"""Ends the name of the note that stands in for a file that could not be made."""


def render(report: "Report", formats: Sequence[str], pack: "Pack | None" = None) -> dict[str, bytes]:
    """Return each format's file by its name. The same report always gives the same bytes.

    A format that fails leaves a note in its place, and the others are still made. `zip` needs `pack` and `json`,
    and holds the other formats that were asked for.
    """
    known = FORMATS if pack else RENDERED
    if unknown := [name for name in formats if name not in known]:
        raise BadInput(f"There is no format {unknown[0]!r}; the formats are {', '.join(known)}.")
    names = [name for name in RENDERED if name in formats]
    files = {"report.json": _json(report)} if "json" in names else {}
    # The page goes first and alone, since it draws the figures. Typst then works beside Python, on another core.
    if "html" in names:
        files |= _attempt("html", partial(render_one, report, "html"))
    with ThreadPoolExecutor() as pool:
        later = [pool.submit(_attempt, name, partial(render_one, report, name)) for name in names if name in _PRINTED]
        for each in later:
            files |= each.result()
    if pack and "zip" in formats:
        files |= _attempt("zip", partial(pack, report, dict(files)))
    return files


def render_one(report: "Report", name: str) -> bytes:
    return _WRITERS[name](report)


def failures(files: Mapping[str, bytes]) -> list[str]:
    """A sentence for each export that failed."""
    return [content.decode().strip() for name, content in files.items() if name.endswith(FAILED)]


def _attempt(name: str, make: Callable[[], bytes]) -> dict[str, bytes]:
    try:
        return {f"report.{name}": make()}
    except Exception as error:  # noqa: BLE001 (each library fails in its own way)
        cause = str(error) if isinstance(error, IsaesError) else f"{type(error).__name__}: {error}"
        note = f"report.{name} could not be made: {' '.join(cause.split())[:500]}\n"
        return {f"report.{name}{FAILED}": note.encode(errors="replace")}


def _json(report: "Report") -> bytes:
    fields = report.model_dump(mode="json")
    return (_indented({key: fields[key] for key in (*LEADING_KEYS, *fields)}, "") + "\n").encode()


_one_line = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def _indented(node: Any, margin: str) -> str:
    """Indent the structure, but keep a list of plain values, or a small record, on one line."""
    if not isinstance(node, dict | list):
        return _one_line(node)
    children = node.values() if isinstance(node, dict) else node
    if not {dict, list} & set(map(type, children)):
        line = _one_line(node)
        if len(line) <= 100 or (isinstance(node, list) and not isinstance(node[0], str)):
            return line
    inner = margin + "  "
    if isinstance(node, list):
        return "[\n" + ",\n".join(inner + _indented(child, inner) for child in node) + f"\n{margin}]"
    lines = (f"{inner}{_one_line(key)}: {_indented(child, inner)}" for key, child in node.items())
    return "{\n" + ",\n".join(lines) + f"\n{margin}}}"


def _html(report: "Report") -> bytes:
    from isaes.document.page import render_page

    return render_page(report).encode()


def _pdf(report: "Report") -> bytes:
    from isaes.document.pdf import render_pdf

    return render_pdf(report)


def _pptx(report: "Report") -> bytes:
    from isaes.document.slides.deck import render_slides

    return render_slides(report)


_WRITERS: dict[str, Callable[["Report"], bytes]] = {"json": _json, "html": _html, "pdf": _pdf, "pptx": _pptx}
LIGHT = ("json", "html")
"""Those of an interim or partial report."""
_PRINTED = ("pdf", "pptx")
RENDERED = tuple(_WRITERS)
FORMATS = (*RENDERED, "zip")
