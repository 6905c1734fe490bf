"""What all adapters share: one POST, never repeated or redirected, and failures that do not hold the key."""

import asyncio
import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from isaes.sdk.errors import BadInput, explain
from isaes.sdk.provider import Failure, ModelSettings, ProviderError
from isaes.sdk.record import Json

Shape = TypeVar("Shape", bound=BaseModel)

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


@dataclass(frozen=True)
class Rejection:
    """A response that is no reply."""

    status: int
    body: str


class Endpoint:
    """An adapter supplies the address, the header that carries the key, and how to tell its rejections apart."""

    def __init__(
        self,
        url: httpx.URL,
        settings: ModelSettings,
        headers: Callable[[str], Mapping[str, str]],
        classify: Callable[[Rejection], Failure],
    ) -> None:
        self._key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        if not re.fullmatch(r"[!-~]*", self._key):
            raise BadInput("PF_AI_API_KEY holds a space or a character that no key has; copy it again.")
        self._url = url
        self._place = url.netloc.decode()
        self._classify = classify
        self._seconds = settings.timeout_seconds
        self._client = httpx.AsyncClient(
            headers={"Content-Type": "application/json", **headers(self._key)},
            timeout=httpx.Timeout(None, connect=min(CONNECT_SECONDS, self._seconds / 2)),
            follow_redirects=False,
            # A cluster's proxy variables must not carry a conversation with a local model off the machine.
            trust_env=not re.fullmatch(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0", url.host),
        )

    async def post(self, request: Json, shape: type[Shape]) -> Shape:
        """Makes exactly one request. Raises ProviderError unless the response has the shape of a reply."""
        response = await self._send(request)
        body = self._without_key(response.text)
        if not response.is_success:
            raise self._rejected(response, body)
        try:
            return shape.model_validate_json(body)
        except ValidationError as error:
            # Gateways report some upstream errors with a 200.
            if _own_words(body):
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
        except (httpx.RequestError, TimeoutError) as error:
            cause = f"waited {self._seconds:g} s" if isinstance(error, TimeoutError) else self._cause(error)
            message = f"{self._place} gave no complete reply ({cause}). The request may have been billed."
            raise ProviderError("uncertain_request", message) from None

    def _rejected(self, response: httpx.Response, body: str) -> ProviderError:
        status = response.status_code
        if 300 <= status < 400:
            message = f"{self._place} answered with a redirect, which is not followed; correct PF_AI_BASE_URL."
            return ProviderError("provider_error", message)
        reason = self._classify(Rejection(status, body))
        words = " ".join(self._without_key(_own_words(body) or body).split())[:QUOTED_CHARACTERS]
        message = f"{ADVICE.get(reason, '')} {self._place} answered {status}: {words or 'no explanation'}".strip()
        return ProviderError(
            reason, message, _retry_after(response.headers) if reason == "provider_throttled" else None
        )

    def _cause(self, error: Exception) -> str:
        return self._without_key(str(error)) or type(error).__name__

    def _without_key(self, text: str) -> str:
        if len(self._key) < SHORTEST_SECRET:
            return text
        escaped = json.dumps(self._key)[1:-1]
        for spelling in (escaped.replace("/", "\\/"), escaped, self._key):
            text = text.replace(spelling, "[key]")
        # OpenAI echoes a key with only its middle starred out.
        return re.sub(rf"{re.escape(self._key[:3])}[\w-]{{0,20}}\*{{3,}}[\w-]{{0,8}}", "[key]", text)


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


def _own_words(body: str) -> str | None:
    """The message in an error envelope, nested or flat."""
    try:
        envelope = json.loads(body)
    except ValueError:
        return None
    match envelope:
        case {"error": {"message": str(words)}} | {"error": str(words)} | {"message": str(words)}:
            return words
    return None


def _retry_after(headers: httpx.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 1e-3), ("retry-after", 1)):
        try:
            seconds = float(headers[name]) * unit
        except (KeyError, ValueError):
            continue
        if math.isfinite(seconds):
            return max(seconds, 0)
    try:
        when = parsedate_to_datetime(headers["retry-after"])
    except (KeyError, ValueError):
        return None
    return max((when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
