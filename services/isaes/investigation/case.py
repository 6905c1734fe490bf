"""The case at hand: one investigation's authority, evidence and means, as its tools and its loop see them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import Row

from isaes.document.binding import bind
from isaes.document.standing import refuse_unearned
from isaes.investigation.budget import Budget
from isaes.investigation.external import Visit
from isaes.investigation.journal import Journal
from isaes.investigation.materials import materials_of
from isaes.investigation.model import Model
from isaes.investigation.state import State
from isaes.runtime.service import Runtime
from isaes.sdk.analysis import Analysis
from isaes.sdk.claim import BoundNumber
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import Examination
from isaes.sdk.job import Brief
from isaes.sdk.run import View
from isaes.sdk.source import Citation, Source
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
    materials: dict[str, Source]
    visit: Visit | None = None
    """The call of an external client for which this attempt is made."""
    model: Model | None = None
    """The provider's model, once this attempt has engaged one."""

    @classmethod
    async def open(cls, runtime: Runtime, row: Row[Any], journal: Journal, visit: Visit | None = None) -> "Case":
        policy = Policy.FromString(row.policy)
        view, examination = await _load_view(runtime, row, journal.state)
        actor = Actor(user=row.user, project=row.project)
        materials = await materials_of(runtime, row.run_id, view, examination, actor)
        budget = Budget(policy.budgets, journal)
        return cls(runtime, row, actor, policy, journal, budget, view, examination, materials, visit)

    async def widen(self) -> None:
        """Takes in the datasets of the latest child run."""
        self.view, self.examination = await _load_view(self.runtime, self.row, self.state)

    @property
    def view_sha256(self) -> str:
        return _view_sha256(self.row, self.state)

    @cached_property
    def brief(self) -> Brief:
        return Brief.model_validate(self.row.brief)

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

    @property
    def sources(self) -> dict[str, Source]:
        return self.materials | self.state.sources

    @property
    def sees_images(self) -> bool:
        return bool(self.model and self.model.settings.image_inputs)

    def citations(self, ids: Iterable[str]) -> list[Citation]:
        ids = list(dict.fromkeys(ids))
        for unknown in (each for each in ids if each not in self.state.citations):
            raise BadInput(
                f"There is no citation {unknown[:80]!r}; they are {', '.join(self.state.citations) or 'none'}. "
                "A lead or source is no evidence until literature_cite gives a receipt for its words, and a claim "
                "on leads alone is `insufficient`."
            )
        return [self.state.citations[each] for each in ids]

    @property
    def claimed_citations(self) -> list[Citation]:
        """Those that a title or summary may draw on."""
        return self.citations(each for claim in self.state.claims for each in claim.citations)

    def bind(
        self,
        fields: dict[str, str | Sequence[str]],
        cited: Sequence[Analysis],
        citations: Sequence[Citation] = (),
        *,
        proposals: bool = False,
    ) -> dict[str, Any]:
        """The fields with their numbers printed, and `numbers` tying each to its evidence. Refuses an unbound one."""
        numbers: list[BoundNumber] = []

        def one(text: str, field: str) -> str:
            if not proposals:
                refuse_unearned(text, cited, self.examination, self._names)
            printed, found = bind(
                text,
                field,
                analyses=cited,
                parameters=self.examination.parameters,
                citations=citations,
                names=self._names,
                retained=self._retained_words,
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
    def _retained_words(self) -> list[str]:
        """What may be quoted without a citation."""
        examination = self.examination
        return [
            *(examination.question, examination.verdict),
            *(message.text for message in examination.messages),
            *(finding.summary for finding in examination.findings),
            *(str(part) for each in examination.parameters for part in (each.name, each.value)),
        ]

    @property
    def _names(self) -> frozenset[str]:
        datasets = self.examination.datasets
        columns = (column.name for dataset in datasets for column in dataset.columns)
        files = (file.file for file in self.examination.files)
        children = (child.record.id for child in self.state.children)
        return frozenset(
            [
                *(dataset.name for dataset in datasets),
                *columns,
                *files,
                *children,
                *(each.name for each in self.materials.values()),
            ]
        )


async def _load_view(runtime: Runtime, row: Row[Any], state: State) -> tuple[View, Examination]:
    view = await runtime.blobs.load(row.project, _view_sha256(row, state), View)
    return view, await runtime.blobs.load(row.project, view.examination_sha256, Examination)


def _view_sha256(row: Row[Any], state: State) -> str:
    return state.children[-1].view_sha256 if state.children else str(row.view_sha256)
