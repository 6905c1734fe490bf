from google.api import annotations_pb2 as _annotations_pb2
from isaes_protos.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Policy(_message.Message):
    __slots__ = ("schema_version", "enabled", "share_with_provider", "online_research", "allow_generated_code", "allow_followup_runs", "domain_allowlist", "budgets", "external_client")
    SCHEMA_VERSION_FIELD_NUMBER: _ClassVar[int]
    ENABLED_FIELD_NUMBER: _ClassVar[int]
    SHARE_WITH_PROVIDER_FIELD_NUMBER: _ClassVar[int]
    ONLINE_RESEARCH_FIELD_NUMBER: _ClassVar[int]
    ALLOW_GENERATED_CODE_FIELD_NUMBER: _ClassVar[int]
    ALLOW_FOLLOWUP_RUNS_FIELD_NUMBER: _ClassVar[int]
    DOMAIN_ALLOWLIST_FIELD_NUMBER: _ClassVar[int]
    BUDGETS_FIELD_NUMBER: _ClassVar[int]
    EXTERNAL_CLIENT_FIELD_NUMBER: _ClassVar[int]
    schema_version: int
    enabled: bool
    share_with_provider: bool
    online_research: bool
    allow_generated_code: bool
    allow_followup_runs: bool
    domain_allowlist: _containers.RepeatedScalarFieldContainer[str]
    budgets: Budgets
    external_client: bool
    def __init__(self, schema_version: _Optional[int] = ..., enabled: _Optional[bool] = ..., share_with_provider: _Optional[bool] = ..., online_research: _Optional[bool] = ..., allow_generated_code: _Optional[bool] = ..., allow_followup_runs: _Optional[bool] = ..., domain_allowlist: _Optional[_Iterable[str]] = ..., budgets: _Optional[_Union[Budgets, _Mapping]] = ..., external_client: _Optional[bool] = ...) -> None: ...

class Budgets(_message.Message):
    __slots__ = ("max_provider_calls", "max_tool_calls", "max_tokens", "max_active_seconds", "max_searches", "max_retrievals", "max_download_bytes", "max_executions", "max_child_runs", "max_artifact_bytes")
    MAX_PROVIDER_CALLS_FIELD_NUMBER: _ClassVar[int]
    MAX_TOOL_CALLS_FIELD_NUMBER: _ClassVar[int]
    MAX_TOKENS_FIELD_NUMBER: _ClassVar[int]
    MAX_ACTIVE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MAX_SEARCHES_FIELD_NUMBER: _ClassVar[int]
    MAX_RETRIEVALS_FIELD_NUMBER: _ClassVar[int]
    MAX_DOWNLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_EXECUTIONS_FIELD_NUMBER: _ClassVar[int]
    MAX_CHILD_RUNS_FIELD_NUMBER: _ClassVar[int]
    MAX_ARTIFACT_BYTES_FIELD_NUMBER: _ClassVar[int]
    max_provider_calls: int
    max_tool_calls: int
    max_tokens: int
    max_active_seconds: int
    max_searches: int
    max_retrievals: int
    max_download_bytes: int
    max_executions: int
    max_child_runs: int
    max_artifact_bytes: int
    def __init__(self, max_provider_calls: _Optional[int] = ..., max_tool_calls: _Optional[int] = ..., max_tokens: _Optional[int] = ..., max_active_seconds: _Optional[int] = ..., max_searches: _Optional[int] = ..., max_retrievals: _Optional[int] = ..., max_download_bytes: _Optional[int] = ..., max_executions: _Optional[int] = ..., max_child_runs: _Optional[int] = ..., max_artifact_bytes: _Optional[int] = ...) -> None: ...

class PolicyRevision(_message.Message):
    __slots__ = ("workflow_id", "revision", "policy", "actor", "saved_at")
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    SAVED_AT_FIELD_NUMBER: _ClassVar[int]
    workflow_id: str
    revision: int
    policy: Policy
    actor: str
    saved_at: str
    def __init__(self, workflow_id: _Optional[str] = ..., revision: _Optional[int] = ..., policy: _Optional[_Union[Policy, _Mapping]] = ..., actor: _Optional[str] = ..., saved_at: _Optional[str] = ...) -> None: ...

class GetPolicyRequest(_message.Message):
    __slots__ = ("workflow_id",)
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    workflow_id: str
    def __init__(self, workflow_id: _Optional[str] = ...) -> None: ...

class SetPolicyRequest(_message.Message):
    __slots__ = ("workflow_id", "expected_revision", "policy", "reuse_unchanged")
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_REVISION_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    REUSE_UNCHANGED_FIELD_NUMBER: _ClassVar[int]
    workflow_id: str
    expected_revision: int
    policy: Policy
    reuse_unchanged: bool
    def __init__(self, workflow_id: _Optional[str] = ..., expected_revision: _Optional[int] = ..., policy: _Optional[_Union[Policy, _Mapping]] = ..., reuse_unchanged: _Optional[bool] = ...) -> None: ...
