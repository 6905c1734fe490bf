"""`isaes serve`: every service and the gateway in one process. Also the gateway alone, for a cluster."""

import asyncio
import gc
import logging
import sys
from contextlib import aclosing
from functools import partial

from isaes.cli.cluster import stop_signal
from isaes.cli.monitor import Monitor, answers
from isaes.cli.wiring import embedded
from isaes.gateway.door import Door
from isaes.gateway.health import check_ready
from isaes.gateway.server import Addresses, listening
from isaes.policy.standalone import OWNER, owner_token
from isaes.runtime.logs import log_as_json
from isaes.runtime.metrics import MeasuredChannel
from isaes.runtime.peer_tls import peer_tls
from isaes.runtime.rpc import ActorTokens, GrpcChannel
from isaes.runtime.settings import Settings, load_settings
from isaes.runtime.tracing import export_to
from isaes.sdk.errors import BadInput
from isaes_protos.accounts.v1.accounts_pb2 import Nothing


def serve_command(host: str, port: int, grpc_port: int | None) -> None:
    settings = load_settings()
    log_as_json("serve", settings, logging.WARNING)
    with export_to(settings.trace_collector, "serve"):
        asyncio.run(_serve(settings, host, port, grpc_port))


async def _serve(settings: Settings, host: str, port: int, grpc_port: int | None) -> None:
    stopping = stop_signal()
    monitor = Monitor(stopping)
    async with monitor.listening(settings.monitor_listen), embedded(settings) as services:
        if not settings.hosted:
            owner_token(settings)
        door = Door(MeasuredChannel(services.channel), settings)
        async with listening(door, settings, host, port, grpc_port) as addresses, asyncio.TaskGroup() as tasks:
            work = [services.dispatcher.run(), *(each.supervise() for each in services.servicers.values())]
            background = [tasks.create_task(each) for each in work]
            monitor.check, monitor.census = partial(answers, services.runtime.database), services.runtime.database
            _announce(addresses, host)
            if not settings.hosted:
                code = (await door.peers.accounts.create_sign_in_code(Nothing(), OWNER)).code
                print(
                    f"Open the workbench (once, within ten minutes): {addresses.rest}/sign-in?code={code}", flush=True
                )
            gc.freeze()
            await stopping.wait()
            print("Stopping: calls in progress will finish first.", file=sys.stderr)
            for task in background:
                task.cancel()
            door.closing.set()
            # Before the listeners close, so that whoever waits on an investigation gets an answer.
            await services.servicers["investigation"].aclose()


async def run_gateway(settings: Settings, tokens: ActorTokens) -> None:
    host, _, port = settings.listen.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise BadInput(f"PF_ISAES_LISTEN must be HOST:PORT, not {settings.listen!r}.")
    stopping, host = stop_signal(), host.strip("[]")
    monitor = Monitor(stopping)
    async with (
        monitor.listening(settings.monitor_listen),
        aclosing(GrpcChannel(settings.peers, tokens, peer_tls(settings))) as channel,
    ):
        door = Door(MeasuredChannel(channel), settings)
        async with listening(door, settings, host, settings.rest_port, int(port)) as addresses:
            monitor.check = partial(check_ready, door)
            _announce(addresses, host)
            await stopping.wait()


def _announce(addresses: Addresses, host: str) -> None:
    print(f"Serving REST at {addresses.rest} and gRPC at {addresses.grpc}", flush=True)
    if addresses.rest.startswith("http:") and host not in ("127.0.0.1", "::1", "localhost"):
        print("Without TLS, here or in a proxy, tokens cross the network in the clear.", file=sys.stderr)
