"""Finds the names and units of a table's columns in the lines above its first row."""

import re

from isaes.sdk.dataset import Column
from isaes.sdk.rows import RowFormat, split_fields, to_number
from isaes.sdk.table_layout import is_comment

_MAX_COMMENTS = 200
_BRACKETED = re.compile(r"\[([^\[\]]*)\]|\((.*)\)")
_NAME_AND_UNIT = re.compile(r"(.+?)\s*\[([^\[\]]*)\]|(.+?)\s+\((.*)\)")
_ATTACHED_UNIT = re.compile(r"([^()]+)\((.+)\)")
_WORD_WITH_UNIT = re.compile(r"\S+(?:\s+(?:\[[^\]]*\]|\([^)]*\)))?")
# A title may happen to have one word for each column. Words that name no quantity give it away.
_TITLE = re.compile(
    r"(?i)(our|the|this|some|generated|created|written|produced|saved|exported|(?-i:[Mm]y)(?! mz)) .*"
    r"|(?!(time|step|iter|index|frame)\w* )([a-z][a-z-]{2,} )+"
    r"(data|results|output|file|table|log|run|simulation|test|study|equation|series|history)[.:]?"
)
_UNIT = re.compile(
    r"(?:(?:1|[fpnuµμmckMG]?(?:s|m|g|K|Pa|J|eV|V|A|W|N|Hz|mol|bar|cal|L)|atm|Å|rad|deg|°C|degC|min|h|%)"
    r"(?:\^?-?\d|[²³])?(?:[/*·. ]|$))+"
)


def find_columns(above: list[str], form: RowFormat) -> tuple[list[Column], list[str]]:
    """The columns, unnamed if no line names them, and the other lines as comments."""
    width = len(form.kinds)
    lines = [line for line in above if re.search(r"\w", line)][-_MAX_COMMENTS:]
    candidates = {at: cells for at, line in enumerate(lines) if (cells := _cells(line, form))}
    # A plain line outranks a comment, a list of names outranks prose, and the nearer outranks the farther.
    ranked = sorted(candidates, key=lambda at: (not is_comment(lines[at]), not _is_prose(lines[at]), at))
    if not ranked or (is_comment(lines[ranked[-1]]) and _is_prose(lines[ranked[-1]])):
        return [Column(name="")] * width, [uncomment(line) for line in lines]
    last = ranked[-1]
    used = {last}
    columns = [_column(cell) for cell in candidates[last]]
    if last - 1 in candidates and _are_units(candidates[last]) and not _are_units(candidates[last - 1], surely=True):
        used.add(last - 1)
        pairs = zip(candidates[last - 1], candidates[last], strict=True)
        columns = [Column(name=name, unit=_unit(_unbracket(unit))) for name, unit in pairs]
    return columns, [uncomment(line) for at, line in enumerate(lines) if at not in used]


def uncomment(line: str) -> str:
    return line.strip().lstrip("#%@!/").strip(" \t,;")


def _is_prose(line: str) -> bool:
    text = _without_label(uncomment(line))
    return bool(re.search(r"=|\w: |\s(of|the|for|by|with|from|and)\s", text) or _TITLE.fullmatch(text))


def _without_label(text: str) -> str:
    return re.sub(r"(?i)^(columns?|fields|variables)\s*[:=]\s*|^FIELDS\s+", "", text)


def _cells(line: str, form: RowFormat) -> list[str] | None:
    """The line as one name for each column, if it can be split so."""
    width = len(form.kinds)
    comment = is_comment(line)
    if line.startswith("@"):  # A plotting directive.
        return None
    text = _without_label(uncomment(line)) if comment else line
    ways = [split_fields(text, form.separator)] if form.separator else []
    if comment or form.separator in (None, "\t"):
        ways += [
            split_fields(text, ",") if "," in text else [],
            _WORD_WITH_UNIT.findall(text) if '"' not in text else [],
            split_fields(text, None),
            re.split(r"\s{2,}|\t", text.strip()),
        ]
    if comment and form.separator:
        ways.append(split_fields(line, form.separator))  # A first column that is named "#".
    elif form.separator and len(ways[0]) == width - 1 > 1:
        # Either the rows end in a separator, or they begin with a label that has no name, as R writes them.
        ways.append(["", *ways[0]] if form.kinds[0] == "text" else [*ways[0], ""])
    for cells in ways:
        cells = [cell.strip() for cell in cells]
        if len(cells) > width and not any(cells[width:]):
            cells = cells[:width]
        if len(cells) == width and not (comment and any(cell and to_number(cell) is not None for cell in cells)):
            return cells
    return None


def _are_units(cells: list[str], surely: bool = False) -> bool:
    given = [cell for cell in cells if cell not in ("", "-")]
    if all(_BRACKETED.fullmatch(cell) for cell in given):
        return True
    return not surely and all(_UNIT.fullmatch(cell) for cell in given)


def _column(cell: str) -> Column:
    if match := _NAME_AND_UNIT.fullmatch(cell):
        name, unit = match[1] or match[3], match[2] or match[4] or ""
        if not re.fullmatch(r"[\d, ]+", unit) or cell[len(name)] == " ":  # c_msd[4] is an index.
            return Column(name=name, unit=_unit(unit))
    # Time(s) has a unit, but g(r) and v(out) are names.
    elif (match := _ATTACHED_UNIT.fullmatch(cell)) and _UNIT.fullmatch(match[2]) and not match[2].isdigit():
        return Column(name=match[1], unit=match[2])
    return Column(name=cell)


def _unbracket(cell: str) -> str:
    return cell[1:-1] if _BRACKETED.fullmatch(cell) else cell


def _unit(text: str) -> str | None:
    return None if text.strip() in ("", "-") else text.strip()
