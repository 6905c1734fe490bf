"""Finds a quotation in a source's text. Typesetting may differ; a word, sign or digit may not."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from isaes.sdk.caches import remembered

MIN_CHARACTERS = 12
"""Spaces aside. Anything shorter could be found almost anywhere."""
NEAREST_CHARACTERS = 400

# What lay before a character. Texts are compared without these, and then each gap is judged.
TOUCHING, SPACE, BREAK, HYPHEN, DASH, RAISED = "012345"
WORD_GAPS = ({TOUCHING, BREAK}, {BREAK, HYPHEN, DASH}, {TOUCHING, RAISED}, {SPACE, RAISED})
"""Between two letters, the gaps that may stand for each other. The hyphen of a break may be the word's own."""

STYLES = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-") | dict.fromkeys('‘’‚‛`′“”„‟«»"', "'") | {"ı": "i", "∗": "*", "⋅": "·", "⁄": "/"}
)
SPACING_ACCENTS = "´¨¸¯ˆˇ˘˙˚˜˝"
LETTER = r"[^\W\d_⁰¹²³⁴-⁹₀-₉]"
PIECES = re.compile(
    r"(?P<plain>[A-Za-z0-9.,;:()]+)"
    rf"|(?P<broken>\u00ad\s*|(?<={LETTER}{{2}})[-‐]\s+(?={LETTER}{{2}}))"
    rf"|(?<={LETTER})(?:(?P<dash>\s*[—―]\s*|\s+[-–]+\s+)|(?P<hyphen>\s*[-‐‑‒–−]+\s*))(?={LETTER})"
    r"|(?P<space>\s+)"
    r"|(?P<caret>\^)"
    r"|(?P<raised>[⁰¹²³⁴-⁹⁺⁻]+)"
    r"|(?P<quotes>['‘’`]{2})"
    r"|(?P<other>.)"
)
GAPS = {"space": SPACE, "broken": BREAK, "hyphen": HYPHEN, "dash": DASH, "caret": RAISED}
NUMBER = re.compile(
    r"(?:[-+±] ?)?"
    r"(?:\d+(?:[.,]\d+| \d{3}(?!\d))*|(?<![\w.])\.\d+)"
    r"(?:[eEdD][-+]?\d+|(?: ?[×x·*] ?10)? ?\^ ?-? ?\d+| ?[×x·*] ?10 ?-? ?\d+|(?<=10)-\d+|/\d+)?"
)


class Span(NamedTuple):
    start: int
    end: int


class Missing(NamedTuple):
    reason: str
    nearest: str = ""
    """The most alike passage of the text, if any is alike."""


class Skeleton(NamedTuple):
    """A text's visible characters in one style; for each, the gap before it and its place in the text."""

    characters: str
    gaps: str
    offsets: list[int]


def find_quotation(quote: str, text: str, start: int = 0, end: int | None = None) -> Span | Missing:
    """The first place between `start` and `end` where the text says this.

    Give the whole text and not a slice, which might itself begin inside a number.
    """
    wanted, source = _skeleton(quote), _source_skeleton(text)
    size, end = len(wanted.characters), len(text) if end is None else end
    if size < MIN_CHARACTERS:
        return Missing(f"A quotation needs at least {MIN_CHARACTERS} characters besides spaces.")
    missing, at = None, -1
    while (at := source.characters.find(wanted.characters, at + 1)) >= 0:
        span = Span(source.offsets[at], source.offsets[at + size - 1] + 1)
        if span.start < start or span.end > end:
            continue
        if not all(_same_gap(wanted, index, source.gaps[at + index]) for index in range(1, size)):
            reason = "The source divides these words or numbers differently."
        elif _cuts(source, at) or _cuts(source, at + size):
            reason = "The quotation starts or ends inside a word or number, or leaves out a sign."
        else:
            return span
        missing = missing or Missing(reason, _around(text, span, start, end))
    return missing or Missing("The source does not have these words.", _nearest(quote, text, start, end))


def _skeleton(text: str) -> Skeleton:
    characters, gaps, gap = [], [], TOUCHING
    offsets: list[int] = []
    for piece in PIECES.finditer(text):
        kind, written = piece.lastgroup, piece.group()
        if kind in GAPS:
            gap = GAPS[kind]
        elif visible := written if kind == "plain" else "'" if kind == "quotes" else _restyled(written):
            gap = RAISED if kind == "raised" else gap
            characters.append(visible)
            gaps.append(gap + TOUCHING * (len(visible) - 1))
            if kind == "plain":
                offsets += range(*piece.span())
            else:
                offsets += [piece.start()] * (len(visible) - 1) + [piece.end() - 1]
            gap = TOUCHING
    return Skeleton("".join(characters), "".join(gaps), offsets)


_source_skeleton = remembered(maxsize=4)(_skeleton)


@remembered(maxsize=4096)
def _restyled(written: str) -> str:
    """Ligatures are spelt out. Accents go, since a PDF often sets one apart from its letter; the stroke of ≠ stays."""
    if written in SPACING_ACCENTS or unicodedata.category(written[0]) in ("Cf", "Cc"):
        return ""
    parts = unicodedata.normalize("NFKD", written).translate(STYLES)
    return "".join(part for part in parts if part == "\u0338" or not (unicodedata.combining(part) or part.isspace()))


def _same_gap(wanted: Skeleton, index: int, gap: str) -> bool:
    own, before, after = wanted.gaps[index], wanted.characters[index - 1], wanted.characters[index]
    if own == gap:
        return True
    if before.isalpha() and after.isalpha():
        return any({own, gap} <= alike for alike in WORD_GAPS)
    if {own, gap} & {BREAK, HYPHEN, DASH}:
        return False
    # Spaces come and go around superscripts and operators, but neither "1 5" nor "1⁵" is "15", nor "1. 5" "1.5".
    around = wanted.characters[max(index - 2, 0) : index].rjust(2) + wanted.characters[index : index + 2]
    return TOUCHING not in (own, gap) or not re.match(r".\d\d|\d[.,]\d|.\d[.,]\d", around)


def _cuts(source: Skeleton, at: int) -> bool:
    """Whether a quotation that starts or ends before this character would split a word or a number."""
    if not 0 < at < len(source.characters):
        return False
    before, after = source.characters[at - 1], source.characters[at]
    if source.gaps[at] not in (SPACE, DASH) and before.isalnum() and (after.isalnum() or source.gaps[at] == RAISED):
        return True
    if before == "-" and source.gaps[at] != SPACE and after.isalnum():
        return True

    def spaced(indexes: range) -> str:
        return "".join(
            {SPACE: " ", RAISED: "^"}.get(source.gaps[index], "") + source.characters[index] for index in indexes
        )

    left, right = spaced(range(max(at - 40, 0), at)), spaced(range(at, min(at + 40, len(source.characters))))
    return any(number.start() < len(left) < number.end() for number in NUMBER.finditer(left + right))


def _nearest(quote: str, text: str, start: int, end: int) -> str:
    """Each pair of neighbouring words that the text has too votes for where the quotation would begin."""
    (words, places), wanted = _index(text), re.findall(r"\w+", quote.lower())[:200]
    votes = Counter(
        place - index
        for index, pair in enumerate(pairwise(wanted))
        for place in places.get(pair, ())
        if start <= words[place].start < end
    )
    if not votes:
        return ""
    [(first, _)] = votes.most_common(1)
    last = min(first + len(wanted), len(words)) - 1
    return _around(text, Span(words[max(first, 0)].start, words[last].end), start, end)


@remembered(maxsize=4)
def _index(text: str) -> tuple[list[Span], dict[tuple[str, str], list[int]]]:
    words = [Span(*word.span()) for word in re.finditer(r"\w+", text)]
    places: dict[tuple[str, str], list[int]] = {}
    for place, pair in enumerate(pairwise(text[start:end].lower() for start, end in words)):
        places.setdefault(pair, []).append(place)
    return words, places


def _around(text: str, span: Span, start: int, end: int) -> str:
    """The span and a few whole words on either side."""
    left, right = max(span.start - 30, start), min(span.end + 30, span.start + NEAREST_CHARACTERS, end)
    words = text[left:right].split()
    return " ".join(words[left > start : len(words) - (right < end)])
