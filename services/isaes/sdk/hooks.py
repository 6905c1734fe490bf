"""The hooks that a plugin implements. Each one registers things; import them inside the hook to keep start-up quick."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol

import pluggy

if TYPE_CHECKING:
    from isaes.sdk.discovery import DiscoveryService
    from isaes.sdk.investigator import LocalInvestigator
    from isaes.sdk.method import Guesser, Method
    from isaes.sdk.provider import Provider
    from isaes.sdk.reader import Reader
    from isaes.sdk.sandbox import SandboxKind
    from isaes.sdk.validator import Validator

hookspec = pluggy.HookspecMarker("isaes")
hookimpl = pluggy.HookimplMarker("isaes")


class Hooks(Protocol):
    @hookspec
    def isaes_readers(self) -> Iterable[Reader]:
        """Readers of file formats and solver output."""

    @hookspec
    def isaes_methods(self) -> Iterable[Method[Any]]:
        """Methods that evaluate expectations."""

    @hookspec
    def isaes_guessers(self) -> Iterable[Guesser]:
        """Guessers of what to expect from a table that no reader understood."""

    @hookspec
    def isaes_providers(self) -> Iterable[Provider]:
        """Adapters for model providers."""

    @hookspec
    def isaes_investigators(self) -> Iterable[LocalInvestigator]:
        """Investigators that need no provider."""

    @hookspec
    def isaes_discovery(self) -> Iterable[DiscoveryService]:
        """Scholarly services that find literature."""

    @hookspec
    def isaes_sandboxes(self) -> Iterable[SandboxKind]:
        """Ways to run an untrusted program in isolation."""

    @hookspec
    def isaes_validators(self) -> Iterable[Validator]:
        """Checks that a job brief can require as gates."""
