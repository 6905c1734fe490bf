"""The tool that searches the literature for leads."""

from pydantic import Field

from isaes.investigation import outline
from isaes.investigation.case import Case
from isaes.investigation.entries import Gains
from isaes.investigation.tools.tool import AnyTool, Arguments, Done, Text, Tool
from isaes.sdk.claim import Decision
from isaes.sdk.discovery import Lead, Purpose, Search, terms_of
from isaes.sdk.errors import BadInput
from isaes_protos.literature.v1.literature_pb2 import SearchRequest

LEAST_DOWNLOAD_BYTES = 1024
DESCRIPTION = (
    "Search scholarly services with a few plain keywords. The query is disclosed to them: leave out anything private. "
    "Gives leads, which are not evidence until retrieved, read and cited."
)


class Query(Arguments):
    query: Text = Field(max_length=300)
    purpose: Purpose = "evidence_expansion"
    services: list[str] = Field([], max_length=16, description="Default: crossref, openalex, datacite, arxiv.")
    limit: int = Field(6, ge=1, le=20)


async def search(case: Case, arguments: Query) -> Done:
    request = SearchRequest(
        key=case.key,
        query=arguments.query,
        purpose=arguments.purpose,
        services=arguments.services,
        domain_allowlist=case.policy.domain_allowlist,
        max_download_bytes=case.budget.left("download_bytes"),
        max_leads=arguments.limit,
        earlier_leads=len(case.state.leads),
    )
    receipt = await case.runtime.peers.literature.search(request, case.actor)
    found = await case.runtime.blobs.load(case.actor.project, receipt.search_sha256, Search)
    gaps = tuple(f"{gap.service} ({gap.reason.replace('_', ' ')}): {gap.message}" for gap in found.gaps)
    result = {"recipients": found.recipients} | outline.fenced({"leads": list(map(_brief, found.leads)), "gaps": gaps})
    text = f"Searched for “{found.query}” ({found.purpose.replace('_', ' ')}); sent to "
    text += ", ".join(found.recipients) or "no service"
    listed = tuple(lead.model_copy(update={"abstract": ""}) for lead in found.leads)
    decision = Decision(
        step=case.step, kind="search", text=text, gaps=gaps, search=found.model_copy(update={"leads": listed})
    )
    gains = Gains(decision=decision, search_sha256=receipt.search_sha256)
    return Done(result, text, gains, {"download_bytes": receipt.download_bytes})


async def lead_of(case: Case, lead_id: str) -> Lead:
    """With its whole abstract."""
    if lead_id not in case.state.leads:
        known = f"they are L1 to L{len(case.state.leads)}" if case.state.leads else "no search has found one"
        raise BadInput(f"There is no lead {lead_id[:80]!r}; {known}.")
    found = await case.runtime.blobs.load(case.actor.project, case.state.leads[lead_id], Search)
    return next(lead for lead in found.leads if lead.id == lead_id)


async def _vet(case: Case, arguments: Query) -> None:
    if not terms_of(arguments.query):
        raise BadInput("The query has no word to search for.")
    # Stopping afterwards would disclose the query and keep nothing of the answer.
    case.budget.admit({"download_bytes": LEAST_DOWNLOAD_BYTES})


def _brief(lead: Lead) -> outline.Item:
    shown = {
        "id": lead.id,
        "title": lead.title[:200],
        "by": lead.byline,
        "year": lead.year,
        "venue": lead.venue[:60],
        "doi": lead.doi,
        "url": "" if lead.doi else lead.url,
        "open_access": lead.open_access_url,
        "preprint": lead.preprint,
        "retracted": lead.retracted,
        "notices": sorted({notice.kind for notice in lead.notices}),
        "passage": lead.passage,
    }
    return {name: value for name, value in shown.items() if value}


TOOLS: tuple[AnyTool, ...] = (
    Tool(
        "literature_search",
        DESCRIPTION,
        Query,
        search,
        charges={"searches": 1},
        allowed=lambda policy: policy.online_research,
        vet=_vet,
    ),
)
