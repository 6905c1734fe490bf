from google.api import annotations_pb2 as _annotations_pb2
from isaes_protos.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RecordId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ChangeRecordRequest(_message.Message):
    __slots__ = ("id", "cascade")
    ID_FIELD_NUMBER: _ClassVar[int]
    CASCADE_FIELD_NUMBER: _ClassVar[int]
    id: str
    cascade: bool
    def __init__(self, id: _Optional[str] = ..., cascade: _Optional[bool] = ...) -> None: ...

class Record(_message.Message):
    __slots__ = ("id", "kind", "state", "needs", "obstacle")
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    NEEDS_FIELD_NUMBER: _ClassVar[int]
    OBSTACLE_FIELD_NUMBER: _ClassVar[int]
    id: str
    kind: str
    state: str
    needs: str
    obstacle: str
    def __init__(self, id: _Optional[str] = ..., kind: _Optional[str] = ..., state: _Optional[str] = ..., needs: _Optional[str] = ..., obstacle: _Optional[str] = ...) -> None: ...

class Records(_message.Message):
    __slots__ = ("records",)
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    records: _containers.RepeatedCompositeFieldContainer[Record]
    def __init__(self, records: _Optional[_Iterable[_Union[Record, _Mapping]]] = ...) -> None: ...

class Dependents(_message.Message):
    __slots__ = ("record", "dependents", "deletable")
    RECORD_FIELD_NUMBER: _ClassVar[int]
    DEPENDENTS_FIELD_NUMBER: _ClassVar[int]
    DELETABLE_FIELD_NUMBER: _ClassVar[int]
    record: Record
    dependents: _containers.RepeatedCompositeFieldContainer[Record]
    deletable: bool
    def __init__(self, record: _Optional[_Union[Record, _Mapping]] = ..., dependents: _Optional[_Iterable[_Union[Record, _Mapping]]] = ..., deletable: _Optional[bool] = ...) -> None: ...

class SweepStorageRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Deletion(_message.Message):
    __slots__ = ("records", "erased_bytes", "waiting_files")
    RECORDS_FIELD_NUMBER: _ClassVar[int]
    ERASED_BYTES_FIELD_NUMBER: _ClassVar[int]
    WAITING_FILES_FIELD_NUMBER: _ClassVar[int]
    records: _containers.RepeatedCompositeFieldContainer[Record]
    erased_bytes: int
    waiting_files: int
    def __init__(self, records: _Optional[_Iterable[_Union[Record, _Mapping]]] = ..., erased_bytes: _Optional[int] = ..., waiting_files: _Optional[int] = ...) -> None: ...
