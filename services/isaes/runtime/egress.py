"""The guard on requests to destinations that a model, a source or a user chose.

Only credential-free HTTPS on port 443 to a public address passes. No setting changes that: a test hands in a resolver
and a transport, and the vetting still sits above both.
"""

from __future__ import annotations

import asyncio
import re
import socket
import zlib
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING, Literal, cast

from isaes.sdk.errors import BadInput

if TYPE_CHECKING:
    import httpx

Resolver = Callable[[str], Awaitable[Sequence[str]]]
Rule = Literal["url", "https", "port", "credentials", "host_name", "allowlist", "public_address", "redirects", "size"]

MAX_BYTES = 8 << 20
MAX_REDIRECTS = 5
DEADLINE_SECONDS = 60.0
REDIRECTS = (301, 302, 303, 307, 308)
HEADERS = {"User-Agent": "ISAES", "Accept": "*/*", "Accept-Encoding": "gzip"}

# The last label starts with a letter. That shuts out every spelling of an address: 127.1, 0x7f.1, 2130706433.
HOST_NAME = re.compile(r"(?=.{1,253}$)([a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{0,62}")
NAT64 = ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ip_network("2000::/3")
# Blocks that some versions of Python call global. The last IPv4 one is Azure's platform address.
SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "3fff::/20")))


class NotFetched(BadInput):
    """The content could not be had."""

    downloaded = 0
    """Bytes that arrived before that was clear."""
    contacted = False
    """Whether any host may have seen the request."""


class Refused(NotFetched):
    def __init__(self, rule: Rule, reason: str) -> None:
        super().__init__(f"Refused by the {rule} rule: {reason}.")
        self.rule = rule


@dataclass(frozen=True)
class Fetched:
    content: bytes
    """Decompressed."""
    final_url: str
    status: int
    content_type: str
    """As the server sent it, with any charset."""
    headers: Mapping[str, str]
    """Names are in lower case."""


@dataclass
class _Progress:
    max_bytes: int
    content: bytearray = field(default_factory=bytearray)
    contacted: bool = False


class Egress:
    def __init__(self, resolver: Resolver | None = None, transport: httpx.AsyncBaseTransport | None = None) -> None:
        """`transport` is handed requests whose URL holds the vetted address, and whose Host and SNI hold the name."""
        self._resolver = resolver or resolve
        self._transport = transport

    async def fetch(
        self,
        url: str,
        allowlist: Sequence[str] = (),
        max_bytes: int = MAX_BYTES,
        *,
        headers: Mapping[str, str] | None = None,
        seconds: float = DEADLINE_SECONDS,
    ) -> Fetched:
        """GETs `url`, following redirects, and returns any final status. Raises NotFetched, or its kind Refused.

        An empty allowlist admits every public host. `headers` go to the host of `url` alone.
        """
        import httpx

        progress = _Progress(max_bytes)
        try:
            async with asyncio.timeout(seconds):
                return await self._follow(httpx.URL(url), allowlist, headers or {}, progress)
        except NotFetched as error:
            failure = error
        except (httpx.InvalidURL, UnicodeError) as error:
            failure = Refused("url", f"the address is malformed ({str(error).rstrip('.')})")
        except TimeoutError:
            failure = NotFetched(f"The answer was not complete within the deadline of {seconds:.3g} s.")
        except (httpx.TransportError, OSError, zlib.error) as error:
            failure = NotFetched(f"The download failed: {str(error).rstrip('.') or type(error).__name__}.")
        failure.downloaded = min(len(progress.content), max_bytes)
        failure.contacted = progress.contacted
        raise failure

    def transport(self, allowlist: Sequence[str] = ()) -> httpx.AsyncBaseTransport:
        """For an `httpx.AsyncClient(transport=..., trust_env=False)`: each request is vetted, or raises Refused.

        The size limit and the deadline of `fetch` are then the client's to set.
        """
        from isaes.runtime.egress_transport import VettingTransport

        return VettingTransport(lambda url: self.vet(url, allowlist), self._dialler)

    async def vet(self, url: httpx.URL, allowlist: Sequence[str] = ()) -> list[str]:
        """The addresses at which `url` may be dialled. One that is not public condemns them all."""
        host = vet_url(url, allowlist)
        try:
            addresses = list(dict.fromkeys(await self._resolver(host)))
        except OSError as error:
            raise NotFetched(f"The name {host} could not be resolved ({error}).") from error
        if not addresses:
            raise NotFetched(f"The name {host} has no address.")
        if not all(is_public(address) for address in addresses):
            # Naming the address would let a source or a model map the private network.
            raise Refused("public_address", f"{host} resolves to an address that is not public")
        return addresses

    async def _follow(
        self, url: httpx.URL, allowlist: Sequence[str], headers: Mapping[str, str], progress: _Progress
    ) -> Fetched:
        import httpx

        from isaes.runtime.egress_transport import VettingTransport

        async def vet(url: httpx.URL) -> list[str]:
            addresses = await self.vet(url, allowlist)
            progress.contacted = True
            return addresses

        transport, first_host = VettingTransport(vet, self._dialler), url.raw_host
        for _ in range(MAX_REDIRECTS + 1):
            sent = {**HEADERS, **(headers if url.raw_host == first_host else {})}
            response = await transport.handle_async_request(httpx.Request("GET", url, headers=sent))
            try:
                if response.status_code in REDIRECTS and "location" in response.headers:
                    url = url.join(response.headers["location"])
                    continue
                await _read(response, progress.content, progress.max_bytes)
            finally:
                await response.aclose()
            kind = response.headers.get("content-type", "")
            return Fetched(bytes(progress.content), str(url), response.status_code, kind, dict(response.headers))
        raise Refused("redirects", f"there are more than {MAX_REDIRECTS} redirects")

    @cached_property
    def _dialler(self) -> httpx.AsyncBaseTransport:
        import httpx

        # A pool would be keyed by address, and lend one name's verified connection to another name.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        return self._transport or httpx.AsyncHTTPTransport(trust_env=False, limits=limits)


def vet_url(url: httpx.URL, allowlist: Sequence[str]) -> str:
    """The host name, if nothing in the URL itself breaks a rule."""
    host = url.raw_host.decode("ascii").lower().removesuffix(".")
    if url.scheme != "https":
        raise Refused("https", "only addresses that begin with https:// are fetched")
    if url.userinfo:
        raise Refused("credentials", "the address holds a user name or password")
    if url.port not in (None, 443):
        raise Refused("port", f"only port 443 is used, not {url.port}")
    if not HOST_NAME.fullmatch(host):
        raise Refused("host_name", f"{host[:80]!r} is not a public host name, and numeric addresses are not fetched")
    if not is_listed(host, allowlist):
        raise Refused("allowlist", f"{host} is not in the policy's domain_allowlist")
    return host


def is_listed(host: str, allowlist: Sequence[str]) -> bool:
    return not allowlist or any(f".{host}".endswith(f".{domain.lower()}") for domain in allowlist)


def is_public(text: str) -> bool:
    """An IPv6 address that carries an IPv4 one is judged by what it carries."""
    try:
        address = ip_address(text)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        if address.scope_id:
            return False
        translated = IPv4Address(address.packed[-4:]) if address in NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    if isinstance(address, IPv6Address) and address not in GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in block for block in SPECIAL)


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, 443, type=socket.SOCK_STREAM)
    return [str(address[0]) for *_, address in found]


async def _read(response: httpx.Response, content: bytearray, max_bytes: int) -> None:
    """Inflates no more than the limit allows, where httpx would inflate each chunk whole."""
    too_large = Refused("size", f"the content is larger than {max_bytes:,} bytes")
    encoding = response.headers.get("content-encoding", "").strip().lower()
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if encoding in ("gzip", "x-gzip", "deflate") else None
    if not inflater and encoding not in ("", "identity"):
        raise NotFetched(f"The server used the content encoding {encoding[:40]!r}, which was not asked for.")
    announced = response.headers.get("content-length", "")
    if announced.isdecimal() and float(announced) > max_bytes:
        raise too_large
    received = 0
    async for chunk in cast(AsyncIterable[bytes], response.stream):
        received += len(chunk)
        content += inflater.decompress(chunk, max_bytes + 1 - len(content)) if inflater else chunk
        if max(received, len(content)) > max_bytes:
            raise too_large
    if inflater and received and (not inflater.eof or inflater.unused_data):
        raise NotFetched("The compressed content is cut short, or is followed by other data.")
