"""The literature service."""

from isaes.literature import discovery
from isaes.runtime.idempotency import once
from isaes.runtime.service import Servicer
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.literature.v1.literature_pb2 import Searched, SearchRequest
from isaes_protos.literature.v1.literature_pb2_api import LiteratureService


class LiteratureServicer(Servicer, LiteratureService):
    async def search(self, request: SearchRequest, actor: Actor) -> Searched:
        async def work() -> tuple[Searched, list[str]]:
            found, downloaded = await discovery.search(self.runtime, request)
            digest = await self.blobs.save(actor.project, found)
            return Searched(search_sha256=digest, download_bytes=downloaded), [digest]

        return await once(self.database, actor.project, request.key, Searched, work)
