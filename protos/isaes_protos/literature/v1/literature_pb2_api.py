# Generated from isaes_protos/literature/v1/literature.proto by protos/generate.py. Do not edit.
from collections.abc import AsyncIterator
from typing import Protocol

from isaes_protos.common.v1 import common_pb2
from isaes_protos.literature.v1 import literature_pb2


class LiteratureService(Protocol):
    async def search(self, request: literature_pb2.SearchRequest, actor: common_pb2.Actor, /) -> literature_pb2.Searched: ...
