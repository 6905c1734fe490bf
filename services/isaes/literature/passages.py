"""Ranks a source's passages against a query by BM25, so that a long source costs only its best few lines."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from isaes.sdk.caches import remembered
from isaes.sdk.extraction import Extraction

PASSAGE_CHARACTERS = 500
SATURATION, LENGTH_WEIGHT = 1.2, 0.75
REFERENCE_WEIGHT = 0.5
"""A bibliography is dense with a field's terms and states nothing."""
WEAKEST_SHARE = 0.3
"""Of the best score. Weaker passages are not worth their tokens."""
BOUNDARIES = (re.compile(r"[.!?]\s+(?=[A-Z])|\n\n"), re.compile(r"\n"), re.compile(r"\s"))
TERM = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
BROKEN = re.compile(r"\b([^\W\d_]+)-\n([^\W\d_]+)")
"""A hyphen that ends a line may divide one word or join two, so both readings count."""
ENDING = re.compile(r"(?<=\w{3})(?:ations?|at(?:ed|es?|ing)|ings?|ie[sd]|e[sd]?|y|(?<!s)s)$")


class Passage(NamedTuple):
    start: int
    end: int
    page: int | None
    approximate: bool
    text: str


def best_passages(extraction: Extraction, query: str, limit_bytes: int) -> list[Passage]:
    """Best first, with at most `limit_bytes` of UTF-8 text in all. Empty if no word of the query occurs."""
    text, size = extraction.text, max(min(PASSAGE_CHARACTERS, limit_bytes // 2), 1)
    spans = [(block, *span) for block in extraction.blocks for span in _split(text, block.start, block.end, size)]
    scores = _scores([_terms(text[start:end]) for _, start, end in spans], _terms(query))
    for index, (block, _, _) in enumerate(spans):
        scores[index] *= REFERENCE_WEIGHT if block.kind == "reference" else 1
    weakest, chosen = max(scores, default=0) * WEAKEST_SHARE, []
    for index in sorted((index for index, score in enumerate(scores) if score > weakest), key=lambda i: -scores[i]):
        block, start, end = spans[index]
        passage = Passage(start, end, block.page, block.approximate, text[start:end])
        if (cost := len(passage.text.encode())) <= limit_bytes:
            chosen.append(passage)
            limit_bytes -= cost
    return chosen


def _split(text: str, start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    """At the end of a sentence if there is one, else of a line, else of a word."""
    while end - start > size:
        ends = ([match.end() for match in each.finditer(text, start + size // 3, start + size)] for each in BOUNDARIES)
        cut = next((found[-1] for found in ends if found), start + size)
        yield start, cut
        start = cut
    yield start, end


def _terms(text: str) -> list[str]:
    joined = BROKEN.sub(r"\1\2 \1 \2", unicodedata.normalize("NFKC", text).replace("\u00ad", ""))
    return list(map(_stem, TERM.findall(joined.casefold())))


@remembered(maxsize=1 << 15)
def _stem(word: str) -> str:
    return ENDING.sub("", "".join(each for each in unicodedata.normalize("NFD", word) if each.isalnum() or each == "."))


def _scores(passages: list[list[str]], query: list[str]) -> list[float]:
    """Neighbouring words count as a term too, so that a phrase beats its words scattered."""
    words, pairs = set(query), set(pairwise(query))
    counts: list[Counter[object]] = [
        Counter([*filter(words.__contains__, terms), *filter(pairs.__contains__, pairwise(terms))])
        for terms in passages
    ]
    holders = Counter(term for count in counts for term in count)
    rarity = {term: math.log(1 + (len(passages) - held + 0.5) / (held + 0.5)) for term, held in holders.items()}
    usual = sum(map(len, passages)) / max(len(passages), 1) or 1
    scores = []
    for terms, count in zip(passages, counts, strict=True):
        damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * len(terms) / usual)
        scores.append(sum(rarity[term] * times / (times + damping) for term, times in count.items()))
    return scores
