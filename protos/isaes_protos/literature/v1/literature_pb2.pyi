from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class SearchRequest(_message.Message):
    __slots__ = ("key", "query", "purpose", "services", "domain_allowlist", "max_download_bytes", "max_leads")
    KEY_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    SERVICES_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_ALLOWLIST_FIELD_NUMBER: _ClassVar[int]
    MAX_DOWNLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_LEADS_FIELD_NUMBER: _ClassVar[int]
    key: str
    query: str
    purpose: str
    services: _containers.RepeatedScalarFieldContainer[str]
    domain_allowlist: _containers.RepeatedScalarFieldContainer[str]
    max_download_bytes: int
    max_leads: int
    def __init__(self, key: _Optional[str] = ..., query: _Optional[str] = ..., purpose: _Optional[str] = ..., services: _Optional[_Iterable[str]] = ..., domain_allowlist: _Optional[_Iterable[str]] = ..., max_download_bytes: _Optional[int] = ..., max_leads: _Optional[int] = ...) -> None: ...

class Searched(_message.Message):
    __slots__ = ("search_sha256", "download_bytes")
    SEARCH_SHA256_FIELD_NUMBER: _ClassVar[int]
    DOWNLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    search_sha256: str
    download_bytes: int
    def __init__(self, search_sha256: _Optional[str] = ..., download_bytes: _Optional[int] = ...) -> None: ...
