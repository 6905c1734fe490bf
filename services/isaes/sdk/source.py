"""Sources, and the receipts for what was cited from them."""

from typing import Literal

from isaes.sdk.discovery import Lead
from isaes.sdk.record import Record
from isaes.sdk.run import MaterialRole


class Work(Record):
    """What a source is said to be. The hash of its bytes is certain; this is not."""

    title: str = ""
    authors: tuple[str, ...] = ()
    year: int | None = None
    venue: str = ""
    doi: str = ""
    identifiers: tuple[str, ...] = ()
    """Of this and every other known version, such as its preprint."""
    basis: Literal["lead", "document", "unresolved"] = "unresolved"
    """Whose word this is: a discovery service's, the document's own, or nobody's."""
    standing: Literal["unchecked", "clear", "corrected", "retracted"] = "unchecked"
    notices: tuple[str, ...] = ()
    recipients: tuple[str, ...] = ()
    """The services that were sent its DOI."""

    @classmethod
    def of(cls, lead: Lead) -> "Work":
        notices = (
            " ".join(
                filter(None, [each.kind.replace("_", " ").capitalize(), each.date, each.doi, f"({each.service})."])
            )
            for each in lead.notices
        )
        return cls(
            title=lead.title,
            authors=lead.authors,
            year=lead.year,
            venue=lead.venue,
            doi=lead.doi,
            identifiers=tuple(sorted(lead.identities)),
            basis="lead",
            standing="retracted" if lead.retracted else "corrected" if lead.notices else "unchecked",
            notices=tuple(notices),
        )


class Source(Record):
    id: str
    kind: Literal["material", "retrieved", "abstract"]
    name: str
    """A material's file name, the address that was asked for, or the lead whose abstract this is."""
    sha256: str
    size: int
    role: MaterialRole | None = None
    purpose: str | None = None
    """Why it was retrieved."""
    lead: str | None = None
    final_url: str | None = None
    retrieved_at: str | None = None
    content_type: str | None = None
    work: Work = Work.model_construct()
    extraction_sha256: str | None = None
    """None for a material that nobody has opened."""
    pages: int | None = None
    abstract_only: bool = False
    own_report: bool = False
    """ISAES wrote it."""
    limitations: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.work.title or self.name

    def blobs(self) -> list[str]:
        return [self.sha256, *filter(None, [self.extraction_sha256])]


class Shown(Record):
    """What one reading put before the investigator."""

    source: str
    spans: tuple[tuple[int, int], ...] = ()
    """Offsets in the extracted text."""
    images: dict[int, str] = {}
    """The hash of each page's PNG, by page number."""


class FigureValue(Record):
    """The investigator's estimate from a picture, and not a number that the author stated."""

    value: float
    uncertainty: float
    unit: str | None
    method: str
    image_sha256: str


class Citation(Record):
    id: str
    source: str
    source_sha256: str
    quote: str
    """The source's own characters from `start` to `end` of its extracted text. Empty for a figure."""
    page: int | None = None
    start: int | None = None
    end: int | None = None
    rows: tuple[tuple[str, ...], ...] = ()
    """The cells, where a whole table is cited."""
    figure: FigureValue | None = None
    approximate: bool = False
    """Read from a figure, or recognised in a scan."""
    abstract_only: bool = False

    @property
    def qualifier(self) -> str:
        """What must be said wherever it is used."""
        if self.approximate:
            return "approximate, read from a figure" if self.figure else "approximate, recognised in a scan"
        return "abstract only" if self.abstract_only else ""
