from google.api import annotations_pb2 as _annotations_pb2
from isaes_protos.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Discussion(_message.Message):
    __slots__ = ("id", "report_id", "report_sha256", "run_id", "run_name", "title", "status", "stop_reason", "next_step", "resumable", "requested", "model", "usage", "created_at", "updated_at", "exchanges")
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_SHA256_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    RUN_NAME_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    STOP_REASON_FIELD_NUMBER: _ClassVar[int]
    NEXT_STEP_FIELD_NUMBER: _ClassVar[int]
    RESUMABLE_FIELD_NUMBER: _ClassVar[int]
    REQUESTED_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    UPDATED_AT_FIELD_NUMBER: _ClassVar[int]
    EXCHANGES_FIELD_NUMBER: _ClassVar[int]
    id: str
    report_id: str
    report_sha256: str
    run_id: str
    run_name: str
    title: str
    status: str
    stop_reason: str
    next_step: str
    resumable: bool
    requested: str
    model: str
    usage: _containers.ScalarMap[str, int]
    created_at: str
    updated_at: str
    exchanges: _containers.RepeatedCompositeFieldContainer[Exchange]
    def __init__(self, id: _Optional[str] = ..., report_id: _Optional[str] = ..., report_sha256: _Optional[str] = ..., run_id: _Optional[str] = ..., run_name: _Optional[str] = ..., title: _Optional[str] = ..., status: _Optional[str] = ..., stop_reason: _Optional[str] = ..., next_step: _Optional[str] = ..., resumable: _Optional[bool] = ..., requested: _Optional[str] = ..., model: _Optional[str] = ..., usage: _Optional[_Mapping[str, int]] = ..., created_at: _Optional[str] = ..., updated_at: _Optional[str] = ..., exchanges: _Optional[_Iterable[_Union[Exchange, _Mapping]]] = ...) -> None: ...

class Exchange(_message.Message):
    __slots__ = ("number", "question", "asked_at", "outcome", "answer", "assessment", "stop_reason", "evidence", "proposal_ids")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    ASKED_AT_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    ASSESSMENT_FIELD_NUMBER: _ClassVar[int]
    STOP_REASON_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    PROPOSAL_IDS_FIELD_NUMBER: _ClassVar[int]
    number: int
    question: str
    asked_at: str
    outcome: str
    answer: str
    assessment: str
    stop_reason: str
    evidence: _containers.RepeatedScalarFieldContainer[str]
    proposal_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, number: _Optional[int] = ..., question: _Optional[str] = ..., asked_at: _Optional[str] = ..., outcome: _Optional[str] = ..., answer: _Optional[str] = ..., assessment: _Optional[str] = ..., stop_reason: _Optional[str] = ..., evidence: _Optional[_Iterable[str]] = ..., proposal_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class Invocation(_message.Message):
    __slots__ = ("id", "session_id", "exchange", "report_id", "report_sha256", "provider", "model", "template_sha256", "evidence", "outcome", "failure", "response", "tools", "proposal_ids", "input_tokens", "output_tokens", "at")
    ID_FIELD_NUMBER: _ClassVar[int]
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    EXCHANGE_FIELD_NUMBER: _ClassVar[int]
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_SHA256_FIELD_NUMBER: _ClassVar[int]
    PROVIDER_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TEMPLATE_SHA256_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    PROPOSAL_IDS_FIELD_NUMBER: _ClassVar[int]
    INPUT_TOKENS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_TOKENS_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    id: str
    session_id: str
    exchange: int
    report_id: str
    report_sha256: str
    provider: str
    model: str
    template_sha256: str
    evidence: _containers.RepeatedCompositeFieldContainer[SuppliedEvidence]
    outcome: str
    failure: str
    response: str
    tools: _containers.RepeatedScalarFieldContainer[str]
    proposal_ids: _containers.RepeatedScalarFieldContainer[str]
    input_tokens: int
    output_tokens: int
    at: str
    def __init__(self, id: _Optional[str] = ..., session_id: _Optional[str] = ..., exchange: _Optional[int] = ..., report_id: _Optional[str] = ..., report_sha256: _Optional[str] = ..., provider: _Optional[str] = ..., model: _Optional[str] = ..., template_sha256: _Optional[str] = ..., evidence: _Optional[_Iterable[_Union[SuppliedEvidence, _Mapping]]] = ..., outcome: _Optional[str] = ..., failure: _Optional[str] = ..., response: _Optional[str] = ..., tools: _Optional[_Iterable[str]] = ..., proposal_ids: _Optional[_Iterable[str]] = ..., input_tokens: _Optional[int] = ..., output_tokens: _Optional[int] = ..., at: _Optional[str] = ...) -> None: ...

class SuppliedEvidence(_message.Message):
    __slots__ = ("section", "references", "sha256", "size", "omitted", "content_json")
    SECTION_FIELD_NUMBER: _ClassVar[int]
    REFERENCES_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    OMITTED_FIELD_NUMBER: _ClassVar[int]
    CONTENT_JSON_FIELD_NUMBER: _ClassVar[int]
    section: str
    references: _containers.RepeatedScalarFieldContainer[str]
    sha256: str
    size: int
    omitted: int
    content_json: str
    def __init__(self, section: _Optional[str] = ..., references: _Optional[_Iterable[str]] = ..., sha256: _Optional[str] = ..., size: _Optional[int] = ..., omitted: _Optional[int] = ..., content_json: _Optional[str] = ...) -> None: ...

class Invocations(_message.Message):
    __slots__ = ("invocations",)
    INVOCATIONS_FIELD_NUMBER: _ClassVar[int]
    invocations: _containers.RepeatedCompositeFieldContainer[Invocation]
    def __init__(self, invocations: _Optional[_Iterable[_Union[Invocation, _Mapping]]] = ...) -> None: ...

class DiscussionId(_message.Message):
    __slots__ = ("session_id",)
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    def __init__(self, session_id: _Optional[str] = ...) -> None: ...

class CreateDiscussionRequest(_message.Message):
    __slots__ = ("report_id", "report_sha256")
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_SHA256_FIELD_NUMBER: _ClassVar[int]
    report_id: str
    report_sha256: str
    def __init__(self, report_id: _Optional[str] = ..., report_sha256: _Optional[str] = ...) -> None: ...

class ListDiscussionsRequest(_message.Message):
    __slots__ = ("report_id", "page_size", "page_token", "include_archived")
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_ARCHIVED_FIELD_NUMBER: _ClassVar[int]
    report_id: str
    page_size: int
    page_token: str
    include_archived: bool
    def __init__(self, report_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., include_archived: _Optional[bool] = ...) -> None: ...

class Discussions(_message.Message):
    __slots__ = ("sessions", "next_page_token")
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    sessions: _containers.RepeatedCompositeFieldContainer[Discussion]
    next_page_token: str
    def __init__(self, sessions: _Optional[_Iterable[_Union[Discussion, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class SendMessageRequest(_message.Message):
    __slots__ = ("session_id", "text", "background")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    BACKGROUND_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    text: str
    background: bool
    def __init__(self, session_id: _Optional[str] = ..., text: _Optional[str] = ..., background: _Optional[bool] = ...) -> None: ...

class ResumeDiscussionRequest(_message.Message):
    __slots__ = ("session_id", "background")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    BACKGROUND_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    background: bool
    def __init__(self, session_id: _Optional[str] = ..., background: _Optional[bool] = ...) -> None: ...

class WatchDiscussionRequest(_message.Message):
    __slots__ = ("session_id", "after")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    after: int
    def __init__(self, session_id: _Optional[str] = ..., after: _Optional[int] = ...) -> None: ...

class DiscussionProgress(_message.Message):
    __slots__ = ("sequence", "kind", "text", "at")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    kind: str
    text: str
    at: str
    def __init__(self, sequence: _Optional[int] = ..., kind: _Optional[str] = ..., text: _Optional[str] = ..., at: _Optional[str] = ...) -> None: ...
