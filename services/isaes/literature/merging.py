"""Makes one ranked list of works from several services' lists."""

import re
from collections.abc import Sequence

from isaes.sdk.discovery import Lead, Notice, terms_of

RANK_OFFSET = 5
"""Of reciprocal rank fusion. Small, because each list is short."""
STEM_LETTERS = 6


def merge(lists: Sequence[Sequence[Lead]], query: str = "") -> list[Lead]:
    """Best first: high on several lists, and holding the query's words. A retracted work stays, at half its weight."""
    works: list[tuple[frozenset[str], list[tuple[int, Lead]]]] = []
    for leads in lists:
        for rank, lead in enumerate(leads):
            # One lead can join two works, as an arXiv entry joins its DataCite record to its journal article.
            identities, listings, others = lead.identities, [], []
            for known, work in works:
                if known & identities:
                    identities |= known
                    listings += work
                else:
                    others.append((known, work))
            works = [*others, (identities, [*listings, (rank, lead)])]
    scored = []
    for _, work in works:
        lead = _combine([lead for _, lead in work])
        best_ranks = {each.found_by: rank for rank, each in sorted(work, key=lambda pair: -pair[0])}
        fused = sum(1 / (RANK_OFFSET + rank) for rank in best_ranks.values())
        scored.append((fused * (0.25 + _coverage(lead, query)) * (0.5 if lead.retracted else 1), lead))
    return [lead for _, lead in sorted(scored, key=lambda pair: -pair[0])]


def _combine(leads: list[Lead]) -> Lead:
    """The published version speaks for the work, and the others fill in what it lacks."""
    leads = sorted(leads, key=lambda lead: (lead.preprint, not lead.doi))
    fields = ("title", "authors", "year", "doi", "arxiv_id", "url", "open_access_url", "abstract")
    filled = {name: value for each in reversed(leads) for name in fields if (value := getattr(each, name))}
    filled["venue"] = next((each.venue for each in leads if each.venue and each.preprint == leads[0].preprint), "")
    # Services list old http:// addresses that the guard would refuse; nearly all of those hosts answer on HTTPS.
    filled |= {name: re.sub(r"^http://", "https://", filled.get(name, "")) for name in ("url", "open_access_url")}
    notices: dict[tuple[str, str], Notice] = {}
    for notice in sorted((notice for each in leads for notice in each.notices), key=lambda notice: not notice.doi):
        if notice.doi or not any(kind == notice.kind for kind, _ in notices):
            notices.setdefault((notice.kind, notice.doi), notice)
    versions = {identity for each in leads for identity in each.identities} - {filled.get("doi", "")}
    found_by = sorted({service for each in leads for service in each.found_by})
    joined = {"versions": tuple(sorted(versions)), "notices": tuple(notices.values()), "found_by": tuple(found_by)}
    return leads[0].model_copy(update=filled | joined)


def _coverage(lead: Lead, query: str) -> float:
    """The share of the query's words in the lead. Crossref returns works that hold only one of them."""
    stems = [term[:STEM_LETTERS] for term in terms_of(query)]
    title, abstract = lead.title.lower(), lead.abstract.lower()
    return sum(1 if stem in title else 0.7 if stem in abstract else 0 for stem in stems) / max(len(stems), 1)
