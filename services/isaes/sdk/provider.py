"""The provider plugin: a model behind one wire protocol, acting as an investigator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, SecretStr

from isaes.sdk.errors import IsaesError
from isaes.sdk.investigator import Investigator, TokenUsage
from isaes.sdk.record import Record

Failure = Literal[
    "provider_throttled",  # a definite refusal that a cooldown may cure
    "provider_quota",
    "provider_capacity",  # the conversation does not fit the model's context
    "provider_key",
    "provider_refusal",
    "provider_unreachable",  # the request never left
    "provider_error",
    "uncertain_request",  # the request left and no reply came, so it may have been billed
]


class ProviderError(IsaesError):
    """A call that gave no reply. The message never holds the key, even where the provider echoed it."""

    def __init__(self, reason: Failure, message: str, retry_after_seconds: float | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after_seconds = retry_after_seconds


Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Price(Record):
    """US dollars for a million tokens. Reading and writing the cache cost as much as other input, unless given."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cached: NonNegativeFloat | None = None
    cache_written: NonNegativeFloat | None = None

    def cost(self, usage: TokenUsage) -> float:
        fresh = max(usage.input - usage.cached - usage.cache_written, 0)
        parts = ((fresh, self.input), (usage.cached, self.cached), (usage.cache_written, self.cache_written))
        read = sum(tokens * (self.input if rate is None else rate) for tokens, rate in parts)
        return (read + usage.output * self.output) / 1e6


class ModelSettings(Record):
    model: str
    api_key: SecretStr | None = None
    base_url: str | None = None
    max_output_tokens: int = 8192
    timeout_seconds: float = 600
    image_inputs: bool = False
    reasoning_effort: Effort | None = None
    """None leaves it to the model."""
    price: Price | None = None
    """The operator's own, which overrides the provider's list price."""
    transport: Any = Field(None, exclude=True, repr=False)
    """An `httpx.AsyncBaseTransport` that guards a user's own base URL. Every request must go through it."""


@dataclass(frozen=True)
class Provider:
    name: str
    """The value of `PF_AI_PROVIDER` that selects it."""
    connect: Callable[[ModelSettings], Investigator]
    """Sends nothing. Raises BadInput naming a setting that is missing. `respond` makes exactly one request."""
    list_cost: Callable[[ModelSettings, TokenUsage], float | None] | None = None
    """Looks up what one request costs now. It takes the usage because rates depend on a request's size."""
    takes_transport: bool = False
    """Promises to use `ModelSettings.transport`. Without it, no hosted user can give this provider a base URL."""

    def cost(self, settings: ModelSettings, usage: TokenUsage) -> float | None:
        """US dollars for one request, or None where the price is unknown."""
        if settings.price:
            return settings.price.cost(usage)
        return self.list_cost(settings, usage) if self.list_cost else None
