from google.api import annotations_pb2 as _annotations_pb2
from isaes_protos.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Workflow(_message.Message):
    __slots__ = ("id", "key", "name", "created_at", "active_version_id", "paused", "archived_at")
    ID_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_VERSION_ID_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    ARCHIVED_AT_FIELD_NUMBER: _ClassVar[int]
    id: str
    key: str
    name: str
    created_at: str
    active_version_id: str
    paused: bool
    archived_at: str
    def __init__(self, id: _Optional[str] = ..., key: _Optional[str] = ..., name: _Optional[str] = ..., created_at: _Optional[str] = ..., active_version_id: _Optional[str] = ..., paused: _Optional[bool] = ..., archived_at: _Optional[str] = ...) -> None: ...

class Version(_message.Message):
    __slots__ = ("id", "workflow_id", "definition_sha256", "created_at", "definition_json", "archived_at")
    ID_FIELD_NUMBER: _ClassVar[int]
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    DEFINITION_SHA256_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    DEFINITION_JSON_FIELD_NUMBER: _ClassVar[int]
    ARCHIVED_AT_FIELD_NUMBER: _ClassVar[int]
    id: str
    workflow_id: str
    definition_sha256: str
    created_at: str
    definition_json: str
    archived_at: str
    def __init__(self, id: _Optional[str] = ..., workflow_id: _Optional[str] = ..., definition_sha256: _Optional[str] = ..., created_at: _Optional[str] = ..., definition_json: _Optional[str] = ..., archived_at: _Optional[str] = ...) -> None: ...

class Run(_message.Message):
    __slots__ = ("id", "workflow_id", "name", "manifest_sha256", "policy_revision", "created_at", "kind", "status", "failure", "version_id", "parent_run_id", "parameters_json", "finished_at", "archived_at")
    ID_FIELD_NUMBER: _ClassVar[int]
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_SHA256_FIELD_NUMBER: _ClassVar[int]
    POLICY_REVISION_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    VERSION_ID_FIELD_NUMBER: _ClassVar[int]
    PARENT_RUN_ID_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_JSON_FIELD_NUMBER: _ClassVar[int]
    FINISHED_AT_FIELD_NUMBER: _ClassVar[int]
    ARCHIVED_AT_FIELD_NUMBER: _ClassVar[int]
    id: str
    workflow_id: str
    name: str
    manifest_sha256: str
    policy_revision: int
    created_at: str
    kind: str
    status: str
    failure: str
    version_id: str
    parent_run_id: str
    parameters_json: str
    finished_at: str
    archived_at: str
    def __init__(self, id: _Optional[str] = ..., workflow_id: _Optional[str] = ..., name: _Optional[str] = ..., manifest_sha256: _Optional[str] = ..., policy_revision: _Optional[int] = ..., created_at: _Optional[str] = ..., kind: _Optional[str] = ..., status: _Optional[str] = ..., failure: _Optional[str] = ..., version_id: _Optional[str] = ..., parent_run_id: _Optional[str] = ..., parameters_json: _Optional[str] = ..., finished_at: _Optional[str] = ..., archived_at: _Optional[str] = ...) -> None: ...

class OpenWorkflowRequest(_message.Message):
    __slots__ = ("key", "name")
    KEY_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    key: str
    name: str
    def __init__(self, key: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class GetWorkflowRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListWorkflowsRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "include_archived")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_ARCHIVED_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    include_archived: bool
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., include_archived: _Optional[bool] = ...) -> None: ...

class Workflows(_message.Message):
    __slots__ = ("workflows", "next_page_token")
    WORKFLOWS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    workflows: _containers.RepeatedCompositeFieldContainer[Workflow]
    next_page_token: str
    def __init__(self, workflows: _Optional[_Iterable[_Union[Workflow, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class CreateVersionRequest(_message.Message):
    __slots__ = ("header", "part")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    header: VersionHeader
    part: FilePart
    def __init__(self, header: _Optional[_Union[VersionHeader, _Mapping]] = ..., part: _Optional[_Union[FilePart, _Mapping]] = ...) -> None: ...

class VersionHeader(_message.Message):
    __slots__ = ("workflow_id", "config")
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    workflow_id: str
    config: str
    def __init__(self, workflow_id: _Optional[str] = ..., config: _Optional[str] = ...) -> None: ...

class VersionId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListVersionsRequest(_message.Message):
    __slots__ = ("workflow_id", "page_size", "page_token", "include_archived")
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_ARCHIVED_FIELD_NUMBER: _ClassVar[int]
    workflow_id: str
    page_size: int
    page_token: str
    include_archived: bool
    def __init__(self, workflow_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., include_archived: _Optional[bool] = ...) -> None: ...

class Versions(_message.Message):
    __slots__ = ("versions", "next_page_token")
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    versions: _containers.RepeatedCompositeFieldContainer[Version]
    next_page_token: str
    def __init__(self, versions: _Optional[_Iterable[_Union[Version, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ImportRunRequest(_message.Message):
    __slots__ = ("header", "part")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    header: RunHeader
    part: FilePart
    def __init__(self, header: _Optional[_Union[RunHeader, _Mapping]] = ..., part: _Optional[_Union[FilePart, _Mapping]] = ...) -> None: ...

class RunHeader(_message.Message):
    __slots__ = ("workflow_id", "name", "question", "config", "skipped", "version_id")
    class SkippedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    VERSION_ID_FIELD_NUMBER: _ClassVar[int]
    workflow_id: str
    name: str
    question: str
    config: str
    skipped: _containers.ScalarMap[str, str]
    version_id: str
    def __init__(self, workflow_id: _Optional[str] = ..., name: _Optional[str] = ..., question: _Optional[str] = ..., config: _Optional[str] = ..., skipped: _Optional[_Mapping[str, str]] = ..., version_id: _Optional[str] = ...) -> None: ...

class StartRunRequest(_message.Message):
    __slots__ = ("header", "part")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    header: StartHeader
    part: FilePart
    def __init__(self, header: _Optional[_Union[StartHeader, _Mapping]] = ..., part: _Optional[_Union[FilePart, _Mapping]] = ...) -> None: ...

class StartHeader(_message.Message):
    __slots__ = ("workflow_id", "key", "question", "parameters_json", "validation", "version_id")
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    QUESTION_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_JSON_FIELD_NUMBER: _ClassVar[int]
    VALIDATION_FIELD_NUMBER: _ClassVar[int]
    VERSION_ID_FIELD_NUMBER: _ClassVar[int]
    workflow_id: str
    key: str
    question: str
    parameters_json: str
    validation: bool
    version_id: str
    def __init__(self, workflow_id: _Optional[str] = ..., key: _Optional[str] = ..., question: _Optional[str] = ..., parameters_json: _Optional[str] = ..., validation: _Optional[bool] = ..., version_id: _Optional[str] = ...) -> None: ...

class ChildRequest(_message.Message):
    __slots__ = ("key", "parent_run_id", "parameters_json")
    KEY_FIELD_NUMBER: _ClassVar[int]
    PARENT_RUN_ID_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_JSON_FIELD_NUMBER: _ClassVar[int]
    key: str
    parent_run_id: str
    parameters_json: str
    def __init__(self, key: _Optional[str] = ..., parent_run_id: _Optional[str] = ..., parameters_json: _Optional[str] = ...) -> None: ...

class FilePart(_message.Message):
    __slots__ = ("name", "data", "material_role")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    MATERIAL_ROLE_FIELD_NUMBER: _ClassVar[int]
    name: str
    data: bytes
    material_role: str
    def __init__(self, name: _Optional[str] = ..., data: _Optional[bytes] = ..., material_role: _Optional[str] = ...) -> None: ...

class GetRunRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListRunsRequest(_message.Message):
    __slots__ = ("workflow_id", "kind", "parent_run_id", "page_size", "page_token", "include_archived")
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    PARENT_RUN_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_ARCHIVED_FIELD_NUMBER: _ClassVar[int]
    workflow_id: str
    kind: str
    parent_run_id: str
    page_size: int
    page_token: str
    include_archived: bool
    def __init__(self, workflow_id: _Optional[str] = ..., kind: _Optional[str] = ..., parent_run_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., include_archived: _Optional[bool] = ...) -> None: ...

class Runs(_message.Message):
    __slots__ = ("runs", "next_page_token")
    RUNS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    runs: _containers.RepeatedCompositeFieldContainer[Run]
    next_page_token: str
    def __init__(self, runs: _Optional[_Iterable[_Union[Run, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class RunContents(_message.Message):
    __slots__ = ("manifest_json", "receipt_json")
    MANIFEST_JSON_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_JSON_FIELD_NUMBER: _ClassVar[int]
    manifest_json: str
    receipt_json: str
    def __init__(self, manifest_json: _Optional[str] = ..., receipt_json: _Optional[str] = ...) -> None: ...

class ReadRunFileRequest(_message.Message):
    __slots__ = ("id", "name", "material_role")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MATERIAL_ROLE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    material_role: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., material_role: _Optional[str] = ...) -> None: ...

class RunCompleted(_message.Message):
    __slots__ = ("run_id",)
    RUN_ID_FIELD_NUMBER: _ClassVar[int]
    run_id: str
    def __init__(self, run_id: _Optional[str] = ...) -> None: ...
