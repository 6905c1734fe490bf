"""What every provider adapter promises, checked against a server on loopback."""

import asyncio
import json
import traceback
from collections.abc import Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import httpx
from pydantic import SecretStr

from isaes.sdk.conformance.promises import Nonconforming, require
from isaes.sdk.investigator import Conversation, Reply, ToolSpec, Turn
from isaes.sdk.provider import Failure, ModelSettings, Provider, ProviderError
from isaes.sdk.record import Json

_KEY = "conformance-0123456789abcdef"
_RESULT = "result-of-the-call"
_TOOL = ToolSpec(name="add", description="Adds.", parameters={"type": "object", "properties": {}})
_OPENING = Conversation("Investigate.", "{}", [_TOOL], [])
_ECHO = json.dumps({"error": {"message": f"No, {_KEY}."}})
_FAILURES: dict[str, tuple[int | None, str, set[Failure]]] = {
    "a refused key": (401, _ECHO, {"provider_key"}),
    "a rate limit": (429, _ECHO, {"provider_throttled", "provider_quota"}),
    "a redirect": (307, "", {"provider_error"}),
    "a page that is no reply": (200, "<html>Welcome</html>", {"provider_error"}),
    "a dropped connection": (None, "", {"uncertain_request"}),
}


def check_provider(provider: Provider, answer: Json) -> Reply:
    """`answer` is a response body, in the provider's own form, that calls the tool `add`. Gives its reply.

    The adapter must send to `ModelSettings.base_url`.
    """
    with _serving(json.dumps(answer)) as server:
        settings = ModelSettings(model="model", api_key=SecretStr(_KEY), base_url=server.url, timeout_seconds=20)

        def ask(conversation: Conversation, settings: ModelSettings = settings) -> Reply:
            server.requests.clear()
            return asyncio.run(_respond(provider, settings, conversation, server))

        reply = ask(_OPENING)
        require(len(server.requests) == 1, f"One reply took {len(server.requests)} requests.")
        require([call.name for call in reply.calls] == [_TOOL.name], "The reply does not hold the one call of `add`.")
        turn = Turn(Reply.model_validate_json(reply.canonical()), [json.dumps({"said": _RESULT})])
        ask(replace(_OPENING, turns=[turn]))
        require(_RESULT.encode() in b"".join(server.requests), "A new adapter does not send the result of a call.")
        if provider.takes_transport:
            guard = httpx.MockTransport(lambda _: httpx.Response(200, json=answer))
            ask(_OPENING, settings.model_copy(update={"transport": guard}))
            require(not server.requests, "It sets `takes_transport`, yet a request went round the transport.")
        for failure, (server.status, server.body, reasons) in _FAILURES.items():
            try:
                ask(_OPENING)
            except ProviderError as error:
                require(error.reason in reasons, f"After {failure} the reason is {error.reason}, not in {reasons}.")
                require(_KEY not in "".join(traceback.format_exception(error)), f"After {failure} it shows the key.")
            except Exception as error:
                raise Nonconforming(f"After {failure} it raised {type(error).__name__}, not ProviderError.") from error
            else:
                raise Nonconforming(f"After {failure} it gave a reply.")
            require(len(server.requests) == 1, f"After {failure} it sent another request.")
    return reply


@dataclass
class _Server:
    body: str
    status: int | None = 200
    """None hangs up."""
    url: str = ""
    requests: list[bytes] = field(default_factory=list)


async def _respond(provider: Provider, settings: ModelSettings, conversation: Conversation, server: _Server) -> Reply:
    async with aclosing(provider.connect(settings)) as adapter:
        require(not server.requests, "`connect` sent a request.")
        return await adapter.respond(conversation)


@contextmanager
def _serving(body: str) -> Iterator[_Server]:
    server = _Server(body)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            server.requests.append(self.rfile.read(int(self.headers["Content-Length"] or 0)))
            if server.status is not None:
                self.send_response(server.status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Location", f"{server.url}/elsewhere")
                self.end_headers()
                self.wfile.write(server.body.encode())

        def log_message(self, *_: object) -> None:
            """Silent."""

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        server.url = f"http://127.0.0.1:{listener.server_port}"
        Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            listener.shutdown()
