# Generated from isaes_protos/presentation/v1/presentation.proto by protos/generate.py. Do not edit.
from collections.abc import AsyncIterator
from typing import Protocol

from isaes_protos.common.v1 import common_pb2
from isaes_protos.presentation.v1 import presentation_pb2


class PresentationService(Protocol):
    async def prepare_report(self, request: presentation_pb2.PrepareReportRequest, actor: common_pb2.Actor, /) -> presentation_pb2.Report: ...
    async def present(self, request: presentation_pb2.PresentRequest, actor: common_pb2.Actor, /) -> presentation_pb2.Presentation: ...
