"""The formats that a report can be written in. Each imports its libraries only when it is asked for."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from isaes.sdk.errors import BadInput

if TYPE_CHECKING:
    from isaes.sdk.report import Report

LEADING_KEYS = (
    *("schema_version", "status", "question", "verdict", "datasets", "skipped", "findings", "estimates", "analyses"),
    *("claims", "sources", "citations", "decisions", "limitations", "usage"),
)
"""The public contract, in its order."""


def render(report: "Report", formats: Sequence[str]) -> dict[str, bytes]:
    """Return each format's file by its name. The same report always gives the same bytes."""
    if unknown := [name for name in formats if name not in FORMATS]:
        raise BadInput(f"There is no format {unknown[0]!r}; the formats are {', '.join(FORMATS)}.")
    return {f"report.{name}": _WRITERS[name](report) for name in dict.fromkeys(formats)}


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


_WRITERS: dict[str, Callable[["Report"], bytes]] = {"json": _json, "html": _html}
FORMATS = tuple(_WRITERS)
