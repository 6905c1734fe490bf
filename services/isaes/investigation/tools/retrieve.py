"""The tool that downloads a source."""

from urllib.parse import urljoin

from pydantic import Field

from isaes.investigation import outline, sources
from isaes.investigation.briefing import of_source
from isaes.investigation.case import Case
from isaes.investigation.entries import Gains
from isaes.investigation.stops import Stop
from isaes.investigation.support import same_work
from isaes.investigation.tools.search import lead_of
from isaes.investigation.tools.tool import AnyTool, Arguments, Done, Tool
from isaes.sdk.claim import Decision
from isaes.sdk.discovery import Lead, Purpose, bare_doi
from isaes.sdk.errors import BadInput
from isaes.sdk.extraction import Extraction
from isaes.sdk.source import Source, Work
from isaes_protos.literature.v1.literature_pb2 import RetrieveRequest

LINK_BYTES = 1500


class Retrieve(Arguments):
    lead: str | None = None
    url: str | None = Field(None, max_length=2000)
    purpose: Purpose | None = None


async def retrieve(case: Case, arguments: Retrieve) -> Done:
    url, lead = await _destination(case, arguments)
    if earlier := next(
        (each for each in case.sources.values() if each.final_url and url in (each.name, each.final_url)), None
    ):
        return Done(await _described(case, earlier), f"Already had {earlier.id}", charges={"retrievals": -1})
    found_for = sources.search_of(case, lead.id).purpose if lead else "evidence_expansion"
    request = RetrieveRequest(
        key=case.key,
        source_id=sources.next_id(case),
        url=url,
        purpose=found_for if found_for == "source_repair" else arguments.purpose or found_for,
        lead_id=lead.id if lead else "",
        work_json=(Work.of(lead) if lead else Work(doi=bare_doi(url) if "doi.org/" in url else "")).model_dump_json(),
        domain_allowlist=case.policy.domain_allowlist,
        max_download_bytes=case.budget.left("download_bytes"),
    )
    answer = await case.runtime.peers.literature.retrieve(request, case.actor)
    if answer.failure:
        text = f"Could not retrieve {lead.id if lead else 'a source'} from {_printable(url)}. {answer.failure}"
        gains = Gains(decision=Decision(step=case.step, kind="retrieval", text=text))
        limit = case.budget.limits["download_bytes"]
        too_large = f"A source is larger than the {request.max_download_bytes:,} left of max_download_bytes = {limit:,}"
        stop = Stop("budget_exhausted", too_large) if answer.over_budget else None
        return Done({"error": answer.failure}, text, gains, {"download_bytes": answer.download_bytes}, stop)
    source, looked_up = await sources.identified(
        case, Source.model_validate_json(answer.source_json), answer.download_bytes
    )
    charges = {"download_bytes": answer.download_bytes + looked_up, "artifact_bytes": answer.size}
    return Done(await _described(case, source), f"Retrieved {source.id}", Gains(source=source), charges)


async def _vet(case: Case, arguments: Retrieve) -> None:
    await _destination(case, arguments)
    case.budget.admit({"download_bytes": 1})


async def _destination(case: Case, arguments: Retrieve) -> tuple[str, Lead | None]:
    """A lead lends its identity only to an address that its service gave."""
    if arguments.url:
        return arguments.url, next((each for each in sources.leads(case) if arguments.url in _addresses(each)), None)
    if not arguments.lead:
        raise BadInput("Give a `lead` such as L1, or a `url`.")
    lead = await lead_of(case, arguments.lead)
    if not (addresses := _addresses(lead)):
        raise BadInput(f"{lead.id} has no address; give a `url`, or read its abstract with literature_read.")
    return addresses[0], lead


def _addresses(lead: Lead) -> list[str]:
    return [each for each in (lead.open_access_url, lead.url, lead.doi and f"https://doi.org/{lead.doi}") if each]


def _printable(url: str) -> str:
    """Without a user name, password or query, any of which may be a secret."""
    return url.partition("?")[0].rpartition("@")[2][:200]


async def _described(case: Case, source: Source) -> outline.Item:
    assert source.extraction_sha256
    extraction = await case.runtime.blobs.load(case.actor.project, source.extraction_sha256, Extraction)
    links = [
        {"kind": link.kind, "label": link.label, "url": url}
        for link in extraction.links
        if link.kind != "link" and (url := _absolute(source, link.url))
    ]
    found = {
        "final_url": source.final_url,
        "characters": len(extraction.text),
        "same_work_as": [each.id for each in case.sources.values() if each.id != source.id and same_work(each, source)],
        "limitations": source.limitations,
        "links": outline.page(links, limit_bytes=LINK_BYTES)["items"],
    }
    return {"id": source.id} | outline.fenced(of_source(source) | {name: each for name, each in found.items() if each})


def _absolute(source: Source, url: str) -> str | None:
    try:
        return urljoin(source.final_url or "", url)
    except ValueError:
        return None


TOOLS: tuple[AnyTool, ...] = (
    Tool(
        "literature_retrieve",
        "Download a lead, or a public https url, as a source.",
        Retrieve,
        retrieve,
        charges={"retrievals": 1},
        allowed=lambda policy: policy.online_research,
        vet=_vet,
    ),
)
