"""Admits what a program sent back, or raises Refused. All of it is untrusted."""

import math
import re
import struct
from collections.abc import Iterator, Mapping
from typing import Annotated, Any
from xml.etree import ElementTree

from pydantic import Field, ValidationError
from pydantic_core import from_json

from isaes.executor.generated.order import RESULT_BYTES
from isaes.sdk.errors import explain
from isaes.sdk.figure import Figure
from isaes.sdk.program import ResultTable
from isaes.sdk.record import Json, Record

MAX_DEPTH = 16
MAX_SERIES = 100
PAIR_BYTES = 8 << 20
MAX_PIXELS = 40_000_000
PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
SVG_ELEMENTS = {
    *("svg", "g", "defs", "style", "title", "metadata", "path", "rect", "use", "image", "text", "tspan"),
    *("clipPath", "pattern", "linearGradient", "stop", "filter", "feComposite", "feColorMatrix"),
}
_REACHES_OUT = re.compile(r"url\((?!#)|@|\\|image-set", re.IGNORECASE)

Keys = tuple[str | int, ...]
Short = Annotated[str, Field(max_length=2000)]


class Refused(Exception):
    """A sentence that says which rule the output broke."""


class Account(Record):
    """The harness's own."""

    read: dict[str, list[str]]
    error: Short | None = None
    traceback: str = Field("", max_length=8000)
    warnings: tuple[Short, ...] = Field((), max_length=20)
    versions: dict[Short, Short] = Field({}, max_length=10)
    compositions: tuple[Short, ...] = Field((), max_length=12)


class Returned(Record):
    values: Json
    units: dict[str, Annotated[str, Field(max_length=40)]] = {}
    figures: tuple[Figure, ...] = Field((), max_length=24)
    notes: tuple[Short, ...] = Field((), max_length=50)
    tables: tuple[ResultTable, ...] = Field((), max_length=24)


def account_in(files: Mapping[str, bytes]) -> Account:
    try:
        return Account.model_validate_json(files["account.json"])
    except (KeyError, ValidationError):
        raise Refused("The program ended without returning from analyze.") from None


def returned_in(files: Mapping[str, bytes]) -> Returned:
    content = files.get("result.json", b"")
    if len(content) > RESULT_BYTES:
        raise Refused("The returned JSON is over the limit of one MiB.")
    document = parse(content)
    if not isinstance(document, dict) or not isinstance(document.get("values"), dict):
        raise Refused("analyze must return an object whose `values` is an object.")
    if "expected" in document["values"]:
        raise Refused("values.expected is reserved for the declared checks.")
    for keys, leaf in leaves(document["values"]):
        if any(isinstance(key, str) and not re.fullmatch(r"[^.{}\[\]]{1,100}", key) for key in keys):
            raise Refused("A key in `values` is empty or long, or holds a dot, bracket or brace.")
        if (isinstance(leaf, float) and not math.isfinite(leaf)) or (isinstance(leaf, int) and abs(leaf) >> 64):
            raise Refused(f"values.{dotted(keys)} is NaN, infinite or too large; return None for what is undefined.")
    try:
        returned = Returned.model_validate(_with_gaps(document))
    except ValidationError as error:
        raise Refused(f"What analyze returned is not valid: {explain(error)[:1000]}.") from None
    _require_shapes(returned)
    return returned


def parse(content: bytes) -> Any:
    try:
        document = from_json(content)
    except ValueError:
        raise Refused("What analyze returned is not JSON, or is nested too deeply.") from None
    if any(len(keys) > MAX_DEPTH for keys, _ in leaves(document)):
        raise Refused("What analyze returned is nested too deeply.")
    return document


def leaves(node: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if isinstance(node, dict | list) and len(keys) <= MAX_DEPTH:
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from leaves(child, (*keys, key))
    else:
        yield keys, node


def dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))


def image_pair(files: Mapping[str, bytes], index: int) -> tuple[bytes, bytes]:
    svg, png = files.get(f"figure-{index}.svg", b""), files.get(f"figure-{index}.png", b"")
    if len(svg) + len(png) > PAIR_BYTES:
        raise Refused("A custom figure's SVG and PNG are together over the limit of eight MiB.")
    if not png.startswith(PNG_START) or len(png) < 24 or math.prod(struct.unpack(">II", png[16:24])) > MAX_PIXELS:
        raise Refused("A custom figure's PNG is not valid, or has too many pixels.")
    # What precedes the root is dropped, and with it any entity or style sheet that it declares.
    svg = svg[max(0, svg.find(b"<svg")) :]
    try:
        inert = svg.startswith(b"<svg") and b"<?" not in svg and all(map(_inert, ElementTree.fromstring(svg).iter()))
    except ElementTree.ParseError:
        inert = False
    if not inert:
        raise Refused("A custom figure's SVG is not valid, or holds a script, link or external reference.")
    return svg, png


def _inert(element: ElementTree.Element) -> bool:
    tag = element.tag.removeprefix("{http://www.w3.org/2000/svg}")
    if tag not in SVG_ELEMENTS or (tag == "style" and (len(element) or _REACHES_OUT.search(element.text or ""))):
        return False
    for qualified, value in element.items():
        name = qualified.rpartition("}")[2].lower()
        leaves_the_file = name == "href" and not value.startswith(("#", "data:image/png;base64,"))
        if name.startswith("on") or name == "base" or leaves_the_file or _REACHES_OUT.search(value):
            return False
    return True


def _with_gaps(node: Any) -> Any:
    """In a figure or table, NaN is a missing point, as it is in the data."""
    if isinstance(node, dict):
        return {key: _with_gaps(child) for key, child in node.items()}
    if isinstance(node, list):
        return [_with_gaps(child) for child in node]
    if isinstance(node, int) and abs(node) >> 64:
        return None
    return None if isinstance(node, float) and not math.isfinite(node) else node


def _require_shapes(returned: Returned) -> None:
    for figure in returned.figures:
        if not 0 < len(figure.series) + len(figure.regions) + bool(figure.heat_map) <= MAX_SERIES:
            raise Refused("A figure has no series, or too many.")
        for series in figure.series:
            points = len(series.x) - (series.style == "histogram")
            if points != len(series.y) or (series.error is not None and len(series.error) != points):
                raise Refused("A series has x, y or error of different lengths.")
    if any(len(row) != len(table.columns) for table in returned.tables for row in table.rows):
        raise Refused("A table has a row that does not match its columns.")
