"""A source's extracted text, divided for reading, with what was quoted from it marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from isaes.sdk.extraction import Extraction
from isaes.sdk.source import Citation


@dataclass(frozen=True)
class Stretch:
    text: str
    within: tuple[str, ...]
    """The citations that quote it."""
    begins: tuple[str, ...]


@dataclass(frozen=True)
class Excerpt:
    kind: str
    page: int | None
    approximate: bool
    stretches: list[Stretch]


def excerpts(extraction: Extraction, citations: Sequence[Citation]) -> list[Excerpt]:
    """Together they hold every character of the text once. Quotations may overlap, and cross a page's end."""
    text = extraction.text
    quoted = [(each.id, each.start, each.end) for each in citations if each.start is not None and each.end is not None]

    def stretches(start: int, end: int) -> list[Stretch]:
        cuts = {start, end, *(cut for _, first, last in quoted for cut in (first, last) if start < cut < end)}
        return [
            Stretch(
                text[left:right],
                tuple(name for name, first, last in quoted if first <= left < last),
                tuple(name for name, first, _ in quoted if first == left),
            )
            for left, right in pairwise(sorted(cuts))
        ]

    if not extraction.blocks:
        return [Excerpt("paragraph", None, False, stretches(0, len(text)))] if text else []
    edges = [0, *(block.start for block in extraction.blocks[1:]), len(text)]
    return [
        Excerpt(block.kind, block.page, block.approximate, stretches(start, end))
        for block, (start, end) in zip(extraction.blocks, pairwise(edges), strict=True)
    ]
