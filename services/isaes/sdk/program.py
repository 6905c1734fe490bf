"""What is kept of a generated program's execution, beside the values and figures that any analysis has."""

from typing import Literal

from pydantic import Field

from isaes.sdk.record import Record

MAX_SOURCE_BYTES = 128 << 10


class Check(Record):
    """Declared apart from the source. It holds if |value − expected| ≤ atol + rtol·|expected|."""

    name: str = Field(min_length=1, max_length=200)
    path: str = Field(min_length=1, max_length=200)
    expected: float = Field(strict=True)
    atol: float = Field(0, ge=0, strict=True)
    rtol: float = Field(0, ge=0, strict=True)


class CheckResult(Check):
    actual: float | None
    status: Literal["pass", "fail", "insufficient"]
    """A constant that agrees is `insufficient`: it shows nothing."""


class ResultTable(Record):
    title: str = Field(max_length=300)
    columns: tuple[str, ...] = Field(min_length=1, max_length=100)
    rows: tuple[tuple[bool | int | float | str | None, ...], ...]


class Composition(Record):
    """A figure that the program drew itself. Its files are untrusted, and are shown only as images."""

    title: str
    svg_sha256: str
    png_sha256: str


class ExecutionReceipt(Record):
    source_sha256: str
    input_sha256: str
    """Of the data and the context, as the program was given them."""
    checks_sha256: str
    output_sha256: str | None
    """Of the JSON that it returned."""
    image_sha256: str
    sandbox: str
    limits: dict[str, str]
    """Each limit and how it was enforced."""
    versions: dict[str, str]
    seconds: float
    warnings: tuple[str, ...] = ()
    checks: tuple[CheckResult, ...] = ()


class Program(Record):
    source: str
    receipt: ExecutionReceipt
    constants: dict[str, str] = {}
    """The paths of values that are not shown to come from the data, each with the reason."""
    notes: tuple[str, ...] = ()
    tables: tuple[ResultTable, ...] = ()
    compositions: tuple[Composition, ...] = ()
    printed: str = ""
    traceback: str = ""

    def blobs(self) -> list[str]:
        images = [digest for each in self.compositions for digest in (each.svg_sha256, each.png_sha256)]
        return [*filter(None, [self.receipt.output_sha256]), *images]
