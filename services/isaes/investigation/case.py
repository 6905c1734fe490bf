"""The case at hand: one investigation's authority, evidence and means, as its tools and its loop see them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import Row

from isaes.document.binding import bind
from isaes.investigation.budget import Budget
from isaes.investigation.external import Visit
from isaes.investigation.journal import Journal
from isaes.investigation.state import State
from isaes.runtime.service import Runtime
from isaes.sdk.analysis import Analysis
from isaes.sdk.claim import BoundNumber
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import Examination
from isaes.sdk.run import View
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.policy.v1.policy_pb2 import Policy


@dataclass
class Case:
    runtime: Runtime
    row: Row[Any]
    actor: Actor
    policy: Policy
    """As it stood when the investigation was queued."""
    journal: Journal
    budget: Budget
    view: View
    examination: Examination
    """The investigator's own view of the run. Nothing else of the run is reachable from here."""
    visit: Visit | None = None
    """The call of an external client for which this attempt is made."""

    @classmethod
    async def open(cls, runtime: Runtime, row: Row[Any], journal: Journal, visit: Visit | None = None) -> "Case":
        policy = Policy.FromString(row.policy)
        view, examination = await _load_view(runtime, row, journal.state)
        actor = Actor(user=row.user, project=row.project)
        return cls(runtime, row, actor, policy, journal, Budget(policy.budgets, journal), view, examination, visit)

    async def widen(self) -> None:
        """Takes in the datasets of the latest child run."""
        self.view, self.examination = await _load_view(self.runtime, self.row, self.state)

    @property
    def view_sha256(self) -> str:
        return _view_sha256(self.row, self.state)

    @property
    def state(self) -> State:
        return self.journal.state

    @property
    def step(self) -> int:
        """The number of the tool call that is running."""
        return self.state.steps + 1

    @property
    def key(self) -> str:
        """Makes a call to another service safe to repeat."""
        return f"{self.row.id}/{self.step}"

    @property
    def analysis_ids(self) -> list[str]:
        return [*self._base_analyses, *self.state.analyses]

    async def analysis(self, analysis_id: str) -> Analysis:
        if analysis_id in self._base_analyses:
            return self._base_analyses[analysis_id]
        if analysis_id in self.state.analyses:
            return await self.runtime.blobs.load(self.actor.project, self.state.analyses[analysis_id], Analysis)
        count = len(self.analysis_ids)
        raise BadInput(
            f"There is no analysis {analysis_id!r}; " + (f"they are A1 to A{count}." if count else "run one.")
        )

    async def analyses(self, ids: Iterable[str]) -> list[Analysis]:
        return [await self.analysis(analysis_id) for analysis_id in dict.fromkeys(ids)]

    def bind(
        self, fields: dict[str, str | Sequence[str]], cited: Sequence[Analysis], *, proposals: bool = False
    ) -> dict[str, Any]:
        """The fields with their numbers printed, and `numbers` tying each to its evidence. Refuses an unbound one."""
        numbers: list[BoundNumber] = []

        def one(text: str, field: str) -> str:
            printed, found = bind(
                text,
                field,
                analyses=cited,
                parameters=self.examination.parameters,
                names=self._names,
                proposals=proposals,
            )
            numbers.extend(found)
            return printed

        printed = {
            name: one(value, name)
            if isinstance(value, str)
            else [one(text, f"{name}.{i}") for i, text in enumerate(value)]
            for name, value in fields.items()
        }
        return {**printed, "numbers": numbers}

    @cached_property
    def _base_analyses(self) -> dict[str, Analysis]:
        return {analysis.id: analysis for analysis in self.examination.analyses}

    @property
    def _names(self) -> frozenset[str]:
        datasets = self.examination.datasets
        columns = (column.name for dataset in datasets for column in dataset.columns)
        files = (file.file for file in self.examination.files)
        children = (child.record.id for child in self.state.children)
        return frozenset([*(dataset.name for dataset in datasets), *columns, *files, *children])


async def _load_view(runtime: Runtime, row: Row[Any], state: State) -> tuple[View, Examination]:
    view = await runtime.blobs.load(row.project, _view_sha256(row, state), View)
    return view, await runtime.blobs.load(row.project, view.examination_sha256, Examination)


def _view_sha256(row: Row[Any], state: State) -> str:
    return state.children[-1].view_sha256 if state.children else str(row.view_sha256)
