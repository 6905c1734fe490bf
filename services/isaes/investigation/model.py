"""The model that an actor may use now, and the admission of each request to it. Any actor's work can call these."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pydantic import SecretStr

from isaes.investigation.stops import Stop
from isaes.runtime.service import Runtime
from isaes.runtime.settings import Settings
from isaes.sdk.errors import BadInput
from isaes.sdk.investigator import Investigator, Reply
from isaes.sdk.plugins import Plugins
from isaes.sdk.provider import ModelSettings, ProviderError
from isaes.sdk.record import sha256
from isaes_protos.accounts.v1.accounts_pb2 import AdmitRequest, ModelUse, ProviderAccessRequest, Refusal, Settlement
from isaes_protos.common.v1.common_pb2 import Actor

MAX_REPLY_BYTES = 16 << 20
"""From a user's own base URL."""
MAX_BELIEVED_TOKENS = 100_000_000
UNBILLED = ("provider_throttled", "provider_quota", "provider_capacity", "provider_key", "provider_unreachable")


@dataclass(frozen=True)
class Model:
    use: ModelUse
    settings: ModelSettings
    under_quota: bool = False

    @property
    def name(self) -> str:
        return f"{self.use.provider}/{self.use.model}"

    @property
    def endpoint(self) -> str:
        """A digest of where requests go and on whose key, since an address can hold a secret."""
        return sha256(f"{'own ' if self.use.key_id else ''}{self.settings.base_url or ''}".encode())

    def connect(self, plugins: Plugins) -> Investigator:
        """Sends nothing."""
        if not self.use.provider or not self.use.model:
            raise Stop("provider_missing", "Sharing evidence needs a provider and a model, and none is configured")
        if not (provider := plugins.providers.get(self.use.provider)):
            known = ", ".join(plugins.providers)
            raise Stop("provider_missing", f"There is no provider {self.use.provider!r}; the providers are {known}")
        if self.settings.transport and not provider.takes_transport:
            raise Stop("key_missing", f"The provider {provider.name} cannot be given a base URL of your own")
        try:
            return provider.connect(self.settings)
        except BadInput as error:
            raise Stop("key_missing" if self.use.key_id else "provider_missing", str(error)) from None


async def resolve_model(runtime: Runtime, actor: Actor) -> Model:
    """Raises Stop if the actor may use none. A user's model takes neither key nor address from the operator's."""
    settings, offered = runtime.settings, installation_model(runtime.settings)
    access = await runtime.peers.accounts.get_provider_access(ProviderAccessRequest(installation=offered.use), actor)
    heed(access.refusal)
    if not access.HasField("own"):
        return Model(offered.use, offered.settings, access.metered)
    from isaes.runtime.egress_transport import BoundedTransport

    own = access.own
    chosen = ModelSettings(
        model=own.model,
        api_key=SecretStr(own.api_key) if own.api_key else None,
        base_url=own.base_url or None,
        transport=BoundedTransport(runtime.egress.transport(), MAX_REPLY_BYTES) if own.base_url else None,
        image_inputs=own.image_inputs,
        max_output_tokens=settings.max_output_tokens,
        timeout_seconds=settings.provider_timeout_seconds,
    )
    return Model(access.use, chosen, access.metered)


def installation_model(settings: Settings) -> Model:
    configured = ModelSettings(
        model=settings.model or "",
        api_key=settings.api_key,
        base_url=settings.base_url,
        max_output_tokens=settings.max_output_tokens,
        timeout_seconds=settings.provider_timeout_seconds,
        image_inputs=settings.image_inputs,
        reasoning_effort=settings.reasoning_effort,
        price=settings.price,
    )
    return Model(ModelUse(provider=settings.provider, model=settings.model), configured)


@dataclass(frozen=True)
class Ticket:
    """Leave to make one request. If it is never settled, it stays reserved until an operator reconciles it."""

    tokens: int = 0
    close: Callable[[int | None], Awaitable[object]] | None = None

    async def settle(self, outcome: Reply | ProviderError | None) -> None:
        """None is a request that was never sent."""
        if self.close:
            await self.close(self._charge(outcome))

    def _charge(self, outcome: Reply | ProviderError | None) -> int | None:
        if isinstance(outcome, Reply):
            counted = outcome.usage.input + outcome.usage.output if outcome.usage else 0
            return counted if 0 < counted <= MAX_BELIEVED_TOKENS else self.tokens
        if outcome is None or outcome.reason in UNBILLED:
            return 0
        return None if outcome.reason == "uncertain_request" else self.tokens


async def admit(runtime: Runtime, actor: Actor, model: Model, tokens: int, purpose: str) -> Ticket:
    """Raises Stop unless the actor may still use the model and every quota has room."""
    if not model.under_quota:
        return Ticket()
    accounts = runtime.peers.accounts
    admission = await accounts.admit(AdmitRequest(use=model.use, tokens=tokens, purpose=purpose), actor)
    heed(admission.refusal)
    return Ticket(tokens, lambda used: accounts.settle(Settlement(id=admission.reservation_id, tokens=used), actor))


def heed(refusal: Refusal) -> None:
    if refusal.reason:
        raise Stop(refusal.reason, refusal.message)
