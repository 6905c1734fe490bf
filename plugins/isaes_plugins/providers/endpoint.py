"""What all adapters share: one POST, never repeated or redirected, and failures that do not hold the key."""

import asyncio
import json
import re
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache

import httpx
from pydantic import ValidationError

from isaes.sdk.errors import BadInput, explain
from isaes.sdk.investigator import Reply
from isaes.sdk.provider import Failure, ModelSettings, ProviderError
from isaes.sdk.record import Json
from isaes_plugins.providers.rejections import Diagnosis, Rejection, diagnose, own_words

CONNECT_SECONDS = 15
QUOTED_CHARACTERS = 400
# A shorter key is a local server's placeholder ("ollama", "x"); striking it out would corrupt ordinary words.
SHORTEST_SECRET = 8

ADVICE: dict[Failure, str] = {
    "provider_throttled": "The provider is busy or is limiting requests.",
    "provider_quota": "The account's quota or credit is spent.",
    "provider_capacity": "The conversation does not fit the model's context; use a model or setting with more.",
    "provider_key": "The provider did not accept PF_AI_API_KEY.",
    "provider_refusal": "The provider's content filter refused the request.",
}


class Endpoint:
    """An adapter supplies the address, the header that carries the key, and how to tell its rejections apart."""

    def __init__(
        self,
        url: httpx.URL,
        settings: ModelSettings,
        headers: Callable[[str], Mapping[str, str]],
        diagnose: Callable[[Rejection], Diagnosis] = diagnose,
    ) -> None:
        if not settings.model.strip():
            raise BadInput("PF_AI_MODEL is not set; name a model that can call tools.")
        key = settings.api_key.get_secret_value() if settings.api_key else ""
        if not re.fullmatch(r"[!-~]*", key):
            raise BadInput("PF_AI_API_KEY holds a line break, a space or a non-ASCII character; copy it again.")
        self._echo = _echo(key)
        self._url = url
        self._place = url.netloc.decode()
        self._diagnose = diagnose
        self._seconds = settings.timeout_seconds
        try:
            self._client = httpx.AsyncClient(
                headers={"Content-Type": "application/json", **headers(key)},
                verify=_tls(),
                # Given a transport, httpx ignores proxy variables, so nothing goes round it.
                transport=settings.transport,
                # Connecting and the TLS handshake each get this long, and both must end before the deadline does.
                timeout=httpx.Timeout(None, connect=min(CONNECT_SECONDS, self._seconds / 3)),
                follow_redirects=False,
                # A cluster's proxy variables must not carry a conversation with a local model off the machine.
                trust_env=not re.fullmatch(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0", url.host),
            )
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            variables = "SSL_CERT_FILE, SSL_CERT_DIR or a proxy variable"
            raise BadInput(f"{variables} cannot be used ({type(error).__name__}).") from None

    async def post(self, request: Json, read: Callable[[str], Reply]) -> Reply:
        """Makes exactly one request. `read` raises ValidationError for a body that is no reply."""
        response = await self._send(request)
        body = response.text
        with suppress(ValueError, RecursionError):  # JSON has many spellings of a key; this leaves one
            body = json.dumps(json.loads(body), ensure_ascii=False).encode(errors="replace").decode()
        body = self._without_key(body)
        if not response.is_success:
            raise self._rejected(response, body)
        try:
            return read(body)
        except ValidationError as error:
            # Gateways report some upstream errors with a 200.
            if own_words(body):
                raise self._rejected(response, body) from None
            message = f"{self._place} sent something that is not a model's reply ({explain(error)})."
            raise ProviderError("provider_error", f"{message} Check PF_AI_BASE_URL.") from None

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _send(self, request: Json) -> httpx.Response:
        # Each error is raised `from None`, because the text of its cause may quote a header.
        try:
            # httpx times each read apart, so a server that trickles bytes would never run out of time.
            async with asyncio.timeout(self._seconds):
                return await self._client.post(self._url, content=json.dumps(request, separators=(",", ":")))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            message = f"Could not reach {self._place} ({self._cause(error)}). Check the server and PF_AI_BASE_URL."
            raise ProviderError("provider_unreachable", message) from None
        except (httpx.RequestError, ssl.SSLError, TimeoutError) as error:
            cause = f"waited {self._seconds:g} s" if isinstance(error, TimeoutError) else self._cause(error)
            message = f"{self._place} gave no complete reply ({cause}). The request may have been billed."
            raise ProviderError("uncertain_request", message) from None

    def _rejected(self, response: httpx.Response, body: str) -> ProviderError:
        status = response.status_code
        if 300 <= status < 400:
            message = f"{self._place} answered with a redirect, which is not followed; correct PF_AI_BASE_URL."
            return ProviderError("provider_error", message)
        reason, delay = self._diagnose(Rejection(status, body, response.headers, len(response.request.content)))
        words = " ".join((own_words(body) or body).split())[:QUOTED_CHARACTERS]
        if "reasoning_effort" in words:
            words += " (see PF_AI_REASONING_EFFORT)"
        message = f"{ADVICE.get(reason, '')} {self._place} answered {status}: {words or 'no explanation'}".strip()
        return ProviderError(reason, message, delay if reason == "provider_throttled" else None)

    def _cause(self, error: Exception) -> str:
        return self._without_key(str(error)) or type(error).__name__

    def _without_key(self, text: str) -> str:
        return self._echo.sub("[key]", text) if self._echo else text


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"} if key else {}


def hosted(settings: ModelSettings, base_url: str, path: str) -> httpx.URL:
    """The provider's own address, which needs a key, unless PF_AI_BASE_URL names a gateway."""
    if not settings.base_url and not settings.api_key:
        raise BadInput("PF_AI_API_KEY is not set, and this provider needs it.")
    return address(settings.base_url or base_url, path)


def address(base_url: str | None, path: str) -> httpx.URL:
    """`path` under the base URL, whose query is kept. Messages do not quote the URL, which may hold a secret."""
    example = "such as http://localhost:11434/v1"
    if not base_url or not base_url.strip():
        raise BadInput(f"PF_AI_BASE_URL is not set; give the address of your model's server, {example}.")
    try:
        url = httpx.URL(base_url.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 80) < 2**16:
        raise BadInput(f"PF_AI_BASE_URL is not an http or https address, {example}.")
    if url.userinfo:
        raise BadInput("PF_AI_BASE_URL holds a user name or password; put the key in PF_AI_API_KEY instead.")
    return url.copy_with(path=url.path.rstrip("/").removesuffix(path) + path)


def _echo(key: str) -> re.Pattern[str] | None:
    """The key, plain or escaped for JSON or a URL, and as OpenAI and DeepSeek echo it, with a part starred out."""
    if len(key) < SHORTEST_SECRET:
        return None
    whole = "".join(c if c.isalnum() else rf"(?:\\{{0,3}}{re.escape(c)}|(?i:%{ord(c):02x}))" for c in key)
    head, tail = re.escape(key[:3]), re.escape(key[-4:])
    return re.compile(rf"{whole}|{head}[\w-]{{0,20}}\*{{3,}}[\w-]{{0,8}}|\*{{3,4}}{tail}")


@cache
def _tls() -> ssl.SSLContext:
    """Loading the trusted certificates is nearly all the cost of a client, so all clients share them."""
    return httpx.create_ssl_context()
