"""The public methods, as the contracts' annotations declare them."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from google.api import annotations_pb2
from google.protobuf.message_factory import GetMessageClass

from isaes.runtime.channel import SERVICES
from isaes_protos.common.v1 import common_pb2

_VARIABLE = re.compile(r"\{(?:header\.)?(\w+)(=\*\*)?\}")


@dataclass(frozen=True)
class Route:
    service: str
    method: Any
    access: int
    verb: str
    template: str
    has_body: bool

    @cached_property
    def path(self) -> str:
        """With plain `{name}` variables, as OpenAPI writes it."""
        return _VARIABLE.sub(r"{\1}", self.template)

    @cached_property
    def pattern(self) -> str:
        """As the router takes it, where a file's name may hold slashes."""
        return _VARIABLE.sub(lambda found: f"{{{found[1]}{':path' if found[2] else ''}}}", self.template)

    @cached_property
    def variables(self) -> list[str]:
        return [name for name, _ in _VARIABLE.findall(self.template)]

    @cached_property
    def asked(self) -> Any:
        """The message that a caller fills in: the request or, for an upload, its header."""
        request = self.method.input_type
        return GetMessageClass(request.fields_by_name["header"].message_type if self.is_upload else request)

    @cached_property
    def fields(self) -> dict[str, Any]:
        """The fields of `asked` that the path does not give, by their JSON names."""
        named = {field.name.removesuffix("_json"): field for field in self.asked.DESCRIPTOR.fields}
        return {name: field for name, field in named.items() if name not in self.variables}

    @property
    def is_upload(self) -> bool:
        return bool(self.method.client_streaming)

    @property
    def is_download(self) -> bool:
        return bool(self.method.server_streaming) and "data" in self.method.output_type.fields_by_name

    @property
    def is_events(self) -> bool:
        return bool(self.method.server_streaming) and not self.is_download


def _public_routes() -> list[Route]:
    routes = []
    for name, contracts in SERVICES.items():
        for method in (method for contract in contracts for method in contract.methods):
            options: Any = method.GetOptions().Extensions
            access, rule = options[common_pb2.access], options[annotations_pb2.http]
            if access and (verb := rule.WhichOneof("pattern")):
                routes.append(Route(name, method, access, verb.upper(), getattr(rule, verb), bool(rule.body)))
    return routes


ROUTES = {route.method.name: route for route in _public_routes()}
"""By method name, which is also the OpenAPI operation's id."""
