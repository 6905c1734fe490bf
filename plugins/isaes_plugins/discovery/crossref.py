"""Crossref: journal articles and many preprints, with the notices of publishers and of Retraction Watch."""

import json
from typing import Any
from urllib.parse import quote, urlencode

from isaes.sdk.discovery import DiscoveryService, Lead, Notice, Request, bare_doi, terms_of, without_markup

WORKS = "https://api.crossref.org/works"
FIELDS = "DOI,title,author,issued,container-title,type,abstract,link,license,relation,updated-by"
SAME_WORK = ("is-preprint-of", "has-preprint", "is-version-of", "has-version", "is-identical-to")


def search(query: str, count: int) -> Request:
    return Request(f"{WORKS}?{urlencode({'query': ' '.join(terms_of(query)), 'rows': count, 'select': FIELDS})}")


def look_up(doi: str) -> Request:
    return Request(f"{WORKS}/{quote(doi, safe='')}")


def parse(content: bytes) -> list[Lead]:
    message = json.loads(content)["message"]
    return [_lead(work) for work in message.get("items", [message])]


def complaint(content: bytes) -> str:
    return "; ".join(problem["message"] for problem in json.loads(content)["message"])


def _lead(work: dict[str, Any]) -> Lead:
    doi, relations = bare_doi(work["DOI"]), work.get("relation") or {}
    related = [each for kind in SAME_WORK for each in relations.get(kind, ()) if each.get("id-type") == "doi"]
    return Lead(
        title=without_markup(_first(work.get("title"))),
        authors=tuple(
            each.get("name") or f"{each.get('given', '')} {each.get('family', '')}" for each in work.get("author", ())
        ),
        year=_first(_first(work.get("issued", {}).get("date-parts"))),
        venue=without_markup(_first(work.get("container-title"))),
        doi=doi,
        versions=tuple(filter(None, (bare_doi(each["id"]) for each in related))),
        preprint=work.get("type") == "posted-content",
        url=f"https://doi.org/{quote(doi)}",
        open_access_url=_open_pdf(work),
        abstract=without_markup(work.get("abstract")),
        notices=tuple(map(_notice, work.get("updated-by", ()))),
    )


def _notice(update: dict[str, Any]) -> Notice:
    date = update.get("updated", {}).get("date-time", "")[:10]
    kind = update["type"].lower().replace("-", "_")
    return Notice(kind=kind, doi=bare_doi(update.get("DOI")), date=date, service="crossref")


def _open_pdf(work: dict[str, Any]) -> str:
    """Paywalled works have links too, so only an open licence makes one an open-access location."""
    if not any("creativecommons.org/" in licence.get("URL", "") for licence in work.get("license", ())):
        return ""
    return next((link["URL"] for link in work.get("link", ()) if link.get("content-type") == "application/pdf"), "")


def _first(items: list[Any] | None) -> Any:
    return items[0] if items else None


SERVICE = DiscoveryService("crossref", 1.0, search, parse, complaint, look_up)
