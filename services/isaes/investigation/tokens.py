"""Sizes text in tokens, which bytes do badly: a hash or a row of digits costs several times as much as prose."""

import re

from isaes.investigation.outline import compact

# Each match is taken for one token. It errs high; benchmarks/prompt.py sets it against a real tokenizer.
_TOKEN = re.compile(rb" ?[A-Z]?[b-df-hj-np-tv-z]{0,2}[aeiou][a-z]{0,3}| ?[A-Za-z][a-z]?|\"[:,]\"?|.", re.DOTALL)


def estimate(text: str) -> int:
    return len(_TOKEN.findall(text.encode()))


def clipped(text: str, tokens: int) -> str:
    """As much of the text as fits, once it is quoted as JSON."""
    kept = text[: tokens * 6]
    while estimate(compact(kept)) > tokens:
        kept = kept[: len(kept) * 9 // 10]
    return text if kept == text else f"{kept}…"
