"""arXiv: preprints, all of them open."""

import re
from urllib.parse import urlencode
from xml.etree.ElementTree import Element, fromstring

from isaes.sdk.discovery import ARXIV_DOI, DiscoveryService, Lead, Notice, Request, arxiv_id_of, bare_doi, terms_of

QUERY = "https://export.arxiv.org/api/query"
NAMES = {"": "http://www.w3.org/2005/Atom", "arxiv": "http://arxiv.org/schemas/atom"}
# The feed has no flag for a withdrawal; authors and moderators say so in the comment.
WITHDRAWN = re.compile(r"^withdrawn\b|\bthis \w+ (?:has been|is|was) withdrawn\b", re.IGNORECASE)


def search(query: str, count: int) -> Request:
    words = " AND ".join(f'all:"{term}"' if "-" in term else f"all:{term}" for term in terms_of(query))
    return Request(f"{QUERY}?{urlencode({'search_query': words, 'max_results': count, 'sortBy': 'relevance'})}")


def parse(content: bytes) -> list[Lead]:
    if reason := complaint(content):
        raise ValueError(reason)
    return [_lead(entry) for entry in _entries(content)]


def complaint(content: bytes) -> str:
    """An error comes as a valid feed of one entry."""
    return "; ".join(_text(entry, "summary") for entry in _entries(content) if "/api/errors" in _text(entry, "id"))


def _entries(content: bytes) -> list[Element]:
    feed = fromstring(content)
    if feed.tag != f"{{{NAMES['']}}}feed":
        raise ValueError("not an Atom feed")
    return feed.findall("entry", NAMES)


def _lead(entry: Element) -> Lead:
    arxiv_id, pdf = arxiv_id_of(_text(entry, "id")), entry.find("link[@title='pdf']", NAMES)
    withdrawal = Notice(kind="withdrawal", date=_text(entry, "updated")[:10], service="arxiv")
    return Lead(
        title=_text(entry, "title"),
        authors=tuple(_text(author, "name") for author in entry.findall("author", NAMES)),
        year=int(_text(entry, "published")[:4]),
        venue="arXiv",
        doi=ARXIV_DOI + arxiv_id.lower() if arxiv_id else "",
        arxiv_id=arxiv_id,
        versions=tuple(filter(None, [bare_doi(_text(entry, "arxiv:doi"))])),
        preprint=True,
        url=_text(entry, "id"),
        open_access_url="" if pdf is None else pdf.get("href", ""),
        abstract=_text(entry, "summary"),
        notices=(withdrawal,) if WITHDRAWN.search(_text(entry, "arxiv:comment")) else (),
    )


def _text(element: Element, path: str) -> str:
    return element.findtext(path, "", NAMES).strip()


SERVICE = DiscoveryService("arxiv", 3.0, search, parse, complaint, throttling=(406, 429))
