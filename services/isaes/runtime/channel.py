"""How services call each other: one typed client for each, over an in-process channel or over gRPC."""

import re
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar, cast

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message

from isaes_protos.accounts.v1 import accounts_pb2
from isaes_protos.accounts.v1.accounts_pb2_api import AccountsService
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.discussion.v1 import discussion_pb2
from isaes_protos.discussion.v1.discussion_pb2_api import DiscussionService
from isaes_protos.executor.v1 import executor_pb2
from isaes_protos.executor.v1.executor_pb2_api import ExecutorService
from isaes_protos.investigation.v1 import investigation_pb2
from isaes_protos.investigation.v1.investigation_pb2_api import InvestigationService
from isaes_protos.lifecycle.v1 import lifecycle_pb2
from isaes_protos.lifecycle.v1.lifecycle_pb2_api import LifecycleService
from isaes_protos.literature.v1 import literature_pb2
from isaes_protos.literature.v1.literature_pb2_api import LiteratureService
from isaes_protos.policy.v1 import policy_pb2
from isaes_protos.policy.v1.policy_pb2_api import PolicyService
from isaes_protos.presentation.v1 import presentation_pb2
from isaes_protos.presentation.v1.presentation_pb2_api import PresentationService
from isaes_protos.revisions.v1 import revisions_pb2
from isaes_protos.revisions.v1.revisions_pb2_api import RevisionsService
from isaes_protos.workflow.v1 import workflow_pb2
from isaes_protos.workflow.v1.workflow_pb2_api import WorkflowService

M = TypeVar("M", bound=Message)

_MODULES = {
    "lifecycle": [lifecycle_pb2],
    "policy": [policy_pb2, accounts_pb2],
    "executor": [executor_pb2],
    "workflow": [workflow_pb2],
    "literature": [literature_pb2],
    "presentation": [presentation_pb2, revisions_pb2],
    "investigation": [investigation_pb2, discussion_pb2],
}
SERVICES: dict[str, list[ServiceDescriptor]] = {
    name: [contract for module in modules for contract in module.DESCRIPTOR.services_by_name.values()]
    for name, modules in _MODULES.items()
}
"""The contracts of each service. Its one servicer implements them all, and `Peers` has a client for each."""


class Channel(Protocol):
    """`request` is a message, or an async iterator of them where the method takes a stream."""

    async def call(self, service: str, method: MethodDescriptor, request: Any, actor: Actor) -> Message: ...

    def stream(self, service: str, method: MethodDescriptor, request: Any, actor: Actor) -> AsyncIterator[Message]: ...


@dataclass(frozen=True)
class Peers:
    lifecycle: LifecycleService
    policy: PolicyService
    accounts: AccountsService
    executor: ExecutorService
    workflow: WorkflowService
    literature: LiteratureService
    presentation: PresentationService
    revisions: RevisionsService
    investigation: InvestigationService
    discussion: DiscussionService

    @classmethod
    def over(cls, channel: Channel) -> "Peers":
        def client(name: str, contract: ServiceDescriptor) -> Any:
            return SimpleNamespace(
                **{
                    python_name(method): partial(
                        channel.stream if method.server_streaming else channel.call, name, method
                    )
                    for method in contract.methods
                }
            )

        contracts = ((name, contract) for name, each in SERVICES.items() for contract in each)
        return cls(**{each.name.removesuffix("Service").lower(): client(name, each) for name, each in contracts})


class InProcessChannel:
    """Calls servicers directly. Messages are copied, so that neither side can see a change that the other makes."""

    def __init__(self) -> None:
        self.servicers: dict[str, object] = {}

    async def call(self, service: str, method: MethodDescriptor, request: Any, actor: Actor) -> Message:
        sent = (_copy(part) async for part in request) if method.client_streaming else _copy(request)
        return _copy(cast(Message, await implementation(self.servicers[service], method)(sent, actor)))

    async def stream(
        self, service: str, method: MethodDescriptor, request: Any, actor: Actor
    ) -> AsyncIterator[Message]:
        async for response in implementation(self.servicers[service], method)(_copy(request), actor):
            yield _copy(response)


def implementation(servicer: object, method: MethodDescriptor) -> Callable[[Any, Actor], Any]:
    return cast(Callable[[Any, Actor], Any], getattr(servicer, python_name(method)))


def python_name(method: MethodDescriptor) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", method.name).lower()


def _copy(message: M) -> M:
    return type(message).FromString(message.SerializeToString())
