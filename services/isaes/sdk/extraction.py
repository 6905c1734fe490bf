"""What could be read from a source's bytes, and what could not."""

from bisect import bisect_right
from typing import Literal

from pydantic import Field

from isaes.sdk.record import Record

MAX_PAGES = 500
MAX_CHARACTERS = 650_000
MAX_IMAGES = 8
"""For one extraction."""
FIRST_IMAGES = (1, 2, 3, 4)
"""The pages to picture when none are named."""

Format = Literal["pdf", "html", "xml", "markdown", "csv", "text", "unknown"]


class Block(Record):
    """A stretch of the text: one page of a PDF, or one element of any other source."""

    kind: Literal["page", "heading", "abstract", "paragraph", "caption", "table", "reference"]
    start: int = Field(ge=0)
    end: int = Field(ge=0)
    page: int | None = Field(None, ge=1)
    approximate: bool = False
    """Recognised in a picture of the page, so any character may be wrong."""


class SourceTable(Record):
    """Cells as the author wrote them, headings first. The text holds the same rows from `start` to `end`."""

    caption: str = ""
    rows: list[list[str]]
    start: int = Field(ge=0)
    end: int = Field(ge=0)


class Link(Record):
    """Listed, never fetched. The address is as written, so it may be relative to the source's own."""

    kind: Literal["figure", "supplement", "full_text", "link"]
    url: str = Field(max_length=2000)
    label: str = Field("", max_length=200)


class PageImage(Record):
    page: int = Field(ge=1)
    sha256: str
    """Of a PNG."""
    width: int
    height: int


class Extraction(Record):
    """A source that cannot be read gives one too, with no text and the reason among its limitations."""

    format: Format
    """Decided by content."""
    text: str = Field("", max_length=MAX_CHARACTERS)
    """Every offset counts its characters."""
    blocks: list[Block] = []
    tables: list[SourceTable] = []
    links: list[Link] = []
    images: list[PageImage] = []
    pages: int | None = Field(None, ge=0)
    """How many the PDF has; `blocks` shows which of them were read."""
    complete: bool = False
    """No text is known to be left out."""
    abstract_only: bool = False
    """The source marks an abstract and has no body."""
    limitations: list[str] = []
    title: str = Field("", max_length=500)
    doi: str = Field("", max_length=200)
    """The title and DOI are the document's own word, and verify nothing."""
    extractor: str = Field("", max_length=200)
    """The libraries that read it, with their versions."""

    def block_at(self, offset: int) -> Block:
        return self.blocks[max(bisect_right(self.blocks, offset, key=lambda block: block.start) - 1, 0)]

    def is_approximate(self, start: int, end: int) -> bool:
        return any(block.approximate and block.start < end and start < block.end for block in self.blocks)
