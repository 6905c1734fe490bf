"""Scholarly services that find literature."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from isaes.sdk.hooks import hookimpl

if TYPE_CHECKING:
    from isaes.sdk.discovery import DiscoveryService


@hookimpl
def isaes_discovery() -> Iterator[DiscoveryService]:
    from isaes_plugins.discovery import arxiv, crossref, datacite, openalex

    yield from (crossref.SERVICE, openalex.SERVICE, datacite.SERVICE, arxiv.SERVICE)
