from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ExamineRequest(_message.Message):
    __slots__ = ("manifest_sha256",)
    MANIFEST_SHA256_FIELD_NUMBER: _ClassVar[int]
    manifest_sha256: str
    def __init__(self, manifest_sha256: _Optional[str] = ...) -> None: ...

class Examined(_message.Message):
    __slots__ = ("view_sha256", "investigator_view_sha256")
    VIEW_SHA256_FIELD_NUMBER: _ClassVar[int]
    INVESTIGATOR_VIEW_SHA256_FIELD_NUMBER: _ClassVar[int]
    view_sha256: str
    investigator_view_sha256: str
    def __init__(self, view_sha256: _Optional[str] = ..., investigator_view_sha256: _Optional[str] = ...) -> None: ...

class AnalyseRequest(_message.Message):
    __slots__ = ("key", "view_sha256", "analysis_id", "expectation_json", "prerequisites_json")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VIEW_SHA256_FIELD_NUMBER: _ClassVar[int]
    ANALYSIS_ID_FIELD_NUMBER: _ClassVar[int]
    EXPECTATION_JSON_FIELD_NUMBER: _ClassVar[int]
    PREREQUISITES_JSON_FIELD_NUMBER: _ClassVar[int]
    key: str
    view_sha256: str
    analysis_id: str
    expectation_json: str
    prerequisites_json: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, key: _Optional[str] = ..., view_sha256: _Optional[str] = ..., analysis_id: _Optional[str] = ..., expectation_json: _Optional[str] = ..., prerequisites_json: _Optional[_Iterable[str]] = ...) -> None: ...

class Analysed(_message.Message):
    __slots__ = ("analysis_sha256", "size", "seconds")
    ANALYSIS_SHA256_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    analysis_sha256: str
    size: int
    seconds: float
    def __init__(self, analysis_sha256: _Optional[str] = ..., size: _Optional[int] = ..., seconds: _Optional[float] = ...) -> None: ...

class GenerateRequest(_message.Message):
    __slots__ = ("key", "view_sha256", "analysis_id", "title", "source", "checks_json", "earlier_sha256", "literature_json")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VIEW_SHA256_FIELD_NUMBER: _ClassVar[int]
    ANALYSIS_ID_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    CHECKS_JSON_FIELD_NUMBER: _ClassVar[int]
    EARLIER_SHA256_FIELD_NUMBER: _ClassVar[int]
    LITERATURE_JSON_FIELD_NUMBER: _ClassVar[int]
    key: str
    view_sha256: str
    analysis_id: str
    title: str
    source: str
    checks_json: str
    earlier_sha256: _containers.RepeatedScalarFieldContainer[str]
    literature_json: str
    def __init__(self, key: _Optional[str] = ..., view_sha256: _Optional[str] = ..., analysis_id: _Optional[str] = ..., title: _Optional[str] = ..., source: _Optional[str] = ..., checks_json: _Optional[str] = ..., earlier_sha256: _Optional[_Iterable[str]] = ..., literature_json: _Optional[str] = ...) -> None: ...

class Generated(_message.Message):
    __slots__ = ("analysis_sha256", "size", "repeated")
    ANALYSIS_SHA256_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    REPEATED_FIELD_NUMBER: _ClassVar[int]
    analysis_sha256: str
    size: int
    repeated: bool
    def __init__(self, analysis_sha256: _Optional[str] = ..., size: _Optional[int] = ..., repeated: _Optional[bool] = ...) -> None: ...

class PrepareWorkersRequest(_message.Message):
    __slots__ = ("for_extraction",)
    FOR_EXTRACTION_FIELD_NUMBER: _ClassVar[int]
    for_extraction: bool
    def __init__(self, for_extraction: _Optional[bool] = ...) -> None: ...

class WorkersPrepared(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ValidateRequest(_message.Message):
    __slots__ = ("validator", "submission_json")
    VALIDATOR_FIELD_NUMBER: _ClassVar[int]
    SUBMISSION_JSON_FIELD_NUMBER: _ClassVar[int]
    validator: str
    submission_json: str
    def __init__(self, validator: _Optional[str] = ..., submission_json: _Optional[str] = ...) -> None: ...

class Validated(_message.Message):
    __slots__ = ("gate_json",)
    GATE_JSON_FIELD_NUMBER: _ClassVar[int]
    gate_json: str
    def __init__(self, gate_json: _Optional[str] = ...) -> None: ...

class ReplayRequest(_message.Message):
    __slots__ = ("key", "view_sha256", "analysis_json", "manifest_sha256", "literature_json")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VIEW_SHA256_FIELD_NUMBER: _ClassVar[int]
    ANALYSIS_JSON_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_SHA256_FIELD_NUMBER: _ClassVar[int]
    LITERATURE_JSON_FIELD_NUMBER: _ClassVar[int]
    key: str
    view_sha256: str
    analysis_json: str
    manifest_sha256: str
    literature_json: str
    def __init__(self, key: _Optional[str] = ..., view_sha256: _Optional[str] = ..., analysis_json: _Optional[str] = ..., manifest_sha256: _Optional[str] = ..., literature_json: _Optional[str] = ...) -> None: ...

class ReplayResult(_message.Message):
    __slots__ = ("replayed_json",)
    REPLAYED_JSON_FIELD_NUMBER: _ClassVar[int]
    replayed_json: str
    def __init__(self, replayed_json: _Optional[str] = ...) -> None: ...

class ReadRowsRequest(_message.Message):
    __slots__ = ("view_sha256", "dataset", "offset", "limit")
    VIEW_SHA256_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    view_sha256: str
    dataset: str
    offset: int
    limit: int
    def __init__(self, view_sha256: _Optional[str] = ..., dataset: _Optional[str] = ..., offset: _Optional[int] = ..., limit: _Optional[int] = ...) -> None: ...

class Rows(_message.Message):
    __slots__ = ("columns", "rows_json", "total")
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    ROWS_JSON_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedScalarFieldContainer[str]
    rows_json: str
    total: int
    def __init__(self, columns: _Optional[_Iterable[str]] = ..., rows_json: _Optional[str] = ..., total: _Optional[int] = ...) -> None: ...

class ListMethodsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Methods(_message.Message):
    __slots__ = ("methods",)
    METHODS_FIELD_NUMBER: _ClassVar[int]
    methods: _containers.RepeatedCompositeFieldContainer[Method]
    def __init__(self, methods: _Optional[_Iterable[_Union[Method, _Mapping]]] = ...) -> None: ...

class Method(_message.Message):
    __slots__ = ("name", "description", "parameters_json")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_JSON_FIELD_NUMBER: _ClassVar[int]
    name: str
    description: str
    parameters_json: str
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., parameters_json: _Optional[str] = ...) -> None: ...

class RunProgramRequest(_message.Message):
    __slots__ = ("key", "order_sha256")
    KEY_FIELD_NUMBER: _ClassVar[int]
    ORDER_SHA256_FIELD_NUMBER: _ClassVar[int]
    key: str
    order_sha256: str
    def __init__(self, key: _Optional[str] = ..., order_sha256: _Optional[str] = ...) -> None: ...

class ProgramRan(_message.Message):
    __slots__ = ("manifest_sha256",)
    MANIFEST_SHA256_FIELD_NUMBER: _ClassVar[int]
    manifest_sha256: str
    def __init__(self, manifest_sha256: _Optional[str] = ...) -> None: ...

class ExtractRequest(_message.Message):
    __slots__ = ("content_sha256", "name", "content_type", "image_pages", "images_only")
    CONTENT_SHA256_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CONTENT_TYPE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_PAGES_FIELD_NUMBER: _ClassVar[int]
    IMAGES_ONLY_FIELD_NUMBER: _ClassVar[int]
    content_sha256: str
    name: str
    content_type: str
    image_pages: _containers.RepeatedScalarFieldContainer[int]
    images_only: bool
    def __init__(self, content_sha256: _Optional[str] = ..., name: _Optional[str] = ..., content_type: _Optional[str] = ..., image_pages: _Optional[_Iterable[int]] = ..., images_only: _Optional[bool] = ...) -> None: ...

class Extracted(_message.Message):
    __slots__ = ("extraction_sha256", "size", "image_sha256")
    EXTRACTION_SHA256_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_SHA256_FIELD_NUMBER: _ClassVar[int]
    extraction_sha256: str
    size: int
    image_sha256: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, extraction_sha256: _Optional[str] = ..., size: _Optional[int] = ..., image_sha256: _Optional[_Iterable[str]] = ...) -> None: ...
