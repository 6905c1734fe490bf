from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class SearchRequest(_message.Message):
    __slots__ = ("key", "query", "purpose", "services", "domain_allowlist", "max_download_bytes", "max_leads", "earlier_leads")
    KEY_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    SERVICES_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_ALLOWLIST_FIELD_NUMBER: _ClassVar[int]
    MAX_DOWNLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_LEADS_FIELD_NUMBER: _ClassVar[int]
    EARLIER_LEADS_FIELD_NUMBER: _ClassVar[int]
    key: str
    query: str
    purpose: str
    services: _containers.RepeatedScalarFieldContainer[str]
    domain_allowlist: _containers.RepeatedScalarFieldContainer[str]
    max_download_bytes: int
    max_leads: int
    earlier_leads: int
    def __init__(self, key: _Optional[str] = ..., query: _Optional[str] = ..., purpose: _Optional[str] = ..., services: _Optional[_Iterable[str]] = ..., domain_allowlist: _Optional[_Iterable[str]] = ..., max_download_bytes: _Optional[int] = ..., max_leads: _Optional[int] = ..., earlier_leads: _Optional[int] = ...) -> None: ...

class Searched(_message.Message):
    __slots__ = ("search_sha256", "download_bytes")
    SEARCH_SHA256_FIELD_NUMBER: _ClassVar[int]
    DOWNLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    search_sha256: str
    download_bytes: int
    def __init__(self, search_sha256: _Optional[str] = ..., download_bytes: _Optional[int] = ...) -> None: ...

class RetrieveRequest(_message.Message):
    __slots__ = ("key", "source_id", "url", "purpose", "lead_id", "work_json", "domain_allowlist", "max_download_bytes")
    KEY_FIELD_NUMBER: _ClassVar[int]
    SOURCE_ID_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    LEAD_ID_FIELD_NUMBER: _ClassVar[int]
    WORK_JSON_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_ALLOWLIST_FIELD_NUMBER: _ClassVar[int]
    MAX_DOWNLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    key: str
    source_id: str
    url: str
    purpose: str
    lead_id: str
    work_json: str
    domain_allowlist: _containers.RepeatedScalarFieldContainer[str]
    max_download_bytes: int
    def __init__(self, key: _Optional[str] = ..., source_id: _Optional[str] = ..., url: _Optional[str] = ..., purpose: _Optional[str] = ..., lead_id: _Optional[str] = ..., work_json: _Optional[str] = ..., domain_allowlist: _Optional[_Iterable[str]] = ..., max_download_bytes: _Optional[int] = ...) -> None: ...

class Retrieved(_message.Message):
    __slots__ = ("source_json", "failure", "over_budget", "download_bytes", "size")
    SOURCE_JSON_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    OVER_BUDGET_FIELD_NUMBER: _ClassVar[int]
    DOWNLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    source_json: str
    failure: str
    over_budget: bool
    download_bytes: int
    size: int
    def __init__(self, source_json: _Optional[str] = ..., failure: _Optional[str] = ..., over_budget: _Optional[bool] = ..., download_bytes: _Optional[int] = ..., size: _Optional[int] = ...) -> None: ...

class IdentifyRequest(_message.Message):
    __slots__ = ("key", "work_json", "domain_allowlist", "max_download_bytes")
    KEY_FIELD_NUMBER: _ClassVar[int]
    WORK_JSON_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_ALLOWLIST_FIELD_NUMBER: _ClassVar[int]
    MAX_DOWNLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    key: str
    work_json: str
    domain_allowlist: _containers.RepeatedScalarFieldContainer[str]
    max_download_bytes: int
    def __init__(self, key: _Optional[str] = ..., work_json: _Optional[str] = ..., domain_allowlist: _Optional[_Iterable[str]] = ..., max_download_bytes: _Optional[int] = ...) -> None: ...

class Identified(_message.Message):
    __slots__ = ("work_json", "download_bytes")
    WORK_JSON_FIELD_NUMBER: _ClassVar[int]
    DOWNLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    work_json: str
    download_bytes: int
    def __init__(self, work_json: _Optional[str] = ..., download_bytes: _Optional[int] = ...) -> None: ...

class ReadRequest(_message.Message):
    __slots__ = ("source_json", "query", "page", "offset", "image_pages")
    SOURCE_JSON_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    PAGE_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    IMAGE_PAGES_FIELD_NUMBER: _ClassVar[int]
    source_json: str
    query: str
    page: int
    offset: int
    image_pages: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, source_json: _Optional[str] = ..., query: _Optional[str] = ..., page: _Optional[int] = ..., offset: _Optional[int] = ..., image_pages: _Optional[_Iterable[int]] = ...) -> None: ...

class Reading(_message.Message):
    __slots__ = ("source_json", "shown_json", "size")
    SOURCE_JSON_FIELD_NUMBER: _ClassVar[int]
    SHOWN_JSON_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    source_json: str
    shown_json: str
    size: int
    def __init__(self, source_json: _Optional[str] = ..., shown_json: _Optional[str] = ..., size: _Optional[int] = ...) -> None: ...

class CiteRequest(_message.Message):
    __slots__ = ("citation_id", "source_json", "spans_json", "quote", "whole_table")
    CITATION_ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_JSON_FIELD_NUMBER: _ClassVar[int]
    SPANS_JSON_FIELD_NUMBER: _ClassVar[int]
    QUOTE_FIELD_NUMBER: _ClassVar[int]
    WHOLE_TABLE_FIELD_NUMBER: _ClassVar[int]
    citation_id: str
    source_json: str
    spans_json: str
    quote: str
    whole_table: bool
    def __init__(self, citation_id: _Optional[str] = ..., source_json: _Optional[str] = ..., spans_json: _Optional[str] = ..., quote: _Optional[str] = ..., whole_table: _Optional[bool] = ...) -> None: ...

class Cited(_message.Message):
    __slots__ = ("citation_json",)
    CITATION_JSON_FIELD_NUMBER: _ClassVar[int]
    citation_json: str
    def __init__(self, citation_json: _Optional[str] = ...) -> None: ...
