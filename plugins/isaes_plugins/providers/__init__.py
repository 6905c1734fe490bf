"""Adapters for model providers."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module

from isaes.sdk.hooks import hookimpl
from isaes.sdk.investigator import Investigator
from isaes.sdk.provider import ModelSettings, Provider
from isaes_plugins.providers.prices import list_cost


@hookimpl
def isaes_providers() -> Iterable[Provider]:
    return [
        Provider("openai", _lazily("responses", "Responses"), partial(list_cost, "openai"), takes_transport=True),
        Provider("openai-compatible", _lazily("chat_completions", "compatible"), takes_transport=True),
        Provider(
            "deepseek", _lazily("chat_completions", "deepseek"), partial(list_cost, "deepseek"), takes_transport=True
        ),
        Provider("gemini", _lazily("gemini", "Gemini"), partial(list_cost, "google"), takes_transport=True),
        Provider("anthropic", _lazily("anthropic", "Anthropic"), partial(list_cost, "anthropic"), takes_transport=True),
    ]


def _lazily(module: str, name: str) -> Callable[[ModelSettings], Investigator]:
    """Listing the providers must not load httpx."""

    def connect(settings: ModelSettings) -> Investigator:
        adapter: Investigator = getattr(import_module(f"{__name__}.{module}"), name)(settings)
        return adapter

    return connect
