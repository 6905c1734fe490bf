"""DataCite: data sets, software and repository copies, arXiv's among them."""

import json
from typing import Any
from urllib.parse import quote, urlencode

from isaes.sdk.discovery import DiscoveryService, Lead, Request, arxiv_id_of, bare_doi, terms_of, without_markup

DOIS = "https://api.datacite.org/dois"
FIELDS = "doi,titles,creators,publisher,publicationYear,types,descriptions,relatedIdentifiers,rightsList,url"
SAME_WORK = ("IsVersionOf", "HasVersion", "IsNewVersionOf", "IsPreviousVersionOf", "IsIdenticalTo")
OPEN_RIGHTS = ("creativecommons.org/", "/openAccess")


def search(query: str, count: int) -> Request:
    # Within quotes a hyphen is no operator.
    words = " ".join(f'"{term}"' if "-" in term else term for term in terms_of(query))
    options = {"sort": "relevance", "page[size]": count, "fields[dois]": FIELDS, "disable-facets": "true"}
    return Request(f"{DOIS}?{urlencode({'query': words, **options})}")


def parse(content: bytes) -> list[Lead]:
    return [_lead(record["attributes"]) for record in _listed(json.loads(content)["data"])]


def complaint(content: bytes) -> str:
    return "; ".join(error["title"] for error in _listed(json.loads(content)["errors"]))


def _lead(work: dict[str, Any]) -> Lead:
    doi = bare_doi(work["doi"])
    arxiv_id = arxiv_id_of(doi)
    related = [each for each in _listed(work.get("relatedIdentifiers")) if each.get("relationType") in SAME_WORK]
    abstracts = [each for each in _listed(work.get("descriptions")) if each.get("descriptionType") == "Abstract"]
    rights = " ".join(each.get("rightsUri") or "" for each in _listed(work.get("rightsList")))
    landing_page = (work.get("url") or "") if any(mark in rights for mark in OPEN_RIGHTS) else ""
    return Lead(
        title=without_markup(_text(work.get("titles"), "title")),
        authors=tuple(filter(None, (each.get("name") for each in _listed(work.get("creators"))))),
        year=work.get("publicationYear") or None,
        venue=_text(work.get("publisher"), "name"),
        doi=doi,
        arxiv_id=arxiv_id,
        versions=tuple(filter(None, (bare_doi(each.get("relatedIdentifier")) for each in related))),
        preprint=bool(arxiv_id) or (work.get("types") or {}).get("resourceTypeGeneral") == "Preprint",
        url=f"https://doi.org/{quote(doi)}",
        open_access_url=f"https://arxiv.org/pdf/{arxiv_id}" if arxiv_id else landing_page,
        abstract=without_markup(_text(abstracts, "description")),
    )


def _listed(value: Any) -> list[Any]:
    """DataCite gives one item bare, and several as a list."""
    return value if isinstance(value, list) else [value] if value else []


def _text(value: Any, key: str) -> str:
    texts = (each.get(key) if isinstance(each, dict) else each for each in _listed(value))
    return next((text for text in texts if isinstance(text, str)), "")


SERVICE = DiscoveryService("datacite", 0.6, search, parse, complaint)
