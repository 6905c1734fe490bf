"""Leads to the literature, and what a plugin says about a scholarly service. A lead is never evidence."""

import html
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal
from urllib.parse import unquote

from pydantic import AfterValidator

from isaes.sdk.record import Record

Purpose = Literal["evidence_expansion", "challenge", "source_repair", "corroboration"]
GapReason = Literal["unlisted", "throttled", "unreachable", "rejected", "unreadable", "too_large", "unknown_work"]

ARXIV_DOI = "10.48550/arxiv."
RETRACTIONS = frozenset({"retraction", "partial_retraction", "withdrawal", "removal"})
MAX_TERMS = 24
_FILLERS = frozenset(re.findall(r"\w+", "a an and andnot are at by does for how in is not of on or the to what with"))


def _one_line(limit: int) -> AfterValidator:
    return AfterValidator(lambda text: " ".join(text.split())[:limit])


Line = Annotated[str, _one_line(500)]
Name = Annotated[str, _one_line(120)]


class Notice(Record):
    """A later statement about a work."""

    kind: Name
    """`retraction`, `correction`, `expression_of_concern` and so on, in Crossref's words."""
    doi: Line = ""
    """Of the notice itself."""
    date: Name = ""
    service: str


class Lead(Record):
    id: str = ""
    """`L1`, `L2` and so on within an investigation."""
    title: Line = ""
    authors: tuple[Name, ...] = ()
    year: int | None = None
    venue: Name = ""
    doi: Line = ""
    """Bare and in lower case."""
    arxiv_id: Name = ""
    """Without its version."""
    versions: tuple[Line, ...] = ()
    """The DOIs of other versions of the same work, such as its preprint."""
    preprint: bool = False
    url: Line = ""
    open_access_url: Line = ""
    abstract: Annotated[str, _one_line(5000)] = ""
    passage: str = ""
    """The part of the abstract that best matches the query."""
    notices: tuple[Notice, ...] = ()
    found_by: tuple[str, ...] = ()

    @property
    def byline(self) -> str:
        return f"{self.authors[0]} et al." if len(self.authors) > 2 else " and ".join(self.authors)

    @property
    def identities(self) -> frozenset[str]:
        """Two leads that share one are the same work."""
        arxiv = ARXIV_DOI + self.arxiv_id.lower() if self.arxiv_id else ""
        return frozenset(filter(None, [self.doi, arxiv, *self.versions]))

    @property
    def retracted(self) -> bool:
        return any(notice.kind in RETRACTIONS for notice in self.notices)


class Gap(Record):
    """A service that gave no answer, and why."""

    service: str
    reason: GapReason
    message: Line


class Search(Record):
    query: str
    purpose: Purpose
    searched_at: str
    recipients: tuple[str, ...]
    """The services that the query was sent to, or may have reached, whether or not they answered."""
    gaps: tuple[Gap, ...]
    leads: tuple[Lead, ...]


class Standing(Record):
    """What the services say of one DOI. No notice means nothing unless `checked_by` names a service."""

    doi: str
    lead: Lead | None = None
    """The work as it is registered, with its notices and other versions."""
    checked_by: tuple[str, ...] = ()
    """The services that track retractions and know the work."""
    recipients: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = ()

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.lead.notices if self.lead else ()

    @property
    def retracted(self) -> bool:
        return bool(self.lead and self.lead.retracted)


@dataclass(frozen=True)
class Request:
    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Sent to the host of `url` alone, and never recorded."""


@dataclass(frozen=True)
class DiscoveryService:
    """A plugin words requests and reads answers. ISAES sends them, through its guard and within the rate limit."""

    name: str
    interval_seconds: float
    """Between two requests, over all processes that share a database."""
    search: Callable[[str, int], Request]
    """For so many leads on a query in plain words, none of which may act as an operator."""
    parse: Callable[[bytes], list[Lead]]
    """The works in a successful answer, best first. Whatever it raises becomes a gap."""
    complaint: Callable[[bytes], str] = lambda content: ""
    """The service's own reason in a failed answer. It may raise, since many such answers are plain pages."""
    look_up: Callable[[str], Request] | None = None
    """For the record of a DOI, where the service tracks retractions."""
    throttling: tuple[int, ...] = (429,)


def terms_of(query: str) -> list[str]:
    """Words with no meaning in any query syntax. Those that only join others are dropped, as services AND the rest."""
    words = dict.fromkeys(re.findall(r"[^\W_]+(?:[-.][^\W_]+)*", query.lower()))
    return [word for word in words if word not in _FILLERS][:MAX_TERMS]


def bare_doi(text: str | None) -> str:
    """The DOI in a URL or a `doi:` name, in lower case; empty if there is none."""
    text = (text or "").strip()
    found = re.search(r"\b10\.\d{4,9}/\S+", unquote(text) if text.startswith("http") else text)
    return found[0].lower() if found else ""


def arxiv_id_of(text: str | None) -> str:
    """From an arXiv URL or DOI, without the version; empty if it is neither."""
    pattern = r"(?:(?://|\.)arxiv\.org/(?:abs|pdf)/|10\.48550/arxiv\.)(\d{4}\.\d{4,5}|[a-z.-]+/\d{7})"
    found = re.search(pattern, text or "", re.IGNORECASE)
    return found[1] if found else ""


def without_markup(fragment: str | None) -> str:
    """The text of a JATS or HTML fragment, which is seldom well-formed. A bare `a < b` stays as it is."""
    text = re.sub(r"<(?:jats:)?title>\s*abstract\.?\s*</(?:jats:)?title>", "", fragment or "", flags=re.IGNORECASE)
    text = re.sub(r"</?(?:jats:)?(?:p|title|sec|br|li|list-item|div)\b[^<>]*>", " ", text)
    # Without its mark, ten squared would read as a hundred and two.
    text = re.sub(r"<(?:jats:)?sup>", "^", text)
    return html.unescape(re.sub(r"""</?[A-Za-z][\w:.-]*(?:\s+[\w:.-]+=(?:"[^"]*"|'[^']*'))*\s*/?>""", "", text))
