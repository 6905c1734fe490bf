"""Numbers are bound, not typed: each one in an investigator's text is tied to its evidence, or the text is refused."""

import math
import re
from collections.abc import Collection, Iterator, Sequence

from isaes.document.cited import bind_quotations, citation_stating, printed_figure
from isaes.document.literals import UNITS, Literal, find_literals, stems
from isaes.document.values import Value, values_of
from isaes.sdk.analysis import Analysis
from isaes.sdk.claim import BoundNumber
from isaes.sdk.errors import BadInput
from isaes.sdk.reading import Parameter
from isaes.sdk.source import Citation

SHORT_LIST = 12
"""In a longer list, some entry rounds to almost any short number."""

COUNTED_AS = {"levels": stems("grids meshes resolutions"), "points": stems("runs temperatures settings")}
"""What researchers call the things that these results count."""

_STAGE = re.compile(r"\b(?:stage|segment|block) (\d+)(?![\w%]|[.,]\d| %)", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")
# Direction overrides reorder digits on the page, and invisible characters split a number or word that reads as one.
_INVISIBLE = re.compile(
    "[\0\u00ad\u200b\u202a-\u202e\u2060-\u2069\ufeff]|(?<=[!-~])[\u200c-\u200f]+|[\u200c-\u200f]+(?=[!-~])"
)
_ALTERS_BEFORE = re.compile(r"(\d[.,]?|(?<![\w}%)-])[-−–]|(?<![\w}])\.)$")
_ALTERS_AFTER = re.compile(r"[.,]?(\d|\{\{)|[eE][-+−]?(\d|\{\{)|k\b| ?(%|per ?cent\b|thousand|[mb]illion|[×x*] ?10)")


def bind(
    text: str,
    field: str,
    *,
    analyses: Sequence[Analysis],
    parameters: Sequence[Parameter],
    citations: Sequence[Citation] = (),
    names: Collection[str] = (),
    retained: Collection[str] = (),
    proposals: bool = False,
) -> tuple[str, tuple[BoundNumber, ...]]:
    """Return `text` with each `{{A3.slope}}` printed, and the place and evidence of every number in the result.

    `analyses` and `citations` are those that the statement cites. Raises BadInput for a placeholder that names no value
    of theirs. Unless it may be a proposal, so does a typed number that is neither theirs nor a parameter, and a
    quotation that is neither cited nor among the run's own `retained` words.
    """
    values = [value for analysis in analyses for value in values_of(analysis)]
    text, numbers = _print_placeholders(_INVISIBLE.sub("", text), field, analyses, values, citations)
    if not proposals:
        said = [each for value in values for each in (value.path, value.content) if isinstance(each, str)]
        numbers += list(bind_quotations(text, _blanked(text, numbers), field, citations, [*names, *retained, *said]))
    typed = _blanked(text, numbers)
    known = {*names, *_names_in(analyses)}
    # "Stage 3" names the dataset log#3.
    stages = {name.rpartition("#")[2] for name in known if "#" in name}
    typed = _STAGE.sub(lambda match: "\0" * len(match[0]) if match[1] in stages else match[0], typed)
    refusals: list[str] = []
    for literal in find_literals(typed, known):
        place = BoundNumber(field=field, start=literal.start, end=literal.end, kind="proposal")
        if value := _computed(literal, values):
            numbers.append(_bound(place, value))
        elif cited := _cited(literal, citations, values):
            update: dict[str, object] = {"kind": "cited", "citation": cited.id, "value": float(literal.value)}
            numbers.append(place.model_copy(update=update))
        elif parameter := _parameter(literal, parameters, values):
            update = {"kind": "parameter", "path": parameter.name, "value": parameter.value}
            numbers.append(place.model_copy(update=update))
        elif proposals:
            proposed = float(literal.value) / (100 if literal.percent else 1)
            numbers.append(place.model_copy(update={"value": proposed if math.isfinite(proposed) else None}))
        else:
            refusals.append(_refusal(text[literal.start : literal.end], literal, field, values))
            if len(refusals) == 3:
                break
    if refusals:
        raise BadInput(" ".join(refusals))
    return text, tuple(sorted(numbers, key=lambda number: number.start))


def _blanked(text: str, numbers: Sequence[BoundNumber]) -> str:
    for number in numbers:
        text = text[: number.start] + "\0" * (number.end - number.start) + text[number.end :]
    return text


def _cited(literal: Literal, citations: Sequence[Citation], values: Sequence[Value]) -> Citation | None:
    """A single digit is in many quotations by chance, so it cannot stand for a result that it is said to be."""
    return None if literal.digits < 2 and _subject(literal, values) else citation_stating(literal, citations)


def _print_placeholders(
    text: str, field: str, analyses: Sequence[Analysis], values: Sequence[Value], citations: Sequence[Citation]
) -> tuple[str, list[BoundNumber]]:
    if re.search(r"\{\{|\}\}", _PLACEHOLDER.sub("", text)):
        raise BadInput(f"The {field} has an unmatched {{{{ or }}}}; write a value as {{{{A3.slope}}}}.")
    result, position, numbers = "", 0, []
    for match in _PLACEHOLDER.finditer(text):
        result += text[position : match.start()]
        position = match.end()
        if cited := next((each for each in citations if match[1].strip() == f"{each.id}.value"), None):
            if not cited.figure or _ALTERS_BEFORE.search(result):
                raise BadInput(f"{match[0]} is for a figure's value, with no sign before it; type a quoted number.")
            start, result = len(result), result + printed_figure(cited)
            place = BoundNumber(field=field, start=start, end=len(result), kind="cited", citation=cited.id)
            numbers.append(place.model_copy(update={"value": cited.figure.value}))
            continue
        value = _look_up(match[1].strip(), analyses, values)
        printed = value.printed(with_error=not re.match(r" ?(±|\+/-)", text[position:]))
        unit = "%" if value.quantity.percent else value.quantity.unit
        if unit and (repeated := re.match(rf" ?{re.escape(unit)}(?![\w/])", text[position:])):
            position += repeated.end()
        if value.number is not None and (_ALTERS_BEFORE.search(result) or _ALTERS_AFTER.match(text, position)):
            raise BadInput(
                f"{value.placeholder} prints as {printed}; a sign, digit, factor or % next to it would change that "
                "number, so leave it out."
            )
        place = BoundNumber(field=field, start=len(result), end=len(result) + len(printed), kind="computed")
        numbers.append(_bound(place, value))
        result += printed
    return result + text[position:], numbers


def _look_up(reference: str, analyses: Sequence[Analysis], values: Sequence[Value]) -> Value:
    name, _, path = re.sub(r"\[(\d+)\]", r".\1", reference).partition(".")
    shown = f"{{{{{reference[:80]}}}}}"
    if name not in (cited := [analysis.id for analysis in analyses]):
        raise BadInput(f"{shown} names no analysis that this statement cites; it cites {', '.join(cited) or 'none'}.")
    own = [value for value in values if value.analysis == name]
    found = next((value for value in own if value.path == path), None)
    if found and found.content is not None:
        return found
    inside = [value for value in own if value.path.startswith(path + ".")]
    problem = "is undefined" if found else "holds several values" if inside else "does not exist"
    usable = sorted((value for value in inside or own if value.content is not None), key=lambda value: value.siblings)
    listed = ", ".join(value.path for value in usable[:30]) + (" and more" if len(usable) > 30 else "")
    raise BadInput(f"{shown} {problem}; {name} has {listed or 'no values'}.")


def _bound(place: BoundNumber, value: Value) -> BoundNumber:
    kind = "expected" if value.expected else "computed"
    number = None if value.number is None else float(value.number)
    return place.model_copy(update={"kind": kind, "analysis": value.analysis, "path": value.path, "value": number})


def _computed(literal: Literal, values: Sequence[Value]) -> Value | None:
    """The result that a literal states. A match that could be chance counts only if the words around it name it."""
    about = _subject(literal, values)
    matches: list[tuple[bool, int, int, Value]] = []
    for value in values:
        if value.expected or not _equals(literal, value):
            continue
        words = stems(value.path)
        if about and not about & words:
            continue
        named = bool(words & literal.context) or (literal.unit is not None and literal.unit == value.quantity.unit)
        named = named or bool(COUNTED_AS.get(value.path, frozenset()) & literal.subject)
        if literal.digits >= _digits_needed(value) or (named and value.siblings <= SHORT_LIST):
            matches.append((not named, value.siblings, len(matches), value))
    return min(matches)[-1] if matches else None


def _digits_needed(value: Value) -> int:
    if value.siblings > SHORT_LIST:
        return 2 + math.ceil(math.log10(value.siblings))
    return 3 if isinstance(value.content, int) else 2


def _subject(literal: Literal, values: Sequence[Value]) -> frozenset[str]:
    """The results that a literal must be one of: "order 4" speaks of an order, whatever else happens to be 4.

    Three digits identify a value well enough by themselves, unless they repeat what was only expected.
    """
    # A fraction is no count: "time step 0.005" does not speak of `steps`.
    kinds = int | float if literal.value == literal.value.to_integral_value() else float
    results = (value for value in values if not value.expected and isinstance(value.content, kinds))
    computed = {word for value in results for word in stems(value.path)}
    wished = {word for value in values if value.expected and _equals(literal, value) for word in stems(value.path)}
    return literal.subject & computed if literal.digits < 3 else literal.subject & computed & wished


def _equals(literal: Literal, value: Value) -> bool:
    if value.number is None or not _same_unit(literal, value.quantity.unit):
        return False
    if isinstance(value.content, int) and not literal.percent:
        return literal.rounds_from(value.content) and (literal.digits > 1 or literal.value == value.content)
    stated = _as_written(literal, value)
    return stated is not None and literal.rounds_from(stated)


def _as_written(literal: Literal, value: Value) -> float | None:
    """The value on the literal's scale; None where a percentage of it means nothing."""
    if value.number is None or not literal.percent or value.quantity.unit == "%":
        return value.number
    is_fraction = value.quantity.percent or (value.quantity.unit is None and isinstance(value.content, float))
    return value.number * 100 if is_fraction else None


def _same_unit(literal: Literal, unit: str | None) -> bool:
    return literal.unit is None or unit not in UNITS or literal.unit == unit


def _parameter(literal: Literal, parameters: Sequence[Parameter], values: Sequence[Value]) -> Parameter | None:
    """An input equal to the literal. It cannot stand in for a result that the literal is said to be."""
    about = _subject(literal, values)
    needs_name = literal.percent or (literal.digits < 2 and literal.value.as_tuple().exponent == 0)
    matches: list[tuple[bool, int, Parameter]] = []
    for parameter in parameters:
        if isinstance(parameter.value, str) or not _same_unit(literal, parameter.unit):
            continue
        # The initial counts as a name, as in "T = 2".
        named = bool((stems(parameter.name) | {parameter.name[:1].lower()}) & literal.context)
        poses_as_result = about and (not named or stems(parameter.name) <= about)
        if poses_as_result or (needs_name and not named):
            continue
        value = parameter.value * (100 if literal.percent and parameter.unit != "%" else 1)
        if literal.rounds_from(value) and (literal.digits > 1 or math.isclose(value, float(literal.value))):
            matches.append((not named, len(matches), parameter))
    return min(matches)[-1] if matches else None


def _names_in(analyses: Sequence[Analysis]) -> Iterator[str]:
    for analysis in analyses:
        for rows in analysis.used:
            yield rows.dataset
            yield from rows.columns


def _refusal(written: str, literal: Literal, field: str, values: Sequence[Value]) -> str:
    target = float(literal.value) if literal.value.is_finite() else 0.0

    def distance(value: Value) -> tuple[bool, bool, float]:
        stated = _as_written(literal, value)
        away = math.inf if stated is None else abs(stated - target)
        return away > 0, not stems(value.path) & literal.subject, away

    problem = f"The number {written[:40]} in the {field} is not a result of a cited analysis or a parameter of the run"
    nearest = sorted((value for value in values if value.number is not None), key=distance)[:4]
    if not nearest:
        return f"{problem}; cite the analysis that computed it, or leave it out."
    offers = ", ".join(f"{value.placeholder} = {value.printed()}" for value in nearest)
    return f"{problem}, or is too short to tell which. Write the value's placeholder instead; the nearest are {offers}."
