"""Services over gRPC: deadlines, a signed actor on every call, and errors that arrive as they were raised."""

import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, cast

import grpc
import jwt
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from isaes.runtime.channel import SERVICES, implementation
from isaes.sdk.errors import (
    BadInput,
    Conflict,
    Denied,
    Forbidden,
    IsaesError,
    NoSandbox,
    NotFound,
    StorageFailure,
    Throttled,
    Unavailable,
)
from isaes_protos.common.v1.common_pb2 import Actor

CODES: dict[type[IsaesError], grpc.StatusCode] = {
    BadInput: grpc.StatusCode.INVALID_ARGUMENT,
    NotFound: grpc.StatusCode.NOT_FOUND,
    Conflict: grpc.StatusCode.ABORTED,
    Denied: grpc.StatusCode.UNAUTHENTICATED,
    Forbidden: grpc.StatusCode.PERMISSION_DENIED,
    Throttled: grpc.StatusCode.RESOURCE_EXHAUSTED,
    StorageFailure: grpc.StatusCode.DATA_LOSS,
    NoSandbox: grpc.StatusCode.FAILED_PRECONDITION,
    Unavailable: grpc.StatusCode.UNAVAILABLE,
    IsaesError: grpc.StatusCode.INTERNAL,
}
TOKEN_SECONDS = 120
QUICK_SECONDS = 60
SLOW_SECONDS = 3600
OPTIONS = [("grpc.max_receive_message_length", 32 << 20), ("grpc.max_reconnect_backoff_ms", 2000)]


class ActorTokens:
    """Services trust a caller's identity only in a short-lived token signed with the deployment's secret."""

    def __init__(self, secret: str) -> None:
        self._secret = secret

    def sign(self, actor: Actor, service: str) -> str:
        claims = {"actor": actor.SerializeToString().hex(), "aud": service, "exp": time.time() + TOKEN_SECONDS}
        return jwt.encode(claims, self._secret, "HS256")

    def verify(self, token: str, service: str) -> Actor:
        try:
            claims = jwt.decode(token, self._secret, ["HS256"], {"require": ["exp", "actor"]}, audience=service)
        except jwt.InvalidTokenError as error:
            raise Denied("The call has no valid actor token.") from error
        return Actor.FromString(bytes.fromhex(claims["actor"]))


class GrpcChannel:
    def __init__(self, addresses: Mapping[str, str], tokens: ActorTokens) -> None:
        self._channels = {name: grpc.aio.insecure_channel(address, OPTIONS) for name, address in addresses.items()}
        self._tokens = tokens

    async def call(self, service: str, method: MethodDescriptor, request: Any, actor: Actor) -> Message:
        with _raised_again(service):
            return cast(Message, await self._start(service, method, request, actor))

    async def stream(
        self, service: str, method: MethodDescriptor, request: Any, actor: Actor
    ) -> AsyncIterator[Message]:
        with _raised_again(service):
            async for response in self._start(service, method, request, actor):
                yield response

    async def aclose(self) -> None:
        for channel in self._channels.values():
            await channel.close()

    def _start(self, service: str, method: MethodDescriptor, request: Any, actor: Actor) -> Any:
        if service not in self._channels:
            raise Unavailable(f"PF_ISAES_PEERS has no address for the {service} service.")
        invoke = getattr(self._channels[service], _shape(method))(
            f"/{method.containing_service.full_name}/{method.name}",
            request_serializer=GetMessageClass(method.input_type).SerializeToString,
            response_deserializer=GetMessageClass(method.output_type).FromString,
        )
        return invoke(
            request,
            metadata=[("isaes-actor", self._tokens.sign(actor, service))],
            timeout=QUICK_SECONDS if method.name.startswith(("Get", "List", "Set")) else SLOW_SECONDS,
            wait_for_ready=True,
        )


@asynccontextmanager
async def serving(name: str, servicer: object, address: str, tokens: ActorTokens) -> AsyncIterator[None]:
    server = grpc.aio.server(options=OPTIONS)
    for contract in SERVICES[name]:
        handlers = {method.name: _handler(name, servicer, method, tokens) for method in contract.methods}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(contract.full_name, handlers)])
    try:
        server.add_insecure_port(address)
    except RuntimeError as error:
        raise BadInput(f"The {name} service cannot listen on {address}; check PF_ISAES_LISTEN.") from error
    await server.start()
    try:
        yield
    finally:
        await server.stop(grace=10)


def _handler(name: str, servicer: object, method: MethodDescriptor, tokens: ActorTokens) -> Any:
    work = implementation(servicer, method)

    @asynccontextmanager
    async def caller(context: Any) -> AsyncIterator[Actor]:
        try:
            yield tokens.verify(dict(context.invocation_metadata()).get("isaes-actor", ""), name)
        except IsaesError as error:
            await context.abort(code_of(error), str(error))

    async def answer(request: Any, context: Any) -> Any:
        async with caller(context) as actor:
            return await work(request, actor)

    async def stream(request: Any, context: Any) -> AsyncIterator[Any]:
        async with caller(context) as actor:
            async for response in work(request, actor):
                yield response

    return method_handler(method, stream if method.server_streaming else answer)


def method_handler(method: MethodDescriptor, behaviour: Any) -> Any:
    return getattr(grpc, f"{_shape(method)}_rpc_method_handler")(
        behaviour,
        request_deserializer=GetMessageClass(method.input_type).FromString,
        response_serializer=GetMessageClass(method.output_type).SerializeToString,
    )


def code_of(error: IsaesError) -> grpc.StatusCode:
    return next(code for kind, code in CODES.items() if isinstance(error, kind))


def _shape(method: MethodDescriptor) -> str:
    return "_".join(
        "stream" if streamed else "unary" for streamed in (method.client_streaming, method.server_streaming)
    )


@contextmanager
def _raised_again(service: str) -> Iterator[None]:
    try:
        yield
    except grpc.aio.AioRpcError as error:
        kind = next((kind for kind, code in CODES.items() if code == error.code()), Unavailable)
        details = error.details() or error.code().name
        raise kind(f"The {service} service did not answer: {details}" if kind is Unavailable else details) from None
