"""What a tool is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError

from isaes.investigation.case import Case
from isaes.investigation.entries import Gains
from isaes.investigation.outline import Item
from isaes.investigation.stops import Stop
from isaes.sdk.errors import BadInput, explain
from isaes.sdk.investigator import ToolSpec
from isaes_protos.policy.v1.policy_pb2 import Policy

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]


class Arguments(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Done:
    result: Item
    """What the investigator is told."""
    note: str
    """What someone watching is told."""
    gains: Gains = field(default_factory=Gains)
    charges: dict[str, int] = field(default_factory=dict)
    stop: Stop | None = None
    """Ends the attempt, once what the call spent is on record."""


@dataclass(frozen=True)
class Tool(Generic[A]):
    name: str
    description: str
    arguments: type[A]
    run: Callable[[Case, A], Awaitable[Done]]
    """Changes nothing but through what it returns. Raises BadInput to refuse, saying how to fix the call."""
    charges: dict[str, int] = field(default_factory=dict)
    """Reserved before it runs, beside the one tool call."""
    allowed: Callable[[Policy], bool] = lambda policy: True
    vet: Callable[[Case, A], Awaitable[None]] | None = None
    """Refuses a call before `charges` are made."""
    useful: Callable[[Case], bool] = lambda case: True
    """The same throughout an investigation, so that its conversations keep their tools."""

    def parse(self, arguments: str) -> A:
        try:
            return self.arguments.model_validate_json(arguments or "{}")
        except ValidationError as error:
            takes = signature(self.spec.parameters)
            raise BadInput(f"The arguments of {self.name} are not valid: {explain(error)}. It takes {takes}.") from None

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(
            name=self.name, description=self.description, parameters=lean(self.arguments.model_json_schema())
        )


AnyTool = Tool[Any]

_NOISE = {"title", "minLength", "maxLength", "maxItems", "additionalProperties"}


def signature(schema: Item) -> str:
    """The names of an object's fields, with `?` after the optional ones."""
    return " ".join(name if name in schema.get("required", ()) else f"{name}?" for name in schema["properties"])


def lean(schema: Item) -> Item:
    """A JSON Schema without what costs tokens and tells a model nothing; the bounds are still enforced."""
    if len(choices := [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]) == 1:
        schema = {key: value for key, value in schema.items() if key != "anyOf"} | choices[0]
    kept = {key: value for key, value in schema.items() if key not in _NOISE}
    if kept.get("default") in (None, [], {}):
        kept.pop("default", None)
    for key in kept.keys() & {"properties", "$defs"}:
        kept[key] = {name: lean(each) for name, each in kept[key].items()}
    if "items" in kept:
        kept["items"] = lean(kept["items"])
    return kept
