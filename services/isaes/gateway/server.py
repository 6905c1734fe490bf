"""Listens for REST and gRPC, and stops gracefully."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import grpc
import uvicorn

from isaes.gateway.door import Door
from isaes.gateway.rest import rest_app
from isaes.gateway.rpc import grpc_server
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput

GRACE_SECONDS = 10
IDLE_SECONDS = 75
HIGHEST_PORT = 65535


@dataclass(frozen=True)
class Addresses:
    rest: str
    grpc: str


@contextlib.asynccontextmanager
async def listening(
    door: Door, settings: Settings, host: str, port: int, grpc_port: int | None = None
) -> AsyncIterator[Addresses]:
    """On leaving, requests in progress get GRACE_SECONDS to finish."""
    written = f"[{host}]" if ":" in host else host
    with _bind(host, port) as listener:
        port, rpc, tls = listener.getsockname()[1], grpc_server(door), _tls(settings)
        # Asked for no port in particular, gRPC takes the next one or any other, and /readyz tells which.
        choices = [min(port + 1, HIGHEST_PORT), 0] if grpc_port is None else [grpc_port]
        grpc_port = _bind_grpc(rpc, written, choices, tls)
        config = uvicorn.Config(
            rest_app(door, grpc_port),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=GRACE_SECONDS,
            ssl_certfile=settings.tls_certificate,
            ssl_keyfile=settings.tls_key,
        )
        rest = _RestServer(config)
        await rpc.start()
        serving = asyncio.create_task(rest.serve([listener]))
        try:
            yield Addresses(f"{'https' if tls else 'http'}://{written}:{port}", f"{written}:{grpc_port}")
        finally:
            door.closing.set()
            rest.should_exit = True
            await asyncio.gather(serving, rpc.stop(GRACE_SECONDS))


class _RestServer(uvicorn.Server):
    def capture_signals(self) -> Any:
        """Signals belong to the command, which has services to close as well."""
        return contextlib.nullcontext()


def _bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise BadInput(f"ISAES cannot listen on {host}, port {port}: {error.strerror}.") from None
    # asyncio leaves this off for a socket that it did not make, and every reply then waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _bind_grpc(server: grpc.aio.Server, host: str, ports: list[int], tls: grpc.ServerCredentials | None) -> int:
    for port in ports:
        with contextlib.suppress(RuntimeError):
            address = f"{host}:{port}"
            return server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
    raise BadInput(f"ISAES cannot listen for gRPC on {host}, port {ports[0]}; choose another.")


def _tls(settings: Settings) -> grpc.ServerCredentials | None:
    certificate, key = settings.tls_certificate, settings.tls_key
    if not certificate and not key:
        return None
    if not certificate or not key:
        raise BadInput("TLS needs both PF_ISAES_TLS_CERTIFICATE and PF_ISAES_TLS_KEY.")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError as error:
        raise BadInput(f"{certificate} and {key} must be a PEM certificate and its unencrypted key: {error}.") from None
    return grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
