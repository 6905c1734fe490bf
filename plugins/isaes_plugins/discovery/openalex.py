"""OpenAlex: the widest index, and the best at open-access locations."""

import json
from typing import Any
from urllib.parse import quote, urlencode

from isaes.sdk.discovery import DiscoveryService, Lead, Notice, Request, arxiv_id_of, bare_doi, terms_of, without_markup

WORKS = "https://api.openalex.org/works"
FIELDS = (
    "id,doi,title,publication_year,type,authorships,primary_location,best_oa_location,locations,is_retracted,"
    "abstract_inverted_index"
)


def search(query: str, count: int) -> Request:
    return Request(f"{WORKS}?{urlencode({'search': ' '.join(terms_of(query)), 'per_page': count, 'select': FIELDS})}")


def look_up(doi: str) -> Request:
    return Request(f"{WORKS}/doi:{quote(doi, safe='')}?{urlencode({'select': FIELDS})}")


def parse(content: bytes) -> list[Lead]:
    """`meta` is never read: it can hold a notice that tells AI agents what to do."""
    answer = json.loads(content)
    return [_lead(work) for work in answer.get("results", [answer])]


def complaint(content: bytes) -> str:
    """The name of the error only, since its message may address AI agents too."""
    return str(json.loads(content)["error"])


def _lead(work: dict[str, Any]) -> Lead:
    doi, primary = bare_doi(work.get("doi")), work.get("primary_location") or {}
    locations = [each for each in (work.get("best_oa_location"), *(work.get("locations") or ())) if each]
    open_urls = (each.get(kind) for kind in ("pdf_url", "landing_page_url") for each in locations if each.get("is_oa"))
    arxiv_ids = map(arxiv_id_of, [doi, *(each.get("landing_page_url") for each in locations)])
    words = sorted((at, word) for word, places in (work.get("abstract_inverted_index") or {}).items() for at in places)
    return Lead(
        title=without_markup(work.get("title")),
        authors=tuple(filter(None, (_name(each.get("author")) for each in work.get("authorships") or ()))),
        year=work.get("publication_year"),
        venue=_name(primary.get("source")),
        doi=doi,
        arxiv_id=next(filter(None, arxiv_ids), ""),
        preprint=work.get("type") == "preprint",
        url=f"https://doi.org/{quote(doi)}" if doi else primary.get("landing_page_url") or work["id"],
        open_access_url=next(filter(None, open_urls), ""),
        abstract=without_markup(" ".join(word for _, word in words)),
        notices=(Notice(kind="retraction", service="openalex"),) if work.get("is_retracted") else (),
    )


def _name(entity: dict[str, Any] | None) -> str:
    return (entity or {}).get("display_name") or ""


SERVICE = DiscoveryService("openalex", 0.1, search, parse, complaint, look_up)
