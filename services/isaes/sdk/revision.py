"""What a researcher adds to a report: a saved view, commentary, and the account of a revision."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, StrictBool, StrictFloat, StrictInt, model_validator

from isaes.sdk.figure import Figure
from isaes.sdk.record import Record

MAX_PLOTS = 12
RevisionKind = Literal["interpretation", "analysis", "view", "regeneration"]


class Scale(Record):
    log: StrictBool = False
    range: tuple[StrictFloat, StrictFloat] | None = None
    """The zoom, in the data's own units. None shows everything."""

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("a range goes from its lower end to its higher")
        if self.range and self.log and self.range[0] <= 0:
            raise ValueError("the range of a logarithmic axis must be positive")
        return self


class Plot(Record):
    """One column of a dataset against another, or a figure of the report."""

    dataset: str | None = None
    x: str | None = None
    """None for the row number."""
    y: str | None = None
    style: Literal["points", "line"] = "points"
    analysis: str | None = None
    figure: Annotated[StrictInt, Field(ge=0)] = 0
    """Which of the analysis's figures, from 0."""
    x_axis: Scale = Scale()
    y_axis: Scale = Scale()

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if any((self.dataset, self.x, self.y)) if self.analysis else not (self.dataset and self.y):
            raise ValueError("a plot names either a dataset and its y column, or an analysis")
        return self


class PresentationOptions(Record):
    title: Annotated[str, Field(max_length=120)] = ""
    """Heads the view. The report's own title stays."""
    figures: tuple[str, ...] = ()
    """The analyses whose figures come first. Those that show a problem are never left out."""


class ViewState(Record):
    plots: Annotated[tuple[Plot, ...], Field(max_length=MAX_PLOTS)] = ()
    selection: dict[str, tuple[Annotated[StrictInt, Field(ge=0)], ...]] = {}
    """By dataset, the ids of the observations that all its plots mark. An id is a row, counted from 0."""
    presentation: PresentationOptions = PresentationOptions()


class Change(Record):
    """None stands for absent."""

    path: str
    before: JsonValue
    after: JsonValue


class Commentary(Record):
    """The words of an approved proposal. Approval does not assess them, and their numbers are not checked."""

    proposal: str
    text: str
    evidence: tuple[str, ...]
    author: str
    invocation_sha256: str | None
    """Only where ISAES itself called the model."""
    declared_attribution: str | None
    approved_by: str
    assessment: Literal["unassessed"] = "unassessed"

    @property
    def byline(self) -> str:
        origin = f"Written by the model {self.author}" if self.invocation_sha256 else f"Submitted by {self.author}"
        declared = f", attributed without proof to “{self.declared_attribution}”" if self.declared_attribution else ""
        evidence = f" Refers to {', '.join(self.evidence)}." if self.evidence else ""
        caution = "Not assessed, and its numbers are not checked."
        return f"{origin}{declared}; approved by {self.approved_by}. {caution}{evidence}"


class Revised(Record):
    """How a report came from an earlier one."""

    id: str
    kind: RevisionKind
    parent_report: str
    parent_sha256: str
    reason: Commentary | None
    plan_changes: tuple[Change, ...]
    """All that differs from the run's own plan, through however many revisions."""
    commentary: tuple[Commentary, ...]
    view: ViewState | None
    plots: tuple[Figure, ...]
    """The view, drawn."""
