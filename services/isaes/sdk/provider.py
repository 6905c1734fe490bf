"""The provider plugin: a model behind one wire protocol, acting as an investigator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import SecretStr

from isaes.sdk.errors import IsaesError
from isaes.sdk.investigator import Investigator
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


class ModelSettings(Record):
    model: str
    api_key: SecretStr | None = None
    base_url: str | None = None
    max_output_tokens: int = 8192
    timeout_seconds: float = 600


@dataclass(frozen=True)
class Provider:
    name: str
    """The value of `PF_AI_PROVIDER` that selects it."""
    connect: Callable[[ModelSettings], Investigator]
    """Sends nothing. Raises BadInput naming a setting that is missing. `respond` makes exactly one request."""
