"""The sources of a report as a reader sees them, and the limits that they put on its claims."""

import re
from collections.abc import Iterator, Sequence

from isaes.sdk.claim import Claim
from isaes.sdk.report import Conclusions
from isaes.sdk.source import Source

NAMED_AUTHORS = 3
IDENTITY = {
    "lead": "as a discovery service lists it; the edition is not verified",
    "document": "as the document itself states it; not verified",
    "unresolved": "unresolved",
}


def entry(source: Source) -> str:
    """One line of the bibliography, from whatever is known."""
    work = source.work
    authors = ", ".join(work.authors[:NAMED_AUTHORS]) + (" et al." if len(work.authors) > NAMED_AUTHORS else "")
    byline = " ".join(filter(None, [authors, f"({work.year})" if work.year else ""]))
    parts = (byline, source.label, work.venue, f"doi:{work.doi}" if work.doi else "")
    return ". ".join(part.rstrip(".") for part in parts if part)


def conflicts(claim: Claim, claims: Sequence[Claim]) -> list[Claim]:
    """Other assessments of the same statement. A later one never replaces an earlier."""
    wording = _wording(claim)
    return [each for each in claims if each.assessment != claim.assessment and _wording(each) == wording]


def source_gaps(conclusions: Conclusions) -> Iterator[str]:
    for claim in conclusions.claims:
        earlier = conclusions.claims[: conclusions.claims.index(claim)]
        for other in conflicts(claim, earlier)[-1:]:
            yield f"{other.id} and {claim.id} assess the same claim differently; both stand."
    for source in conclusions.sources:
        if source.work.standing == "retracted":
            yield f"Source {source.id} has been retracted."
        if source.limitations:
            yield f"Source {source.id}: {' '.join(source.limitations)}"
    cited = {citation.source for citation in conclusions.citations}
    if unchecked := [each.id for each in conclusions.sources if each.id in cited and each.work.standing == "unchecked"]:
        yield f"Not checked for retractions: {', '.join(unchecked)}."
    if unread := [each.id for each in conclusions.sources if not each.extraction_sha256]:
        yield f"Attached, but not read: {', '.join(unread)}."
    yield from (each.text for each in conclusions.decisions if each.kind == "retrieval")


def _wording(claim: Claim) -> list[str]:
    return re.findall(r"\w+|[-−<>]", claim.text.casefold())
