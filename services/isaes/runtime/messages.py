"""Protobuf messages as the JSON that users read and write.

Protobuf's own mapping prints 64-bit integers as text and accepts `null` and `"3"`, which a policy must not.
A string field named `x_json` appears as `x`, holding the JSON itself.
"""

import json
from typing import Any, TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from sqlalchemy import Row

from isaes.sdk.errors import BadInput
from isaes.sdk.record import Json

M = TypeVar("M", bound=Message)

_SCALARS: dict[int, tuple[tuple[type, ...], str]] = {
    FieldDescriptor.CPPTYPE_BOOL: ((bool,), "true or false"),
    FieldDescriptor.CPPTYPE_INT32: ((int,), "a whole number"),
    FieldDescriptor.CPPTYPE_INT64: ((int,), "a whole number"),
    FieldDescriptor.CPPTYPE_DOUBLE: ((int, float), "a number"),
    FieldDescriptor.CPPTYPE_STRING: ((str,), "text"),
}


def to_json(message: Message) -> Json:
    """Every field is written, except an optional one that is absent."""
    document: Json = {}
    for field in message.DESCRIPTOR.fields:
        if field.has_presence and not message.HasField(field.name):
            continue
        value = getattr(message, field.name)
        if field.name.endswith("_json"):
            value = json.loads(value or "null")
        elif _is_map(field):
            value = {key: _plain(value[key]) for key in sorted(value)}
        else:
            value = list(map(_plain, value)) if field.is_repeated else _plain(value)
        document[field.name.removesuffix("_json")] = value
    return document


def from_json(document: object, kind: type[M]) -> M:
    """Refuses unknown fields and any value that is not exactly of its field's type."""
    try:
        return kind(**_fields(document, kind.DESCRIPTOR, ""))
    except ValueError as error:
        raise BadInput(f"{error}.") from None


def from_row(row: Row[Any], kind: type[M], **fields: Any) -> M:
    """A message from the like-named columns of a row, and `fields` for whatever differs."""
    columns = {name: value for name, value in row._asdict().items() if name in kind.DESCRIPTOR.fields_by_name}
    return kind(**columns | fields)


def _plain(value: Any) -> Any:
    return to_json(value) if isinstance(value, Message) else value


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _fields(document: object, descriptor: Any, path: str) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise BadInput(f"{path.rstrip('.') or 'The body'} must be an object.")
    known = {field.name.removesuffix("_json"): field for field in descriptor.fields}
    for unknown in document.keys() - known.keys():
        raise BadInput(f"There is no {path}{unknown}; the choices are {', '.join(known)}.")
    return {known[name].name: _field(value, known[name], path + name) for name, value in document.items()}


def _field(value: object, field: Any, path: str) -> Any:
    if field.name.endswith("_json"):
        return json.dumps(value, allow_nan=False)
    if _is_map(field):
        if not isinstance(value, dict):
            raise BadInput(f"{path} must be an object.")
        entry = field.message_type.fields_by_name["value"]
        return {key: _single(item, entry, f"{path}.{key}") for key, item in value.items()}
    if field.is_repeated:
        if not isinstance(value, list):
            raise BadInput(f"{path} must be a list.")
        return [_single(item, field, f"{path}.{index}") for index, item in enumerate(value)]
    return _single(value, field, path)


def _single(value: object, field: Any, path: str) -> Any:
    if field.message_type:
        return _fields(value, field.message_type, f"{path}.")
    types, wanted = _SCALARS[field.cpp_type]
    if type(value) not in types:
        raise BadInput(f"{path} must be {wanted}.")
    return value
