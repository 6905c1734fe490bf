"""Adapters for model providers."""

from collections.abc import Iterable

from isaes.sdk.hooks import hookimpl
from isaes.sdk.investigator import Investigator
from isaes.sdk.provider import ModelSettings, Provider


@hookimpl
def isaes_providers() -> Iterable[Provider]:
    return [Provider("openai-compatible", _openai_compatible)]


def _openai_compatible(settings: ModelSettings) -> Investigator:
    from isaes_plugins.providers.chat_completions import connect

    return connect(settings)
