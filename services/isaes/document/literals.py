"""Finds the numbers that a text states, however they are written, and tells them from names."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

_UNITS = (
    "K °C eV meV keV J kJ kcal kJ/mol kcal/mol Pa kPa MPa GPa bar atm fs ps ns μs µs us ms s Å nm mm cm m km m/s "
    "Hz kHz MHz GHz V mV W kg g"
)
UNITS = frozenset(_UNITS.split())
MULTIPLIERS = {"k": 3, "hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_CARDINALS = {word: n for n, word in enumerate(_SMALL.split())} | {
    word: 10 * n for n, word in enumerate(_TENS.split(), 2)
}
_ORDINALS = ("zeroth", "first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_FILLERS = (
    "a an the of is are was were be by at to about around near nearly roughly approximately exactly only just equal "
    "equals close all"
)
_WORD = "|".join([*_CARDINALS, *list(MULTIPLIERS)[1:]])
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWER = str.maketrans(_RAISED + "⁻⁺", "0123456789-+")
_POWER = rf"(?:\s?(?:\^|\*\*)\s?(?:[({{][-+]?\d+[)}}]|[-+]?\d+)|[⁻⁺]?[{_RAISED}]+)"
_PERCENT = r"[ -]?(?:%|per ?cent(?:age)?\b|pct\b)"
_TOKEN = re.compile(
    rf"""
    (?P<scaling>\b(?:h|[dΔ][tx]){_POWER})
  | (?P<ordinal>\b(?i:{"|".join(_ORDINALS)})(?=[ -](?i:order)\b))
  | (?P<spelled>\b(?i:(?:{_WORD})(?:(?:[ -]|\ and\ (?<=[dn]\ and\ )|\ point\ )(?:{_WORD}))*)(?:\b|(?=fold)))
  | (?P<name>[A-Za-zΑ-ω][A-Za-zΑ-ω0-9_]*(?:{_POWER})?|[123]-?[dD]\b|1/(?=[A-Za-z]))
  | (?P<sign>(?<![0-9A-Za-z%)-])-\ ?(?<!\ -\ ))?
    (?: 10(?P<bare>{_POWER})
      | (?P<digits>(?:[1-9]\d{{0,2}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?|(?<![A-Za-z0-9.])\.\d+)
        (?:[eEdD](?P<exponent>[-+]?\d+)|\s?[×x*·⋅]\s?10(?P<power>{_POWER}))?
        (?:\s?(?P<multiplier>(?<=\d)k|{"|".join(list(MULTIPLIERS)[1:])})\b)?
    )
    """,
    re.VERBOSE,
)
_MEASURE = re.compile(
    rf"{_PERCENT}|[ -]?(?:fold|times|sigma|σ|standard (?:errors?|deviations?)|orders? of|kelvin|degrees?|"
    r"(?:femto|pico|nano|micro|milli)?seconds?|steps|rows|samples|atoms|iterations)\b",
    re.IGNORECASE,
)
_SIGNS = dict.fromkeys("−‐‑‒–﹣－˗➖", "-") | dict.fromkeys("％٪﹪", "%") | dict.fromkeys("．٫", ".")


@dataclass(frozen=True)
class Literal:
    start: int
    end: int
    value: Decimal
    """With the precision that was written. NaN for a numeral that cannot be compared, such as ½."""
    percent: bool
    unit: str | None
    subject: frozenset[str]
    """Stems of the words on either side of it: "order" in "an order of about 4"."""
    context: frozenset[str]
    """Stems of the few words around it."""

    @property
    def digits(self) -> int:
        return 0 if self.value.is_zero() else len(self.value.as_tuple().digits)

    def rounds_from(self, value: float) -> bool:
        place = self.value.as_tuple().exponent
        if not isinstance(place, int) or abs(place) > 400:
            return False
        exact = Decimal(repr(value))
        # Zero has no significant digit, so nothing but zero rounds to it honestly.
        return exact.is_zero() if self.value.is_zero() else abs(exact - self.value) <= Decimal(5).scaleb(place - 1)


def find_literals(text: str, names: Collection[str] = ()) -> Iterator[Literal]:
    """Yield each stated number, with offsets into `text`. Digits inside one of `names` are not numbers."""
    plain = "".join(map(_plain, _mask(text, names)))
    covered: set[int] = set()
    position = 0
    while match := _TOKEN.search(plain, position):
        start, position = match.span()
        if match["name"]:
            if hidden := _hidden_number(match, plain):
                match, (start, position) = hidden, hidden.span()
            else:
                covered.update(range(start, position))
                continue
        covered.update(range(start, position))
        before, after = plain[max(0, start - 80) : start], plain[position : position + 80]
        unit = next((word for word in re.findall(r"^ ?([^\s,.;:)]+)", after) if word in UNITS), None)
        value = _value(match)
        if match["spelled"] and not _is_measurement(value, before, after, unit):
            continue
        percent = re.match(_PERCENT, after, re.IGNORECASE)
        left = _words(re.split(r"[.;!?]\s|\d", before)[-1])
        right = _words(re.split(r"[.,;!?(]|\d", re.sub(r"^(st|nd|rd|th)\b", "", after))[0])
        following = re.findall(r"^(?:st|nd|rd|th)?[ -]([a-z]+)", after.lower())
        subject = ["order"] if match["scaling"] else left[-1:] + following
        yield Literal(
            start,
            position + (percent.end() if percent else 0),
            value,
            percent is not None,
            unit,
            stems(" ".join(subject)),
            stems(" ".join(left[-4:] + right[:3] + subject)),
        )
    for index, character in enumerate(plain):
        if index not in covered and _is_odd_numeral(character, plain[index - 1 : index]):
            yield Literal(index, index + 1, Decimal("NaN"), False, None, frozenset(), frozenset())


def stems(text: str) -> frozenset[str]:
    """Reduce words so that "drifts", "drifted" and `relative_drift` have something in common."""
    return frozenset(re.sub(r"(?<=...)(ing|ed|es|e|s)$", "", word) for word in _words(text))


def _words(text: str) -> list[str]:
    fillers = _FILLERS.split()
    return [word for word in re.findall(r"[a-z]+", text.lower()) if word not in fillers]


def _plain(character: str) -> str:
    """The ASCII look-alike of one character, so that offsets stay the same."""
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    return " " if character.isspace() else _SIGNS.get(character, character)


def _mask(text: str, names: Collection[str]) -> str:
    for name in sorted((name for name in names if name in text), key=len, reverse=True):
        # A column called "4" or "1e-3" must not make that number free to use.
        if re.search(r"\d", name) and not re.fullmatch(r"[\d\W_]*([eEdD][\d\W]+)?", name):
            text = re.sub(rf"(?<![A-Za-z\d.]){re.escape(name)}(?![A-Za-z\d%]|\.\d)", "\0" * len(name), text)
    return text


def _hidden_number(name: re.Match[str], text: str) -> re.Match[str] | None:
    """The number in what only looks like a name: `x10`, `order4`, `by12.5`, `minus 3`."""
    if name[0].lower() in ("minus", "negative"):
        signed = _TOKEN.match("\0" * (name.end()) + "-" + text[name.end() + 1 :], name.end())
        return signed if signed and signed["sign"] else None
    parts = re.fullmatch(r"(.*?)\d+", name[0])
    if parts and (parts[1].lower() in ("x", "order") or re.match(r"\.\d|%", text[name.end() :])):
        return _TOKEN.match(text, name.start() + len(parts[1]))
    return None


def _value(match: re.Match[str]) -> Decimal:
    if match["ordinal"]:
        return Decimal(_ORDINALS.index(match[0].lower()))
    if match["spelled"]:
        return _spelled(match[0].lower())
    written = match["scaling"] or match["bare"] or match["power"] or match["exponent"] or "0"
    power = re.sub(r"[^-\d]", "", written.translate(_LOWER))
    if len(power) > 4:
        return Decimal("NaN")
    if match["scaling"]:
        return Decimal(power)
    exponent = int(power) + MULTIPLIERS.get(match["multiplier"], 0)
    try:
        return Decimal(f"{'-' if match['sign'] else ''}{(match['digits'] or '1').replace(',', '')}e{exponent}")
    except InvalidOperation:
        return Decimal("NaN")


def _spelled(words: str) -> Decimal:
    whole, _, fraction = words.partition(" point ")
    total = group = 0
    for word in re.findall(r"[a-z]+", whole):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in MULTIPLIERS:
            total, group = total + (group or 1) * 10 ** MULTIPLIERS[word], 0
        else:
            group += _CARDINALS.get(word, 0)
    decimals = "".join(str(_CARDINALS.get(word, "")) for word in re.findall(r"[a-z]+", fraction))
    return Decimal(f"{total + group}.{decimals}")


def _is_measurement(value: Decimal, before: str, after: str, unit: str | None) -> bool:
    """Prose counts small things in words ("two blocks", "one of them"); the rest measures something."""
    introduced = re.search(r"\b(order|factor|slope|ratio|mean|rate)( of| is| was)?( about)?[ -]$", before, re.I)
    return bool(value > 12 or value % 1 or unit or introduced or _MEASURE.match(after))


def _is_odd_numeral(character: str, previous: str) -> bool:
    """½, ④, Ⅳ or a raised digit that stands alone. Subscripts, and powers of a bracket or symbol, belong to names."""
    if character in _RAISED:
        return previous in ("", " ") or previous.isdecimal()
    return unicodedata.category(character) in ("No", "Nl") and character not in "₀₁₂₃₄₅₆₇₈₉"
