"""Searches for leads, and looks up what has become of a work."""

from collections.abc import Sequence
from typing import cast, get_args

from isaes.literature.asking import Answer, ask_all
from isaes.literature.merging import merge
from isaes.literature.passages import best_passages
from isaes.runtime.database import timestamp
from isaes.runtime.service import Runtime
from isaes.sdk.discovery import Gap, Lead, Purpose, Search, Standing, bare_doi, terms_of
from isaes.sdk.errors import BadInput
from isaes.sdk.extraction import Block, Extraction
from isaes_protos.literature.v1.literature_pb2 import SearchRequest

LEADS_PER_SERVICE = 10
PASSAGE_BYTES = 600


async def search(runtime: Runtime, request: SearchRequest) -> tuple[Search, int]:
    """The search, and the bytes that it downloaded."""
    installed, query = runtime.plugins.discovery, request.query
    if not terms_of(query):
        raise BadInput("The query has no word to search for.")
    if request.purpose not in get_args(Purpose):
        raise BadInput(f"The purpose of a search is one of {', '.join(get_args(Purpose))}.")
    if unknown := [name for name in request.services if name not in installed]:
        raise BadInput(f"There is no service {unknown[0][:80]!r}; the services are {', '.join(installed)}.")
    services = [installed[name] for name in dict.fromkeys(request.services or installed)]
    requests = [(service, service.search(query, LEADS_PER_SERVICE)) for service in services]
    answers = await ask_all(runtime, requests, request.domain_allowlist, request.max_download_bytes)
    leads = merge([leads[:LEADS_PER_SERVICE] for leads in _lists(answers)], query)
    numbered = enumerate(leads[: request.max_leads or LEADS_PER_SERVICE], request.earlier_leads + 1)
    found = Search(
        query=query,
        purpose=cast(Purpose, request.purpose),
        searched_at=timestamp(),
        recipients=_recipients(answers),
        gaps=_gaps(answers),
        leads=tuple(lead.model_copy(update={"id": f"L{n}", "passage": _passage(lead, query)}) for n, lead in numbered),
    )
    return found, sum(answer.downloaded for answer in answers)


async def look_up(runtime: Runtime, doi: str, allowlist: Sequence[str], max_bytes: int) -> tuple[Standing, int]:
    """A work's record with its retractions and corrections, and the bytes downloaded. A failure is a gap."""
    doi = bare_doi(doi)
    services = runtime.plugins.discovery.values() if doi else ()
    requests = [(service, service.look_up(doi)) for service in services if service.look_up]
    answers = await ask_all(runtime, requests, allowlist, max_bytes)
    leads = merge([[lead for lead in leads[:1] if doi in lead.identities] for leads in _lists(answers)])
    standing = Standing(
        doi=doi,
        lead=leads[0] if leads else None,
        checked_by=leads[0].found_by if leads else (),
        recipients=_recipients(answers),
        gaps=_gaps(answers),
    )
    return standing, sum(answer.downloaded for answer in answers)


def _passage(lead: Lead, query: str) -> str:
    block = Block(kind="abstract", start=0, end=len(lead.abstract))
    best = best_passages(Extraction(format="text", text=lead.abstract, blocks=[block]), query, PASSAGE_BYTES)
    return best[0].text.strip() if best else ""


def _lists(answers: Sequence[Answer]) -> list[list[Lead]]:
    return [answer.outcome for answer in answers if isinstance(answer.outcome, list)]


def _gaps(answers: Sequence[Answer]) -> tuple[Gap, ...]:
    return tuple(answer.outcome for answer in answers if isinstance(answer.outcome, Gap))


def _recipients(answers: Sequence[Answer]) -> tuple[str, ...]:
    return tuple(answer.service for answer in answers if answer.sent)
