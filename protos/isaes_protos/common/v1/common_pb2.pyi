from google.protobuf import descriptor_pb2 as _descriptor_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Access(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    INTERNAL: _ClassVar[Access]
    PUBLIC: _ClassVar[Access]
    SIGNED_IN: _ClassVar[Access]
    VIEWER: _ClassVar[Access]
    EDITOR: _ClassVar[Access]
    ADMIN: _ClassVar[Access]
    OPERATOR: _ClassVar[Access]
INTERNAL: Access
PUBLIC: Access
SIGNED_IN: Access
VIEWER: Access
EDITOR: Access
ADMIN: Access
OPERATOR: Access
ACCESS_FIELD_NUMBER: _ClassVar[int]
access: _descriptor.FieldDescriptor

class Actor(_message.Message):
    __slots__ = ("user", "project", "role", "organisation", "operator", "by_session")
    USER_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    ORGANISATION_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    BY_SESSION_FIELD_NUMBER: _ClassVar[int]
    user: str
    project: str
    role: str
    organisation: str
    operator: bool
    by_session: bool
    def __init__(self, user: _Optional[str] = ..., project: _Optional[str] = ..., role: _Optional[str] = ..., organisation: _Optional[str] = ..., operator: _Optional[bool] = ..., by_session: _Optional[bool] = ...) -> None: ...

class Artifact(_message.Message):
    __slots__ = ("name", "sha256", "size")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    name: str
    sha256: str
    size: int
    def __init__(self, name: _Optional[str] = ..., sha256: _Optional[str] = ..., size: _Optional[int] = ...) -> None: ...

class Chunk(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...
