"""What the rules work with: the run's findings, the tools, and what is left of the budget."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from isaes.sdk.claim import Assessment
from isaes_plugins.investigators.replay import Result, Steps

CLOSING_CALLS = 3
"""Kept back for a last claim, the presentation and the finish."""


class Lead(BaseModel):
    """A finding or an estimate, as the tools show it."""

    kind: str = "estimate"
    status: str = "pass"
    origin: str = "read"
    dataset: str | None = None
    column: str | None = None
    analysis: str = ""
    likewise: list[str] = []
    error_kind: str = "statistical"
    effective_samples: float | None = None

    @property
    def subject(self) -> str:
        return " in ".join(filter(None, [self.column, self.dataset])) or "the run"

    @property
    def check(self) -> str:
        return f"the {self.kind.replace('_', ' ')} check of {self.subject}"


class Evidence(BaseModel):
    """An analysis, as the tools show it."""

    id: str
    method: str = ""
    status: str
    parameters: Result = {}
    values: Result = {}

    def get(self, path: str) -> Any:
        node: Any = self.values
        for key in path.split("."):
            node = (dict(enumerate(node)).get(int(key)) if isinstance(node, list) else node.get(key)) if node else None
        return node

    def entries(self, path: str) -> dict[str, Result]:
        """The records of a list by their paths, without the remark that ends a list that was cut."""
        return {f"{path}.{index}": each for index, each in enumerate(self.get(path) or ()) if isinstance(each, dict)}

    def __getitem__(self, path: str) -> str:
        """The placeholder that prints this value. The rules never type a number."""
        return f"{{{{{self.id}.{path}}}}}"

    def rows(self) -> Result:
        """The window that it was asked to use, for a follow-up to use too."""
        return {name: self.parameters[name] for name in ("first_row", "stop_row") if self.parameters.get(name)}


@dataclass(frozen=True)
class Claim:
    text: str
    assessment: Assessment
    rationale: str
    evidence: tuple[Evidence, ...]
    headline: str | None = None
    """What it adds to the summary: a sentence that is true as it stands, whatever the assessment."""

    def in_sentences(self, column: str | None) -> "Claim":
        """No sentence opens in lower case. Only a plain word takes a capital, since in a symbol the case matters."""
        if not column or not column[0].islower():
            return self
        opening = column.capitalize() if re.fullmatch("[a-z]{4,}", column) else f"Column {column}"

        def worded(text: str) -> str:
            return re.sub(rf"(^|(?<=\. )){re.escape(column)}(?= )", lambda _: opening, text)

        headline = self.headline and worded(self.headline)
        return replace(self, text=worded(self.text), rationale=worded(self.rationale), headline=headline)


@dataclass
class Desk:
    verdict: str
    findings: list[Lead]
    estimates: list[Lead]
    calls_left: int
    executions_left: int
    child_runs_left: int = 0
    parameters: list[Result] = field(default_factory=list)
    """Those of the program, where it may be run again."""
    refinements: list[str] | None = None
    """The ids of the runs with finer steps, once they have been tried."""
    limitations: list[str] = field(default_factory=list)
    settled: set[tuple[str | None, str | None]] = field(default_factory=set)
    """The dataset and column of each average that a follow-up has already dealt with."""

    @property
    def spare_calls(self) -> int:
        return self.calls_left - CLOSING_CALLS

    def call(self, tool: str, **arguments: Any) -> Steps[Result]:
        self.calls_left -= 1
        return (yield tool, arguments)

    def read(self, analysis: str) -> Steps[Evidence | None]:
        result = yield from self.call("science_read", section="analyses", analysis=analysis)
        return Evidence.model_validate(result) if "id" in result else None

    def analyze(self, purpose: str, method: str, lead: Lead, **parameters: Any) -> Steps[Evidence | None]:
        """A completed analysis, or None. The report itself lists one that ran in vain; others get a limitation."""
        reason = "the budget did not allow it"
        # An analysis is worth running only if a claim can still be made of it.
        if self.executions_left > 0 and self.spare_calls >= 2:
            self.executions_left -= 1
            result = yield from self.call("science_analyze", method=method, dataset=lead.dataset, parameters=parameters)
            if result.get("status") == "completed":
                return Evidence.model_validate(result)
            if "id" in result:
                return None
            reason = "the analysis could not be run"
        self.limit(f"Not tested, because {reason}: {purpose}.")
        return None

    def limit(self, limitation: str) -> None:
        if limitation not in self.limitations:
            self.limitations.append(limitation)


def listed(names: list[str], most: int = 4) -> str:
    shown = [*names[:most], "others"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
