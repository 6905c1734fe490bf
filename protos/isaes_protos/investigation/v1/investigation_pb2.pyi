from google.api import annotations_pb2 as _annotations_pb2
from isaes_protos.common.v1 import common_pb2 as _common_pb2
from isaes_protos.policy.v1 import policy_pb2 as _policy_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Investigation(_message.Message):
    __slots__ = ("id", "workflow_id", "run_id", "run_name", "report_id", "question", "verdict", "status", "stage", "stop_reason", "next_step", "requested", "investigator", "attempts", "policy_revision", "policy", "usage", "artifacts", "partial_report", "created_at", "updated_at", "conclusions_json", "archived_at", "purpose")
    class UsageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    RUN_NAME_FIELD_NUMBER: _ClassVar[int]
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    STOP_REASON_FIELD_NUMBER: _ClassVar[int]
    NEXT_STEP_FIELD_NUMBER: _ClassVar[int]
    REQUESTED_FIELD_NUMBER: _ClassVar[int]
    INVESTIGATOR_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    POLICY_REVISION_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    USAGE_FIELD_NUMBER: _ClassVar[int]
    ARTIFACTS_FIELD_NUMBER: _ClassVar[int]
    PARTIAL_REPORT_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    UPDATED_AT_FIELD_NUMBER: _ClassVar[int]
    CONCLUSIONS_JSON_FIELD_NUMBER: _ClassVar[int]
    ARCHIVED_AT_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    id: str
    workflow_id: str
    run_id: str
    run_name: str
    report_id: str
    question: str
    verdict: str
    status: str
    stage: str
    stop_reason: str
    next_step: str
    requested: str
    investigator: str
    attempts: int
    policy_revision: int
    policy: _policy_pb2.Policy
    usage: _containers.ScalarMap[str, int]
    artifacts: _containers.RepeatedCompositeFieldContainer[_common_pb2.Artifact]
    partial_report: str
    created_at: str
    updated_at: str
    conclusions_json: str
    archived_at: str
    purpose: str
    def __init__(self, id: _Optional[str] = ..., workflow_id: _Optional[str] = ..., run_id: _Optional[str] = ..., run_name: _Optional[str] = ..., report_id: _Optional[str] = ..., question: _Optional[str] = ..., verdict: _Optional[str] = ..., status: _Optional[str] = ..., stage: _Optional[str] = ..., stop_reason: _Optional[str] = ..., next_step: _Optional[str] = ..., requested: _Optional[str] = ..., investigator: _Optional[str] = ..., attempts: _Optional[int] = ..., policy_revision: _Optional[int] = ..., policy: _Optional[_Union[_policy_pb2.Policy, _Mapping]] = ..., usage: _Optional[_Mapping[str, int]] = ..., artifacts: _Optional[_Iterable[_Union[_common_pb2.Artifact, _Mapping]]] = ..., partial_report: _Optional[str] = ..., created_at: _Optional[str] = ..., updated_at: _Optional[str] = ..., conclusions_json: _Optional[str] = ..., archived_at: _Optional[str] = ..., purpose: _Optional[str] = ...) -> None: ...

class InvestigationId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class EnqueueInvestigationRequest(_message.Message):
    __slots__ = ("run_id",)
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    def __init__(self, run_id: _Optional[str] = ...) -> None: ...

class StartJobRequest(_message.Message):
    __slots__ = ("id", "purpose", "executor", "formats", "allow", "budgets", "max_attempts", "gates", "claim", "statement", "artifact", "name")
    ID_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    EXECUTOR_FIELD_NUMBER: _ClassVar[int]
    FORMATS_FIELD_NUMBER: _ClassVar[int]
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    BUDGETS_FIELD_NUMBER: _ClassVar[int]
    MAX_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    GATES_FIELD_NUMBER: _ClassVar[int]
    CLAIM_FIELD_NUMBER: _ClassVar[int]
    STATEMENT_FIELD_NUMBER: _ClassVar[int]
    ARTIFACT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    id: str
    purpose: str
    executor: str
    formats: _containers.RepeatedScalarFieldContainer[str]
    allow: str
    budgets: _policy_pb2.Budgets
    max_attempts: int
    gates: _containers.RepeatedScalarFieldContainer[str]
    claim: str
    statement: str
    artifact: str
    name: str
    def __init__(self, id: _Optional[str] = ..., purpose: _Optional[str] = ..., executor: _Optional[str] = ..., formats: _Optional[_Iterable[str]] = ..., allow: _Optional[str] = ..., budgets: _Optional[_Union[_policy_pb2.Budgets, _Mapping]] = ..., max_attempts: _Optional[int] = ..., gates: _Optional[_Iterable[str]] = ..., claim: _Optional[str] = ..., statement: _Optional[str] = ..., artifact: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class GetInvestigationRequest(_message.Message):
    __slots__ = ("id", "brief")
    ID_FIELD_NUMBER: _ClassVar[int]
    BRIEF_FIELD_NUMBER: _ClassVar[int]
    id: str
    brief: bool
    def __init__(self, id: _Optional[str] = ..., brief: _Optional[bool] = ...) -> None: ...

class ListInvestigationsRequest(_message.Message):
    __slots__ = ("workflow_id", "run_id", "page_size", "page_token", "include_archived", "purpose")
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_ARCHIVED_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    workflow_id: str
    run_id: str
    page_size: int
    page_token: str
    include_archived: bool
    purpose: str
    def __init__(self, workflow_id: _Optional[str] = ..., run_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., include_archived: _Optional[bool] = ..., purpose: _Optional[str] = ...) -> None: ...

class DrainInvestigationsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Investigations(_message.Message):
    __slots__ = ("investigations", "next_page_token")
    INVESTIGATIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    investigations: _containers.RepeatedCompositeFieldContainer[Investigation]
    next_page_token: str
    def __init__(self, investigations: _Optional[_Iterable[_Union[Investigation, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class WatchInvestigationRequest(_message.Message):
    __slots__ = ("id", "after")
    ID_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    id: str
    after: int
    def __init__(self, id: _Optional[str] = ..., after: _Optional[int] = ...) -> None: ...

class Progress(_message.Message):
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

class Evidence(_message.Message):
    __slots__ = ("conclusions_json", "analyses", "page_images", "timeline")
    CONCLUSIONS_JSON_FIELD_NUMBER: _ClassVar[int]
    ANALYSES_FIELD_NUMBER: _ClassVar[int]
    PAGE_IMAGES_FIELD_NUMBER: _ClassVar[int]
    TIMELINE_FIELD_NUMBER: _ClassVar[int]
    conclusions_json: str
    analyses: _containers.RepeatedCompositeFieldContainer[AnalysisListing]
    page_images: _containers.RepeatedCompositeFieldContainer[PageImage]
    timeline: _containers.RepeatedCompositeFieldContainer[Progress]
    def __init__(self, conclusions_json: _Optional[str] = ..., analyses: _Optional[_Iterable[_Union[AnalysisListing, _Mapping]]] = ..., page_images: _Optional[_Iterable[_Union[PageImage, _Mapping]]] = ..., timeline: _Optional[_Iterable[_Union[Progress, _Mapping]]] = ...) -> None: ...

class AnalysisListing(_message.Message):
    __slots__ = ("id", "title", "method", "dataset", "status", "origin", "findings")
    ID_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    METHOD_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    id: str
    title: str
    method: str
    dataset: str
    status: str
    origin: str
    findings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., title: _Optional[str] = ..., method: _Optional[str] = ..., dataset: _Optional[str] = ..., status: _Optional[str] = ..., origin: _Optional[str] = ..., findings: _Optional[_Iterable[str]] = ...) -> None: ...

class PageImage(_message.Message):
    __slots__ = ("source", "page")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    PAGE_FIELD_NUMBER: _ClassVar[int]
    source: str
    page: int
    def __init__(self, source: _Optional[str] = ..., page: _Optional[int] = ...) -> None: ...

class ReadArtifactRequest(_message.Message):
    __slots__ = ("id", "name")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class ClientBriefing(_message.Message):
    __slots__ = ("instructions", "briefing_json", "tools_json")
    INSTRUCTIONS_FIELD_NUMBER: _ClassVar[int]
    BRIEFING_JSON_FIELD_NUMBER: _ClassVar[int]
    TOOLS_JSON_FIELD_NUMBER: _ClassVar[int]
    instructions: str
    briefing_json: str
    tools_json: str
    def __init__(self, instructions: _Optional[str] = ..., briefing_json: _Optional[str] = ..., tools_json: _Optional[str] = ...) -> None: ...

class ClientCall(_message.Message):
    __slots__ = ("id", "client", "connection", "tool", "arguments_json")
    ID_FIELD_NUMBER: _ClassVar[int]
    CLIENT_FIELD_NUMBER: _ClassVar[int]
    CONNECTION_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_JSON_FIELD_NUMBER: _ClassVar[int]
    id: str
    client: str
    connection: str
    tool: str
    arguments_json: str
    def __init__(self, id: _Optional[str] = ..., client: _Optional[str] = ..., connection: _Optional[str] = ..., tool: _Optional[str] = ..., arguments_json: _Optional[str] = ...) -> None: ...

class ClientAnswer(_message.Message):
    __slots__ = ("result_json", "remark", "investigation")
    RESULT_JSON_FIELD_NUMBER: _ClassVar[int]
    REMARK_FIELD_NUMBER: _ClassVar[int]
    INVESTIGATION_FIELD_NUMBER: _ClassVar[int]
    result_json: str
    remark: str
    investigation: Investigation
    def __init__(self, result_json: _Optional[str] = ..., remark: _Optional[str] = ..., investigation: _Optional[_Union[Investigation, _Mapping]] = ...) -> None: ...

class InvestigationQueued(_message.Message):
    __slots__ = ("investigation_id",)
    INVESTIGATION_ID_FIELD_NUMBER: _ClassVar[int]
    investigation_id: str
    def __init__(self, investigation_id: _Optional[str] = ...) -> None: ...
