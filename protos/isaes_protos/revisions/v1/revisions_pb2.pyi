from google.api import annotations_pb2 as _annotations_pb2
from isaes_protos.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ReportId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ReportPlan(_message.Message):
    __slots__ = ("report_id", "report_sha256", "plan_json", "view_json", "commentary_json", "outdated")
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_SHA256_FIELD_NUMBER: _ClassVar[int]
    PLAN_JSON_FIELD_NUMBER: _ClassVar[int]
    VIEW_JSON_FIELD_NUMBER: _ClassVar[int]
    COMMENTARY_JSON_FIELD_NUMBER: _ClassVar[int]
    OUTDATED_FIELD_NUMBER: _ClassVar[int]
    report_id: str
    report_sha256: str
    plan_json: str
    view_json: str
    commentary_json: str
    outdated: str
    def __init__(self, report_id: _Optional[str] = ..., report_sha256: _Optional[str] = ..., plan_json: _Optional[str] = ..., view_json: _Optional[str] = ..., commentary_json: _Optional[str] = ..., outdated: _Optional[str] = ...) -> None: ...

class ProposeRequest(_message.Message):
    __slots__ = ("report_id", "report_sha256", "kind", "commentary", "evidence", "change_json", "declared_attribution", "key")
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_SHA256_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    COMMENTARY_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    CHANGE_JSON_FIELD_NUMBER: _ClassVar[int]
    DECLARED_ATTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    report_id: str
    report_sha256: str
    kind: str
    commentary: str
    evidence: _containers.RepeatedScalarFieldContainer[str]
    change_json: str
    declared_attribution: str
    key: str
    def __init__(self, report_id: _Optional[str] = ..., report_sha256: _Optional[str] = ..., kind: _Optional[str] = ..., commentary: _Optional[str] = ..., evidence: _Optional[_Iterable[str]] = ..., change_json: _Optional[str] = ..., declared_attribution: _Optional[str] = ..., key: _Optional[str] = ...) -> None: ...

class DiscussionProposal(_message.Message):
    __slots__ = ("proposal", "invocation_id", "author", "invocation_json")
    PROPOSAL_FIELD_NUMBER: _ClassVar[int]
    INVOCATION_ID_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    INVOCATION_JSON_FIELD_NUMBER: _ClassVar[int]
    proposal: ProposeRequest
    invocation_id: str
    author: str
    invocation_json: str
    def __init__(self, proposal: _Optional[_Union[ProposeRequest, _Mapping]] = ..., invocation_id: _Optional[str] = ..., author: _Optional[str] = ..., invocation_json: _Optional[str] = ...) -> None: ...

class CompleteInvocationRequest(_message.Message):
    __slots__ = ("invocation_id", "invocation_json")
    INVOCATION_ID_FIELD_NUMBER: _ClassVar[int]
    INVOCATION_JSON_FIELD_NUMBER: _ClassVar[int]
    invocation_id: str
    invocation_json: str
    def __init__(self, invocation_id: _Optional[str] = ..., invocation_json: _Optional[str] = ...) -> None: ...

class Proposal(_message.Message):
    __slots__ = ("id", "report_id", "report_sha256", "kind", "status", "commentary", "evidence", "before_json", "after_json", "changes_json", "author", "declared_attribution", "invocation_id", "invocation_sha256", "created_at", "decided_by", "decided_at", "decision_note", "revision_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_SHA256_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    COMMENTARY_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    BEFORE_JSON_FIELD_NUMBER: _ClassVar[int]
    AFTER_JSON_FIELD_NUMBER: _ClassVar[int]
    CHANGES_JSON_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    DECLARED_ATTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    INVOCATION_ID_FIELD_NUMBER: _ClassVar[int]
    INVOCATION_SHA256_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    DECIDED_BY_FIELD_NUMBER: _ClassVar[int]
    DECIDED_AT_FIELD_NUMBER: _ClassVar[int]
    DECISION_NOTE_FIELD_NUMBER: _ClassVar[int]
    REVISION_ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    report_id: str
    report_sha256: str
    kind: str
    status: str
    commentary: str
    evidence: _containers.RepeatedScalarFieldContainer[str]
    before_json: str
    after_json: str
    changes_json: str
    author: str
    declared_attribution: str
    invocation_id: str
    invocation_sha256: str
    created_at: str
    decided_by: str
    decided_at: str
    decision_note: str
    revision_id: str
    def __init__(self, id: _Optional[str] = ..., report_id: _Optional[str] = ..., report_sha256: _Optional[str] = ..., kind: _Optional[str] = ..., status: _Optional[str] = ..., commentary: _Optional[str] = ..., evidence: _Optional[_Iterable[str]] = ..., before_json: _Optional[str] = ..., after_json: _Optional[str] = ..., changes_json: _Optional[str] = ..., author: _Optional[str] = ..., declared_attribution: _Optional[str] = ..., invocation_id: _Optional[str] = ..., invocation_sha256: _Optional[str] = ..., created_at: _Optional[str] = ..., decided_by: _Optional[str] = ..., decided_at: _Optional[str] = ..., decision_note: _Optional[str] = ..., revision_id: _Optional[str] = ...) -> None: ...

class ProposalId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListProposalsRequest(_message.Message):
    __slots__ = ("report_id", "kind", "status", "page_size", "page_token")
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    report_id: str
    kind: str
    status: str
    page_size: int
    page_token: str
    def __init__(self, report_id: _Optional[str] = ..., kind: _Optional[str] = ..., status: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class Proposals(_message.Message):
    __slots__ = ("proposals", "next_page_token")
    PROPOSALS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    proposals: _containers.RepeatedCompositeFieldContainer[Proposal]
    next_page_token: str
    def __init__(self, proposals: _Optional[_Iterable[_Union[Proposal, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DecideRequest(_message.Message):
    __slots__ = ("id", "note", "report_sha256")
    ID_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    REPORT_SHA256_FIELD_NUMBER: _ClassVar[int]
    id: str
    note: str
    report_sha256: str
    def __init__(self, id: _Optional[str] = ..., note: _Optional[str] = ..., report_sha256: _Optional[str] = ...) -> None: ...

class ApplyRequest(_message.Message):
    __slots__ = ("id", "report_sha256")
    ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_SHA256_FIELD_NUMBER: _ClassVar[int]
    id: str
    report_sha256: str
    def __init__(self, id: _Optional[str] = ..., report_sha256: _Optional[str] = ...) -> None: ...

class Revision(_message.Message):
    __slots__ = ("id", "report_id", "proposal_id", "kind", "status", "failure", "attempts", "result_report_id", "created_at", "finished_at")
    ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    PROPOSAL_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    RESULT_REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    FINISHED_AT_FIELD_NUMBER: _ClassVar[int]
    id: str
    report_id: str
    proposal_id: str
    kind: str
    status: str
    failure: str
    attempts: int
    result_report_id: str
    created_at: str
    finished_at: str
    def __init__(self, id: _Optional[str] = ..., report_id: _Optional[str] = ..., proposal_id: _Optional[str] = ..., kind: _Optional[str] = ..., status: _Optional[str] = ..., failure: _Optional[str] = ..., attempts: _Optional[int] = ..., result_report_id: _Optional[str] = ..., created_at: _Optional[str] = ..., finished_at: _Optional[str] = ...) -> None: ...

class RevisionId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListOfReportRequest(_message.Message):
    __slots__ = ("report_id", "page_size", "page_token")
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    report_id: str
    page_size: int
    page_token: str
    def __init__(self, report_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class Revisions(_message.Message):
    __slots__ = ("revisions", "next_page_token")
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    revisions: _containers.RepeatedCompositeFieldContainer[Revision]
    next_page_token: str
    def __init__(self, revisions: _Optional[_Iterable[_Union[Revision, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class CompareReportsRequest(_message.Message):
    __slots__ = ("id", "other_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    OTHER_ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    other_id: str
    def __init__(self, id: _Optional[str] = ..., other_id: _Optional[str] = ...) -> None: ...

class ReportComparison(_message.Message):
    __slots__ = ("results_json", "changes_json", "findings_only_in_a_json", "findings_only_in_b_json", "same_run")
    RESULTS_JSON_FIELD_NUMBER: _ClassVar[int]
    CHANGES_JSON_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_ONLY_IN_A_JSON_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_ONLY_IN_B_JSON_FIELD_NUMBER: _ClassVar[int]
    SAME_RUN_FIELD_NUMBER: _ClassVar[int]
    results_json: str
    changes_json: str
    findings_only_in_a_json: str
    findings_only_in_b_json: str
    same_run: bool
    def __init__(self, results_json: _Optional[str] = ..., changes_json: _Optional[str] = ..., findings_only_in_a_json: _Optional[str] = ..., findings_only_in_b_json: _Optional[str] = ..., same_run: _Optional[bool] = ...) -> None: ...

class SaveViewRequest(_message.Message):
    __slots__ = ("report_id", "report_sha256", "name", "state_json")
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_SHA256_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_JSON_FIELD_NUMBER: _ClassVar[int]
    report_id: str
    report_sha256: str
    name: str
    state_json: str
    def __init__(self, report_id: _Optional[str] = ..., report_sha256: _Optional[str] = ..., name: _Optional[str] = ..., state_json: _Optional[str] = ...) -> None: ...

class SavedView(_message.Message):
    __slots__ = ("id", "report_id", "report_sha256", "name", "state_json", "user", "created_at")
    ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_ID_FIELD_NUMBER: _ClassVar[int]
    REPORT_SHA256_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_JSON_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    id: str
    report_id: str
    report_sha256: str
    name: str
    state_json: str
    user: str
    created_at: str
    def __init__(self, id: _Optional[str] = ..., report_id: _Optional[str] = ..., report_sha256: _Optional[str] = ..., name: _Optional[str] = ..., state_json: _Optional[str] = ..., user: _Optional[str] = ..., created_at: _Optional[str] = ...) -> None: ...

class SavedViewId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class SavedViews(_message.Message):
    __slots__ = ("views", "next_page_token")
    VIEWS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    views: _containers.RepeatedCompositeFieldContainer[SavedView]
    next_page_token: str
    def __init__(self, views: _Optional[_Iterable[_Union[SavedView, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ReadColumnsRequest(_message.Message):
    __slots__ = ("id", "dataset", "columns", "first_row", "rows")
    ID_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    FIRST_ROW_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    id: str
    dataset: str
    columns: _containers.RepeatedScalarFieldContainer[str]
    first_row: int
    rows: int
    def __init__(self, id: _Optional[str] = ..., dataset: _Optional[str] = ..., columns: _Optional[_Iterable[str]] = ..., first_row: _Optional[int] = ..., rows: _Optional[int] = ...) -> None: ...
