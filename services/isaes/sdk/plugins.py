"""Finds installed plugins through the `isaes` entry-point group."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import pluggy

from isaes.sdk.errors import BadInput
from isaes.sdk.hooks import Hooks

if TYPE_CHECKING:
    from isaes.sdk.discovery import DiscoveryService
    from isaes.sdk.investigator import LocalInvestigator
    from isaes.sdk.method import Guesser, Method
    from isaes.sdk.provider import Provider
    from isaes.sdk.reader import Reader
    from isaes.sdk.sandbox import SandboxKind
    from isaes.sdk.validator import Validator


class Plugins:
    """Everything installed, plus any `extra` objects that implement hooks. A hook is called on first use."""

    def __init__(self, *extra: object) -> None:
        self._manager = pluggy.PluginManager("isaes")
        self._manager.add_hookspecs(Hooks)
        self._manager.load_setuptools_entrypoints("isaes")
        for plugin in extra:
            self._manager.register(plugin)

    @cached_property
    def readers(self) -> list[Reader]:
        """In the order in which they are offered a file."""
        return sorted(self._collect("readers").values(), key=lambda reader: (-reader.priority, reader.name))

    @cached_property
    def methods(self) -> dict[str, Method[Any]]:
        return self._collect("methods")

    @cached_property
    def guessers(self) -> dict[str, Guesser]:
        return self._collect("guessers")

    @cached_property
    def providers(self) -> dict[str, Provider]:
        return self._collect("providers")

    @cached_property
    def investigators(self) -> dict[str, LocalInvestigator]:
        return self._collect("investigators")

    @cached_property
    def discovery(self) -> dict[str, DiscoveryService]:
        return self._collect("discovery")

    @cached_property
    def sandboxes(self) -> dict[str, SandboxKind]:
        return self._collect("sandboxes")

    @cached_property
    def validators(self) -> dict[str, Validator]:
        return self._collect("validators")

    def _collect(self, kind: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for group in getattr(self._manager.hook, f"isaes_{kind}")():
            for item in group:
                if found.setdefault(item.name, item) is not item:
                    raise BadInput(f"Two installed {kind} are named {item.name!r}; uninstall one of their plugins.")
        return dict(sorted(found.items()))
