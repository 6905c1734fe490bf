"""The literature service."""

import asyncio
import json
from functools import partial

from isaes.literature import citing, discovery, reading, retrieval
from isaes.runtime.idempotency import once
from isaes.runtime.service import Servicer
from isaes.sdk.errors import BadInput
from isaes.sdk.source import Source
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.literature.v1.literature_pb2 import (
    Cited,
    CiteRequest,
    Identified,
    IdentifyRequest,
    Reading,
    ReadRequest,
    Retrieved,
    RetrieveRequest,
    Searched,
    SearchRequest,
)
from isaes_protos.literature.v1.literature_pb2_api import LiteratureService


class LiteratureServicer(Servicer, LiteratureService):
    async def search(self, request: SearchRequest, actor: Actor) -> Searched:
        async def work() -> tuple[Searched, list[str]]:
            found, downloaded = await discovery.search(self.runtime, request)
            digest = await self.blobs.save(actor.project, found)
            return Searched(search_sha256=digest, download_bytes=downloaded), [digest]

        return await once(self.database, actor.project, request.key, Searched, work)

    async def retrieve(self, request: RetrieveRequest, actor: Actor) -> Retrieved:
        # The download is on record before extraction, so that waiting for a sandbox never repeats it.
        download = partial(retrieval.download, self.runtime, request, actor.project)
        answer = await once(self.database, actor.project, request.key, Retrieved, download)
        if answer.source_json:
            source = Source.model_validate_json(answer.source_json)
            source, _, answer.size = await reading.open_source(self.runtime, source, actor)
            answer.source_json = source.model_dump_json()
        return answer

    async def identify(self, request: IdentifyRequest, actor: Actor) -> Identified:
        work = partial(retrieval.identify, self.runtime, request)
        return await once(self.database, actor.project, request.key, Identified, work)

    async def read(self, request: ReadRequest, actor: Actor) -> Reading:
        return await reading.read(self.runtime, request, actor)

    async def cite(self, request: CiteRequest, actor: Actor) -> Cited:
        source, spans = Source.model_validate_json(request.source_json), json.loads(request.spans_json)
        if not spans:
            raise BadInput("You have read no text of this source; read the passage with literature_read first.")
        _, extraction, _ = await reading.open_source(self.runtime, source, actor)
        citation = await asyncio.to_thread(
            citing.cite, request.citation_id, source, extraction, spans, request.quote, whole_table=request.whole_table
        )
        return Cited(citation_json=citation.model_dump_json())
