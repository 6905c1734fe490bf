"""The one way to a client: the services in this process, or a server's."""

import ipaddress
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from urllib.parse import SplitResult, urlsplit

from isaes.cli.client import Client
from isaes.runtime.channel import Peers
from isaes.runtime.settings import Settings, load_settings
from isaes.sdk.errors import BadInput, Denied
from isaes_protos.common.v1.common_pb2 import Actor


@asynccontextmanager
async def connect(settings: Settings) -> AsyncIterator[Client]:
    if not settings.server:
        from isaes.cli.wiring import OWNER, embedded

        async with embedded(settings) as services:
            yield Client(services.runtime.peers, OWNER, services)
        return

    from isaes.cli.remote import RestChannel

    local = _is_loopback(_address(settings.server))
    token = _token(settings, settings.server, local=local)
    # A proxy named in the environment would be handed a token that is meant never to leave this machine.
    async with aclosing(RestChannel(settings.server, token, proxies=not local)) as channel:
        yield Client(Peers.over(channel), Actor())  # The server takes the actor from the token.


def settings_at(server: str | None) -> Settings:
    """`--server` outranks PF_ISAES_SERVER, and an empty one means no server."""
    settings = load_settings()
    return settings if server is None else settings.model_copy(update={"server": server})


def _address(server: str) -> SplitResult:
    try:
        url = urlsplit(server)
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid or not server.isprintable() or any(mark in server for mark in "@?# \\"):
        raise BadInput("A server is named by a plain URL, such as https://isaes.example.org or http://127.0.0.1:8000.")
    if url.scheme == "http" and not _is_loopback(url):
        raise BadInput(f"The token would travel to {url.hostname} unencrypted; use https://, or an SSH tunnel.")
    return url


def _is_loopback(url: SplitResult) -> bool:
    try:
        return url.hostname == "localhost" or ipaddress.ip_address(url.hostname or "").is_loopback
    except ValueError:
        return False


def _token(settings: Settings, server: str, *, local: bool) -> str:
    file = settings.home / "token"
    if settings.token:
        token = settings.token.get_secret_value().strip()
    elif not local:
        raise Denied(f"Set PF_ISAES_TOKEN to your token for {server}.")
    else:
        try:
            token = file.read_text(errors="replace").strip()
        except OSError as error:
            raise Denied(f"{file} cannot be read ({error.strerror}); set PF_ISAES_TOKEN for {server}.") from None
    if not token or not all("!" <= letter <= "~" for letter in token):
        raise Denied("The token is empty, or has spaces or letters outside ASCII; check PF_ISAES_TOKEN.")
    return token
