"""Services over gRPC: deadlines, a signed actor on every call, and errors that arrive as they were raised."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, cast

import grpc
import jwt
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from isaes.runtime import metrics
from isaes.runtime.channel import SERVICES, implementation
from isaes.runtime.logs import investigation_id
from isaes.runtime.peer_tls import PeerTls
from isaes.runtime.tracing import span, traceparent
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
OPTIONS: list[tuple[str, Any]] = [
    ("grpc.max_receive_message_length", 32 << 20),
    # Pings find a peer that has frozen or lost its network, long before a slow call's deadline would.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
]
CLIENT_OPTIONS = [
    *OPTIONS,
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
    ("grpc.enable_http_proxy", 0),
]
SERVER_OPTIONS = [
    *OPTIONS,
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    # A client looks up the name again only when a connection ends, and so finds new replicas. Its calls go on.
    ("grpc.max_connection_age_ms", 120_000),
    ("grpc.so_reuseport", 0),
]

log = logging.getLogger(__name__)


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
    def __init__(self, addresses: Mapping[str, str], tokens: ActorTokens, tls: PeerTls | None = None) -> None:
        self._channels = {
            name: grpc.aio.secure_channel(at, tls.client, [*CLIENT_OPTIONS, ("grpc.ssl_target_name_override", name)])
            if tls
            else grpc.aio.insecure_channel(at, CLIENT_OPTIONS)
            for name, at in addresses.items()
        }
        self._tokens = tokens

    async def call(self, service: str, method: MethodDescriptor, request: Any, actor: Actor) -> Message:
        await self._reach(service)
        with _raised_again(service):
            return cast(Message, await self._start(service, method, request, actor))

    async def stream(
        self, service: str, method: MethodDescriptor, request: Any, actor: Actor
    ) -> AsyncIterator[Message]:
        await self._reach(service)
        with _raised_again(service):
            async for response in self._start(service, method, request, actor):
                yield response

    async def aclose(self) -> None:
        for channel in self._channels.values():
            await channel.close()

    async def _reach(self, service: str) -> None:
        """Waits for a replica before the actor is signed, since the token could expire in a long outage."""
        if service not in self._channels:
            raise Unavailable(f"PF_ISAES_PEERS has no address for the {service} service.")
        try:
            async with asyncio.timeout(QUICK_SECONDS):
                await self._channels[service].channel_ready()
        except TimeoutError:
            raise Unavailable(f"The {service} service could not be reached in {QUICK_SECONDS} s.") from None

    def _start(self, service: str, method: MethodDescriptor, request: Any, actor: Actor) -> Any:
        invoke = getattr(self._channels[service], _shape(method))(
            f"/{method.containing_service.full_name}/{method.name}",
            request_serializer=GetMessageClass(method.input_type).SerializeToString,
            response_deserializer=GetMessageClass(method.output_type).FromString,
        )
        return invoke(
            request,
            metadata=[
                ("isaes-actor", self._tokens.sign(actor, service)),
                ("isaes-investigation", investigation_id.get()),
                ("traceparent", traceparent()),
            ],
            timeout=QUICK_SECONDS if method.name.startswith(("Get", "List", "Set")) else SLOW_SECONDS,
        )


@asynccontextmanager
async def serving(
    name: str, servicer: object, address: str, tokens: ActorTokens, tls: PeerTls | None = None, grace_seconds: int = 10
) -> AsyncIterator[None]:
    """On leaving, new calls go to other replicas, and those in progress get `grace_seconds` to finish."""
    server = grpc.aio.server(options=SERVER_OPTIONS)
    for contract in SERVICES[name]:
        handlers = {method.name: _handler(name, servicer, method, tokens) for method in contract.methods}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(contract.full_name, handlers)])
    try:
        if tls:
            server.add_secure_port(address, tls.server)
        else:
            server.add_insecure_port(address)
    except RuntimeError as error:
        raise BadInput(f"The {name} service cannot listen on {address}; check PF_ISAES_LISTEN.") from error
    await server.start()
    try:
        yield
    finally:
        await server.stop(grace_seconds)


def _handler(name: str, servicer: object, method: MethodDescriptor, tokens: ActorTokens) -> Any:
    work = implementation(servicer, method)

    @asynccontextmanager
    async def caller(context: Any) -> AsyncIterator[Actor]:
        sent = dict(context.invocation_metadata())
        try:
            with metrics.timed(metrics.calls, name, method.name):
                actor = tokens.verify(sent.get("isaes-actor", ""), name)
                investigation_id.set(sent.get("isaes-investigation", ""))
                with span(f"{name}/{method.name}", sent.get("traceparent", "")):
                    yield actor
        except IsaesError as error:
            await context.abort(code_of(error), str(error))
        except Exception as error:
            # Told apart from an outage, so that the caller does not try it again.
            log.exception("%s failed.", method.name)
            await context.abort(
                CODES[IsaesError], f"{type(error).__name__} was raised; the {name} log has the details."
            )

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
