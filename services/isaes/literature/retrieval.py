"""Downloads a source through the guard, and finds out what work it is."""

from isaes.literature import discovery
from isaes.runtime.database import timestamp
from isaes.runtime.egress import MAX_BYTES, NotFetched, Refused
from isaes.runtime.service import Runtime
from isaes.sdk.source import Source, Work
from isaes_protos.literature.v1.literature_pb2 import Identified, IdentifyRequest, Retrieved, RetrieveRequest


async def download(runtime: Runtime, request: RetrieveRequest, project: str) -> tuple[Retrieved, list[str]]:
    """The response, and the blobs that it needs."""
    limit = min(MAX_BYTES, request.max_download_bytes)
    try:
        fetched = await runtime.egress.fetch(request.url, request.domain_allowlist, limit)
    except NotFetched as error:
        over_budget = limit < MAX_BYTES and isinstance(error, Refused) and error.rule == "size"
        return Retrieved(failure=str(error), over_budget=over_budget, download_bytes=error.downloaded), []
    size = len(fetched.content)
    if fetched.status != 200 or not size:
        barred = " ISAES does not sign in or pass a paywall." if fetched.status in (401, 402, 403) else ""
        failure = f"The server answered with status {fetched.status}{'' if size else ' and no content'}.{barred}"
        return Retrieved(failure=failure, download_bytes=size), []
    [digest] = await runtime.blobs.put(project, [fetched.content])
    source = Source(
        id=request.source_id,
        kind="retrieved",
        name=request.url,
        sha256=digest,
        size=size,
        purpose=request.purpose,
        lead=request.lead_id or None,
        final_url=fetched.final_url,
        retrieved_at=timestamp(),
        content_type=fetched.content_type[:200],
        work=Work.model_validate_json(request.work_json or "{}"),
    )
    return Retrieved(source_json=source.model_dump_json(), download_bytes=size), [digest]


async def identify(runtime: Runtime, request: IdentifyRequest) -> tuple[Identified, list[str]]:
    """A service that gives no answer leaves the work as it was: unchecked, and never clear."""
    work = Work.model_validate_json(request.work_json)
    found, downloaded = await discovery.look_up(runtime, work.doi, request.domain_allowlist, request.max_download_bytes)
    if found.lead:
        listed = Work.of(found.lead)
        # Anyone can print a DOI, so a registry's record does not make the document that work.
        known = {
            "identifiers": tuple(sorted({*work.identifiers, *listed.identifiers})),
            "notices": tuple(dict.fromkeys(work.notices + listed.notices)),
            "standing": next(
                (each for each in ("retracted", "corrected") if each in (work.standing, listed.standing)), "clear"
            ),
        }
        work = work.model_copy(update=known)
    work = work.model_copy(update={"recipients": found.recipients})
    return Identified(work_json=work.model_dump_json(), download_bytes=downloaded), []
