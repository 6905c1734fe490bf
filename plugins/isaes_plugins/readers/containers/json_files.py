"""JSON and JSON Lines. A part is named by its JSON pointer."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import RunFile
from isaes.sdk.reading import Progress, Reading
from isaes.sdk.rows import to_number
from isaes_plugins.readers.containers.shaping import shape_groups
from isaes_plugins.readers.containers.variables import Group, Variable, check_count, check_size

MAX_JSON_BYTES = 2**28
"""Parsed, JSON takes about ten times its size."""
_SETTINGS = re.compile(r"conf|cfg|param|setting|input|meta|option|args|manifest|schema|package|info")


def read(file: RunFile) -> Reading:
    try:
        text = file.content(MAX_JSON_BYTES).decode("utf-8-sig")
        document, cut = _parse(text, by_line=file.plain_name.suffix != ".json")
        groups = list(_groups("", document))
    except UnicodeDecodeError:
        raise Unreadable("it is not UTF-8 text; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise Unreadable(f"invalid or unfinished JSON ({error})") from error
    except RecursionError:
        raise Unreadable("its JSON is nested too deeply") from None
    check_count(sum(len(group.variables) + 1 for group in groups))
    if not any(group.variables for group in groups) and not _SETTINGS.search(file.plain_name.stem):
        # Single values in a file that is not named as settings are results: a table of one row.
        groups = list(_groups("", [document])) if isinstance(document, dict) else groups
    reading = shape_groups(file.name, groups)
    if cut:
        detail = "the last line is cut off, and was left out"
        reading.progress.append(Progress(file=file.name, ending="cut_short", unit="rows", detail=detail, line=cut))
    return reading


def _parse(text: str, by_line: bool) -> tuple[Any, int | None]:
    """The document, or a list of those that follow one another; and the number of a last line that was cut off."""
    decoder, blank = json.JSONDecoder(object_pairs_hook=_object), re.compile(r"\s*")
    documents: list[Any] = []
    at = 0
    while (gap := blank.match(text, at)) and gap.end() < len(text):
        try:
            document, at = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            if documents and text.find("\n", gap.end()) < 0 and text[gap.end()] in "{[":
                return documents, error.lineno
            raise
        documents.append(document)
    if not documents:
        raise Unreadable("an empty file")
    return documents[0] if len(documents) == 1 and not by_line else documents, None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged = dict(pairs)
    if len(merged) < len(pairs) and (twice := [key for key, value in pairs if merged[key] != value]):
        raise Unreadable(f"the key {twice[0]!r} is given twice in one object, with different values")
    return merged


def _groups(path: str, node: Any) -> Iterator[Group]:
    group, children = Group(path), {}
    if _is_records(node):
        records = [_flat(each) for each in node]
        if any(isinstance(value, list) and len(value) > 9 for record in records[:2] for value in record.values()):
            children = {str(at): each for at, each in enumerate(node)}
        else:
            names = dict.fromkeys(name for record in records for name in record)
            check_size(8 * len(names) * len(records))
            for name in names:
                _add(group, name, [record.get(name) for record in records], ("row",))
    elif isinstance(node, list):
        _add(group, "", node)
    elif isinstance(node, dict):
        for name, value in _as_columns(node).items():
            if isinstance(value, dict) or _is_records(value):
                children[name] = value
            elif isinstance(value, list):
                _add(group, name, value)
            else:
                group.attributes[name] = value
    yield group
    for name, child in children.items():
        yield from _groups(f"{path}/{name.replace('~', '~0').replace('/', '~1')}".lstrip("/"), child)


def _is_records(node: Any) -> bool:
    return isinstance(node, list) and bool(node) and all(isinstance(each, dict) for each in node)


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    if not prefix and dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


def _as_columns(node: dict[str, Any]) -> dict[str, Any]:
    """Undoes pandas' `split` and `columns` layouts."""
    names, rows = node.get("columns"), node.get("data")
    listed = isinstance(names, list) and isinstance(rows, list) and len(set(map(str, names))) == len(names)
    if listed and names and rows and all(isinstance(row, list) and len(row) == len(names) for row in rows):
        others = {name: value for name, value in node.items() if name not in ("columns", "data", "index")}
        return others | {str(name): [row[at] for row in rows] for at, name in enumerate(names)}
    first = next(iter(node.values()), None)
    index = list(map(str, range(len(first)))) if isinstance(first, dict) else []
    if len(index) > 1 and all(isinstance(each, dict) and each.keys() == set(index) for each in node.values()):
        columns = {name: [each[key] for key in index] for name, each in node.items()}
        if not any(isinstance(values[0], dict | list) for values in columns.values()):
            return columns
    return node


def _add(group: Group, name: str, values: list[Any], axes: tuple[str, ...] = ()) -> None:
    array: Array
    try:
        array = np.array(values, dtype=np.float64)
    except (ValueError, TypeError, OverflowError):
        if any(isinstance(each, list | dict) for each in values):
            group.left_out[name] = "a nested list that is not a regular array of numbers"
            return
        numbers = [np.nan if each is None else to_number(str(each)) for each in values]
        words = [each for each, number in zip(values, numbers, strict=True) if number is None]
        if words and 2 * sum(isinstance(each, int | float) for each in values) > len(values):
            raise Unreadable(f"{name or 'the list'} has {str(words[0])[:40]!r} among its numbers") from None
        array = np.array(values, dtype=object) if words else np.array(numbers, dtype=np.float64)
    group.add(Variable(name, array.shape, array.view, axes), array.dtype)
