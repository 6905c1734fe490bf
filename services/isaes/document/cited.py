"""Ties the quotations and numbers in a statement to the citations that it rests on."""

import math
import re
from collections.abc import Collection, Iterator, Sequence

from isaes.document.literals import Literal, find_literals
from isaes.document.quotation import Span, find_quotation
from isaes.sdk.claim import BoundNumber
from isaes.sdk.errors import BadInput
from isaes.sdk.numbers import format_measurement
from isaes.sdk.source import Citation

# A mark that touches a word on its outer side is an apostrophe, an inch or a prime.
_QUOTED = re.compile(
    r'(?<![\w"])["＂]([^"＂]+)(?:["＂]|$)|[“„‟]([^“”"]+)(?:[“”"]|$)|«([^»]+)»|‹([^›]+)›|[「『]([^」』]+)[」』]'
    r"|(?<![\w')\]])(?:['‘]|``)(?=\S)(.+?)(?<=\S)['’]+(?!\w)",
    re.DOTALL,
)
_ELLIPSIS = re.compile(r"\[?(?:…|\.\.\.)\]?")


def bind_quotations(
    text: str, typed: str, field: str, citations: Sequence[Citation], retained: Collection[str]
) -> Iterator[BoundNumber]:
    """Yield the place of each quotation. Raises BadInput for one that is in no citation and in none of `retained`.

    `typed` is the text with its printed values blanked, and `retained` holds the run's own names and messages.
    """
    for match in _QUOTED.finditer(typed):
        start, end = match.span(match.lastindex or 0)
        words = text[start:end].strip(" ,.;:")
        if not typed[start:end].strip("\0 ,.;:"):
            continue
        if cited := next((each for each in citations if says(each.quote, words)), None):
            if "\0" not in typed[start:end]:
                yield BoundNumber(field=field, start=start, end=end, kind="quotation", citation=cited.id)
        elif not any(_has(each, words) for each in retained):
            omission = " Quote each side of an omission by itself." if _ELLIPSIS.search(words) else ""
            raise BadInput(
                f"The quoted words {words[:80]!r} in the {field} are in no citation that this statement cites. Cite "
                f"them with literature_cite, or leave out the quotation marks.{omission}"
            )


def citation_stating(literal: Literal, citations: Sequence[Citation]) -> Citation | None:
    """The citation that holds this number, at the precision written and with no other unit."""
    for citation in citations:
        for stated in stated_in(citation):
            alike = stated.percent == literal.percent and _same_unit(literal, stated, citation)
            exact = literal.value == stated.value and literal.digits <= stated.digits
            if alike and (exact or (1 < literal.digits < stated.digits and literal.rounds_from(float(stated.value)))):
                return citation
    return None


def stated_in(citation: Citation) -> list[Literal]:
    # Cell by cell, so that neighbours never read as one number.
    texts = [cell for row in citation.rows for cell in row] or [citation.quote]
    return [each for text in texts for each in find_literals(text) if math.isfinite(each.value)]


def names_unit(citation: Citation, unit: str) -> bool:
    return bool(re.search(rf"(?<![^\W\d]|[/·]){re.escape(unit)}(?![\w/^·])", " ".join(citation.quote.split())))


def printed_figure(citation: Citation) -> str:
    assert citation.figure
    figure = citation.figure
    return f"{format_measurement(figure.value, figure.uncertainty, figure.unit)} ({citation.qualifier})"


def _same_unit(literal: Literal, stated: Literal, citation: Citation) -> bool:
    """A table gives its units in the headings."""
    return literal.unit in (None, stated.unit) or (not stated.unit and names_unit(citation, literal.unit or ""))


def says(quote: str, words: str) -> bool:
    """A sentence may take a quotation's first letter in either case."""
    forms = (words, words[:1].swapcase() + words[1:])
    return any(_has(quote, each) or isinstance(find_quotation(each, quote), Span) for each in forms)


def _has(text: str, words: str) -> bool:
    whole = rf"(?<![\w+−–-])(?<!\d[.,]){re.escape(' '.join(words.split()))}(?!\w|[.,]\d)"
    return bool(re.search(whole, " ".join(text.split())))
