from google.api import annotations_pb2 as _annotations_pb2
from isaes_protos.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Nothing(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Credential(_message.Message):
    __slots__ = ("token", "session", "project")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    token: str
    session: str
    project: str
    def __init__(self, token: _Optional[str] = ..., session: _Optional[str] = ..., project: _Optional[str] = ...) -> None: ...

class Identity(_message.Message):
    __slots__ = ("actor", "csrf_token")
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    CSRF_TOKEN_FIELD_NUMBER: _ClassVar[int]
    actor: _common_pb2.Actor
    csrf_token: str
    def __init__(self, actor: _Optional[_Union[_common_pb2.Actor, _Mapping]] = ..., csrf_token: _Optional[str] = ...) -> None: ...

class SignInRequest(_message.Message):
    __slots__ = ("username", "password", "code", "address")
    USERNAME_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    username: str
    password: str
    code: str
    address: str
    def __init__(self, username: _Optional[str] = ..., password: _Optional[str] = ..., code: _Optional[str] = ..., address: _Optional[str] = ...) -> None: ...

class Session(_message.Message):
    __slots__ = ("session", "csrf_token", "expires_at")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    CSRF_TOKEN_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    session: str
    csrf_token: str
    expires_at: str
    def __init__(self, session: _Optional[str] = ..., csrf_token: _Optional[str] = ..., expires_at: _Optional[str] = ...) -> None: ...

class SignInCode(_message.Message):
    __slots__ = ("code", "expires_at")
    CODE_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    code: str
    expires_at: str
    def __init__(self, code: _Optional[str] = ..., expires_at: _Optional[str] = ...) -> None: ...

class Account(_message.Message):
    __slots__ = ("user", "project", "role", "organisation", "operator", "hosted", "projects")
    class ProjectsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    USER_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    ORGANISATION_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    HOSTED_FIELD_NUMBER: _ClassVar[int]
    PROJECTS_FIELD_NUMBER: _ClassVar[int]
    user: str
    project: str
    role: str
    organisation: str
    operator: bool
    hosted: bool
    projects: _containers.ScalarMap[str, str]
    def __init__(self, user: _Optional[str] = ..., project: _Optional[str] = ..., role: _Optional[str] = ..., organisation: _Optional[str] = ..., operator: _Optional[bool] = ..., hosted: _Optional[bool] = ..., projects: _Optional[_Mapping[str, str]] = ...) -> None: ...

class CreateTokenRequest(_message.Message):
    __slots__ = ("label", "role", "days")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    DAYS_FIELD_NUMBER: _ClassVar[int]
    label: str
    role: str
    days: int
    def __init__(self, label: _Optional[str] = ..., role: _Optional[str] = ..., days: _Optional[int] = ...) -> None: ...

class Token(_message.Message):
    __slots__ = ("id", "label", "role", "created_at", "expires_at", "token")
    ID_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    id: str
    label: str
    role: str
    created_at: str
    expires_at: str
    token: str
    def __init__(self, id: _Optional[str] = ..., label: _Optional[str] = ..., role: _Optional[str] = ..., created_at: _Optional[str] = ..., expires_at: _Optional[str] = ..., token: _Optional[str] = ...) -> None: ...

class Tokens(_message.Message):
    __slots__ = ("tokens",)
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    tokens: _containers.RepeatedCompositeFieldContainer[Token]
    def __init__(self, tokens: _Optional[_Iterable[_Union[Token, _Mapping]]] = ...) -> None: ...

class TokenId(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class Member(_message.Message):
    __slots__ = ("name", "role")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    name: str
    role: str
    def __init__(self, name: _Optional[str] = ..., role: _Optional[str] = ...) -> None: ...

class MemberName(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class Members(_message.Message):
    __slots__ = ("members",)
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    members: _containers.RepeatedCompositeFieldContainer[Member]
    def __init__(self, members: _Optional[_Iterable[_Union[Member, _Mapping]]] = ...) -> None: ...

class ListAuditRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class AuditEntry(_message.Message):
    __slots__ = ("at", "user", "project", "action", "subject", "detail")
    AT_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    at: str
    user: str
    project: str
    action: str
    subject: str
    detail: str
    def __init__(self, at: _Optional[str] = ..., user: _Optional[str] = ..., project: _Optional[str] = ..., action: _Optional[str] = ..., subject: _Optional[str] = ..., detail: _Optional[str] = ...) -> None: ...

class Audit(_message.Message):
    __slots__ = ("entries", "next_page_token")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[AuditEntry]
    next_page_token: str
    def __init__(self, entries: _Optional[_Iterable[_Union[AuditEntry, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ProviderKey(_message.Message):
    __slots__ = ("provider", "model", "api_key", "base_url", "image_inputs")
    PROVIDER_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    API_KEY_FIELD_NUMBER: _ClassVar[int]
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    IMAGE_INPUTS_FIELD_NUMBER: _ClassVar[int]
    provider: str
    model: str
    api_key: str
    base_url: str
    image_inputs: bool
    def __init__(self, provider: _Optional[str] = ..., model: _Optional[str] = ..., api_key: _Optional[str] = ..., base_url: _Optional[str] = ..., image_inputs: _Optional[bool] = ...) -> None: ...

class ProviderState(_message.Message):
    __slots__ = ("configured", "source", "provider", "model", "host", "obstacle")
    CONFIGURED_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    PROVIDER_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    OBSTACLE_FIELD_NUMBER: _ClassVar[int]
    configured: bool
    source: str
    provider: str
    model: str
    host: str
    obstacle: str
    def __init__(self, configured: _Optional[bool] = ..., source: _Optional[str] = ..., provider: _Optional[str] = ..., model: _Optional[str] = ..., host: _Optional[str] = ..., obstacle: _Optional[str] = ...) -> None: ...

class Refusal(_message.Message):
    __slots__ = ("reason", "message")
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    reason: str
    message: str
    def __init__(self, reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class ModelUse(_message.Message):
    __slots__ = ("provider", "model", "key_id", "external_client")
    PROVIDER_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    KEY_ID_FIELD_NUMBER: _ClassVar[int]
    EXTERNAL_CLIENT_FIELD_NUMBER: _ClassVar[int]
    provider: str
    model: str
    key_id: str
    external_client: bool
    def __init__(self, provider: _Optional[str] = ..., model: _Optional[str] = ..., key_id: _Optional[str] = ..., external_client: _Optional[bool] = ...) -> None: ...

class AuthorityRequest(_message.Message):
    __slots__ = ("workflow_id", "use")
    WORKFLOW_ID_FIELD_NUMBER: _ClassVar[int]
    USE_FIELD_NUMBER: _ClassVar[int]
    workflow_id: str
    use: ModelUse
    def __init__(self, workflow_id: _Optional[str] = ..., use: _Optional[_Union[ModelUse, _Mapping]] = ...) -> None: ...

class Authority(_message.Message):
    __slots__ = ("refusal", "actor", "policy_revision", "policy_enabled")
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    POLICY_REVISION_FIELD_NUMBER: _ClassVar[int]
    POLICY_ENABLED_FIELD_NUMBER: _ClassVar[int]
    refusal: Refusal
    actor: _common_pb2.Actor
    policy_revision: int
    policy_enabled: bool
    def __init__(self, refusal: _Optional[_Union[Refusal, _Mapping]] = ..., actor: _Optional[_Union[_common_pb2.Actor, _Mapping]] = ..., policy_revision: _Optional[int] = ..., policy_enabled: _Optional[bool] = ...) -> None: ...

class ProviderAccessRequest(_message.Message):
    __slots__ = ("installation",)
    INSTALLATION_FIELD_NUMBER: _ClassVar[int]
    installation: ModelUse
    def __init__(self, installation: _Optional[_Union[ModelUse, _Mapping]] = ...) -> None: ...

class ProviderAccess(_message.Message):
    __slots__ = ("refusal", "use", "own", "metered")
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    USE_FIELD_NUMBER: _ClassVar[int]
    OWN_FIELD_NUMBER: _ClassVar[int]
    METERED_FIELD_NUMBER: _ClassVar[int]
    refusal: Refusal
    use: ModelUse
    own: ProviderKey
    metered: bool
    def __init__(self, refusal: _Optional[_Union[Refusal, _Mapping]] = ..., use: _Optional[_Union[ModelUse, _Mapping]] = ..., own: _Optional[_Union[ProviderKey, _Mapping]] = ..., metered: _Optional[bool] = ...) -> None: ...

class AdmitRequest(_message.Message):
    __slots__ = ("use", "tokens", "purpose")
    USE_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    use: ModelUse
    tokens: int
    purpose: str
    def __init__(self, use: _Optional[_Union[ModelUse, _Mapping]] = ..., tokens: _Optional[int] = ..., purpose: _Optional[str] = ...) -> None: ...

class Admission(_message.Message):
    __slots__ = ("refusal", "reservation_id")
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    RESERVATION_ID_FIELD_NUMBER: _ClassVar[int]
    refusal: Refusal
    reservation_id: str
    def __init__(self, refusal: _Optional[_Union[Refusal, _Mapping]] = ..., reservation_id: _Optional[str] = ...) -> None: ...

class Settlement(_message.Message):
    __slots__ = ("id", "tokens")
    ID_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    id: str
    tokens: int
    def __init__(self, id: _Optional[str] = ..., tokens: _Optional[int] = ...) -> None: ...

class Restrictions(_message.Message):
    __slots__ = ("ai_policies", "quotas")
    AI_POLICIES_FIELD_NUMBER: _ClassVar[int]
    QUOTAS_FIELD_NUMBER: _ClassVar[int]
    ai_policies: _containers.RepeatedCompositeFieldContainer[AiPolicy]
    quotas: _containers.RepeatedCompositeFieldContainer[QuotaUse]
    def __init__(self, ai_policies: _Optional[_Iterable[_Union[AiPolicy, _Mapping]]] = ..., quotas: _Optional[_Iterable[_Union[QuotaUse, _Mapping]]] = ...) -> None: ...

class AiPolicy(_message.Message):
    __slots__ = ("name", "enabled", "providers", "models", "hosts", "installation_model")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ENABLED_FIELD_NUMBER: _ClassVar[int]
    PROVIDERS_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    HOSTS_FIELD_NUMBER: _ClassVar[int]
    INSTALLATION_MODEL_FIELD_NUMBER: _ClassVar[int]
    name: str
    enabled: bool
    providers: _containers.RepeatedScalarFieldContainer[str]
    models: _containers.RepeatedScalarFieldContainer[str]
    hosts: _containers.RepeatedScalarFieldContainer[str]
    installation_model: bool
    def __init__(self, name: _Optional[str] = ..., enabled: _Optional[bool] = ..., providers: _Optional[_Iterable[str]] = ..., models: _Optional[_Iterable[str]] = ..., hosts: _Optional[_Iterable[str]] = ..., installation_model: _Optional[bool] = ...) -> None: ...

class Quota(_message.Message):
    __slots__ = ("scope", "name", "tokens", "calls")
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    scope: str
    name: str
    tokens: int
    calls: int
    def __init__(self, scope: _Optional[str] = ..., name: _Optional[str] = ..., tokens: _Optional[int] = ..., calls: _Optional[int] = ...) -> None: ...

class QuotaUse(_message.Message):
    __slots__ = ("quota", "tokens", "calls")
    QUOTA_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    quota: Quota
    tokens: int
    calls: int
    def __init__(self, quota: _Optional[_Union[Quota, _Mapping]] = ..., tokens: _Optional[int] = ..., calls: _Optional[int] = ...) -> None: ...

class Reservation(_message.Message):
    __slots__ = ("id", "organisation", "project", "user", "purpose", "model", "tokens", "created_at")
    ID_FIELD_NUMBER: _ClassVar[int]
    ORGANISATION_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    PURPOSE_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    id: str
    organisation: str
    project: str
    user: str
    purpose: str
    model: str
    tokens: int
    created_at: str
    def __init__(self, id: _Optional[str] = ..., organisation: _Optional[str] = ..., project: _Optional[str] = ..., user: _Optional[str] = ..., purpose: _Optional[str] = ..., model: _Optional[str] = ..., tokens: _Optional[int] = ..., created_at: _Optional[str] = ...) -> None: ...

class Reservations(_message.Message):
    __slots__ = ("reservations",)
    RESERVATIONS_FIELD_NUMBER: _ClassVar[int]
    reservations: _containers.RepeatedCompositeFieldContainer[Reservation]
    def __init__(self, reservations: _Optional[_Iterable[_Union[Reservation, _Mapping]]] = ...) -> None: ...
