"""The public methods over gRPC, with reflection and health."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health_pb2
from grpc_reflection.v1alpha import reflection

from isaes.gateway.door import Caller, Door, bearer
from isaes.gateway.health import check_ready
from isaes.gateway.limits import MESSAGE_BYTES
from isaes.gateway.routes import ROUTES, Route
from isaes.runtime.rpc import code_of, method_handler
from isaes.sdk.errors import IsaesError, Unavailable

CONTRACTS = sorted({route.method.containing_service.full_name for route in ROUTES.values()})
HEALTH = health_pb2.DESCRIPTOR.services_by_name["Health"]

log = logging.getLogger(__name__)


def grpc_server(door: Door) -> grpc.aio.Server:
    # By default gRPC would share a port with whoever has it already, and each would get some of the calls.
    server = grpc.aio.server(options=[("grpc.max_receive_message_length", MESSAGE_BYTES), ("grpc.so_reuseport", 0)])
    for route in ROUTES.values():
        contract, handlers = route.method.containing_service.full_name, {route.method.name: _handler(door, route)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(contract, handlers)])
    check = method_handler(HEALTH.methods_by_name["Check"], partial(_check_health, door))
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(HEALTH.full_name, {"Check": check})])
    reflection.enable_server_reflection([*CONTRACTS, HEALTH.full_name, reflection.SERVICE_NAME], server)
    return server


def _handler(door: Door, route: Route) -> Any:
    @asynccontextmanager
    async def admitted(context: Any) -> AsyncIterator[Caller]:
        credential = bearer(dict(context.invocation_metadata()).get("authorization", ""))
        address = context.peer().partition(":")[2].rpartition(":")[0]
        try:
            yield await door.admit(route, credential, address)
        except IsaesError as error:
            await context.abort(code_of(error), str(error)[:2000])
        except Exception:
            # gRPC would send the exception's own text, which may name paths or quote records.
            log.exception("%s failed.", route.method.name)
            await context.abort(
                grpc.StatusCode.INTERNAL, "ISAES failed unexpectedly; the server's log has the details."
            )

    async def answer(request: Any, context: Any) -> Any:
        async with admitted(context) as caller:
            return await door.call(route, _whole(request, context) if route.is_upload else request, caller)

    async def stream(request: Any, context: Any) -> AsyncIterator[Any]:
        async with admitted(context) as caller:
            async for response in door.stream(route, request, caller):
                yield response

    return method_handler(route.method, stream if route.method.server_streaming else answer)


async def _whole(messages: AsyncIterator[Any], context: Any) -> AsyncIterator[Any]:
    """A cancelled upload ends just as a finished one does. Only writing to the call tells them apart."""
    async for message in messages:
        yield message
    try:
        await context.send_initial_metadata(())
    except grpc.aio.BaseError:
        raise Unavailable("The upload was cut short, so nothing was kept.") from None


async def _check_health(door: Door, request: Any, context: Any) -> Any:
    if request.service not in ("", *CONTRACTS):
        await context.abort(grpc.StatusCode.NOT_FOUND, "There is no such service.")
    try:
        await check_ready(door)
    except Unavailable:
        return health_pb2.HealthCheckResponse(status="NOT_SERVING")
    return health_pb2.HealthCheckResponse(status="SERVING")
