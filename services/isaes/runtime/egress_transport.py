"""The egress guard as an httpx transport. It stands apart so that httpx is imported only when something is fetched."""

import contextlib
from collections.abc import Awaitable, Callable

import httpx

NEXT_ADDRESS_SECONDS = 5.0


class VettingTransport(httpx.AsyncBaseTransport):
    """Dials the very address that was vetted, so a second answer from DNS has nothing to change."""

    def __init__(self, vet: Callable[[httpx.URL], Awaitable[list[str]]], dialler: httpx.AsyncBaseTransport) -> None:
        self._vet = vet
        self._dialler = dialler

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        *earlier, last = await self._vet(request.url)
        timeout = request.extensions.get("timeout", {})
        for address in earlier:
            # Nothing has been sent when a connection fails, so trying the next address repeats no request.
            with contextlib.suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return await self._dial(request, address, timeout | {"connect": NEXT_ADDRESS_SECONDS})
        return await self._dial(request, last, timeout)

    async def _dial(self, request: httpx.Request, address: str, timeouts: dict[str, float]) -> httpx.Response:
        name = request.url.raw_host.decode("ascii").removesuffix(".")
        pinned = httpx.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={"sni_hostname": name, "timeout": timeouts},
        )
        pinned.headers["Host"] = name
        return await self._dialler.handle_async_request(pinned)
