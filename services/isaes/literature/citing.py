"""Gives a receipt for words that are in a source and were shown, and for no others."""

import re
from collections.abc import Iterable

from isaes.document.quotation import Missing, Span, find_quotation
from isaes.sdk.errors import BadInput
from isaes.sdk.extraction import Extraction
from isaes.sdk.source import Citation, Source

MAX_TABLE_CHARACTERS = 20_000


def cite(
    citation_id: str,
    source: Source,
    extraction: Extraction,
    shown: Iterable[tuple[int, int]],
    quote: str,
    *,
    whole_table: bool = False,
) -> Citation:
    """With `whole_table`, the receipt is for the table that the quotation lies in."""
    stretches = _joined(shown, extraction.text)
    span, rows = _locate(quote, extraction.text, stretches), []
    if whole_table:
        table = next((each for each in extraction.tables if each.start < span.end and span.start < each.end), None)
        if not table:
            raise BadInput("These words are in no extracted table. Quote the headings and rows that you need instead.")
        if table.end - table.start > MAX_TABLE_CHARACTERS:
            raise BadInput(f"The table has over {MAX_TABLE_CHARACTERS:,} characters; quote the rows that you need.")
        if not any(start <= table.start and table.end <= end for start, end in stretches):
            raise BadInput(f"Read the whole table first: offsets {table.start} to {table.end}.")
        span, rows = Span(table.start, table.end), table.rows
    block = extraction.block_at(span.start)
    return Citation(
        id=citation_id,
        source=source.id,
        source_sha256=source.sha256,
        quote=re.sub(r"\u00ad\s*", "", extraction.text[span.start : span.end]),
        page=block.page,
        start=span.start,
        end=span.end,
        rows=tuple(map(tuple, rows)),
        approximate=extraction.is_approximate(*span),
        abstract_only=source.abstract_only,
    )


def _locate(quote: str, text: str, stretches: list[Span]) -> Span:
    """A refusal tells nothing of text that has not been read, not even that the words are there."""
    misses: list[Missing] = []
    for start, end in stretches:
        found = find_quotation(quote, text, start, end)
        if isinstance(found, Span):
            return found
        misses.append(found)
    words = set(quote.split())
    best = max(misses, key=lambda miss: len(words & set(miss.nearest.split())))
    nearest = f" The nearest (untrusted source text) is: {best.nearest!r}" if best.nearest else ""
    raise BadInput(f"This is not in what you have read of the source. {best.reason}{nearest}")


def _joined(spans: Iterable[tuple[int, int]], text: str) -> list[Span]:
    """Readings that meet, or have only space between them, are one stretch."""
    stretches: list[Span] = []
    for start, end in sorted(spans):
        if stretches and not text[stretches[-1].end : start].strip():
            stretches[-1] = Span(stretches[-1].start, max(end, stretches[-1].end))
        else:
            stretches.append(Span(start, end))
    return stretches
