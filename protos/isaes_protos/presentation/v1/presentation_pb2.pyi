from google.api import annotations_pb2 as _annotations_pb2
from isaes_protos.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Report(_message.Message):
    __slots__ = ("id", "run_id", "run_name", "question", "verdict", "view_sha256", "investigator_view_sha256", "created_at", "sha256", "parent_report_id", "revision_id", "manifest_sha256")
    ID_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    RUN_NAME_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    VIEW_SHA256_FIELD_NUMBER: _ClassVar[int]
    INVESTIGATOR_VIEW_SHA256_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    PARENT_REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_ID_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_SHA256_FIELD_NUMBER: _ClassVar[int]
    id: str
    run_id: str
    run_name: str
    question: str
    verdict: str
    view_sha256: str
    investigator_view_sha256: str
    created_at: str
    sha256: str
    parent_report_id: str
    revision_id: str
    manifest_sha256: str
    def __init__(self, id: _Optional[str] = ..., run_id: _Optional[str] = ..., run_name: _Optional[str] = ..., question: _Optional[str] = ..., verdict: _Optional[str] = ..., view_sha256: _Optional[str] = ..., investigator_view_sha256: _Optional[str] = ..., created_at: _Optional[str] = ..., sha256: _Optional[str] = ..., parent_report_id: _Optional[str] = ..., revision_id: _Optional[str] = ..., manifest_sha256: _Optional[str] = ...) -> None: ...

class PrepareReportRequest(_message.Message):
    __slots__ = ("run_id",)
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    def __init__(self, run_id: _Optional[str] = ...) -> None: ...

class ListReportsRequest(_message.Message):
    __slots__ = ("run_id", "page_size", "page_token")
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    page_size: int
    page_token: str
    def __init__(self, run_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class Reports(_message.Message):
    __slots__ = ("reports", "next_page_token")
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    reports: _containers.RepeatedCompositeFieldContainer[Report]
    next_page_token: str
    def __init__(self, reports: _Optional[_Iterable[_Union[Report, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetReportRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ReadReportRequest(_message.Message):
    __slots__ = ("id", "name")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class PresentRequest(_message.Message):
    __slots__ = ("key", "report_id", "snapshot_sha256", "formats", "logbook_sha256", "room_bytes")
    KEY_FIELD_NUMBER: _ClassVar[int]
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_SHA256_FIELD_NUMBER: _ClassVar[int]
    FORMATS_FIELD_NUMBER: _ClassVar[int]
    LOGBOOK_SHA256_FIELD_NUMBER: _ClassVar[int]
    ROOM_BYTES_FIELD_NUMBER: _ClassVar[int]
    key: str
    report_id: str
    snapshot_sha256: str
    formats: _containers.RepeatedScalarFieldContainer[str]
    logbook_sha256: str
    room_bytes: int
    def __init__(self, key: _Optional[str] = ..., report_id: _Optional[str] = ..., snapshot_sha256: _Optional[str] = ..., formats: _Optional[_Iterable[str]] = ..., logbook_sha256: _Optional[str] = ..., room_bytes: _Optional[int] = ...) -> None: ...

class Presentation(_message.Message):
    __slots__ = ("artifacts",)
    ARTIFACTS_FIELD_NUMBER: _ClassVar[int]
    artifacts: _containers.RepeatedCompositeFieldContainer[_common_pb2.Artifact]
    def __init__(self, artifacts: _Optional[_Iterable[_Union[_common_pb2.Artifact, _Mapping]]] = ...) -> None: ...

class ReportReady(_message.Message):
    __slots__ = ("run_id",)
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    def __init__(self, run_id: _Optional[str] = ...) -> None: ...
