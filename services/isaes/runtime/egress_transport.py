"""The egress guard as an httpx transport. It stands apart so that httpx is imported only when something is fetched."""

import contextlib
from collections.abc import Awaitable, Callable

import httpx

from isaes.runtime.egress import NotFetched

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


class BoundedTransport(httpx.AsyncBaseTransport):
    """For a client that knows nothing of the guard: refusals are httpx's own errors, and an answer has a size limit."""

    def __init__(self, guarded: httpx.AsyncBaseTransport, max_bytes: int) -> None:
        self._guarded = guarded
        self._max_bytes = max_bytes

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        # httpx would inflate a compressed answer after it had been measured.
        request.headers["Accept-Encoding"] = "identity"
        try:
            response = await self._guarded.handle_async_request(request)
        except NotFetched as error:
            raise httpx.ConnectError(str(error).rstrip(".")) from None
        content = bytearray()
        async with contextlib.aclosing(response):
            if response.headers.get("content-encoding", "identity").lower() != "identity":
                raise httpx.ReadError("the answer is compressed, which was not asked for")
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > self._max_bytes:
                    raise httpx.ReadError(f"the answer is larger than {self._max_bytes:,} bytes")
        return httpx.Response(response.status_code, headers=response.headers, content=bytes(content))
