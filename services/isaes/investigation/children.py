"""Brings a child run's evidence into its investigation, under names and ids that cannot be taken for the parent's."""

from typing import TypeVar

from isaes.investigation.case import Case
from isaes.sdk.analysis import Analysis
from isaes.sdk.dataset import Dataset
from isaes.sdk.examination import Examination
from isaes.sdk.reading import Parameter
from isaes.sdk.record import Json, Record
from isaes.sdk.run import View

R = TypeVar("R", bound=Record)


def analyses_of(child: Examination, label: str, first_number: int) -> list[Analysis]:
    """All are exploratory, since the run itself was chosen after seeing results."""

    def adopt(analysis: Analysis, new_id: str) -> Analysis:
        update = {
            "id": new_id,
            "title": f"{label}: {analysis.title}",
            "origin": "adaptive",
            "basis": f"a check of follow-up run {label}",
            "used": tuple(renamed(each, label) for each in analysis.used),
            "findings": tuple(renamed(each, label, analysis=new_id, origin="adaptive") for each in analysis.findings),
            "estimates": tuple(renamed(each, label, analysis=new_id) for each in analysis.estimates),
            "figures": tuple(each.model_copy(update={"title": f"{label}: {each.title}"}) for each in analysis.figures),
        }
        return renamed(analysis, label, **update)

    return [adopt(each, f"A{number}") for number, each in enumerate(child.analyses, first_number)]


def datasets_of(child: Examination, label: str) -> list[Dataset]:
    return [
        renamed(each, label, name=f"{label}/{each.name}", metadata=each.metadata | {"followup": label})
        for each in child.datasets
    ]


async def widened_view(case: Case, view: View, child: Examination, label: str, changes: Json) -> View:
    """The investigator's view with the child's datasets added. Each dataset says which values made it."""
    used = {name: each["value"] for name, each in case.view.variables.items() if isinstance(each, dict) and each}

    def made_with(dataset: Dataset, values: Json) -> Dataset:
        return dataset.model_copy(update={"metadata": {"run_parameters": values} | dataset.metadata})

    known = case.examination
    datasets = [made_with(each, used) for each in known.datasets]
    datasets += [made_with(each, used | changes) for each in datasets_of(child, label)]
    quotable = [Parameter.model_validate({"name": name, "value": changes[name], "file": label}) for name in changes]
    examination = known.model_copy(update={"datasets": tuple(datasets), "parameters": (*known.parameters, *quotable)})
    return case.view.model_copy(
        update={
            "examination_sha256": await case.runtime.blobs.save(case.actor.project, examination),
            "tables": case.view.tables | {f"{label}/{name}": digest for name, digest in view.tables.items()},
        }
    )


def renamed(record: R, label: str, **update: object) -> R:
    """With the child's label before the dataset and the file that it names."""
    places = {key: f"{label}/{name}" for key in ("dataset", "file") if (name := getattr(record, key, None))}
    return record.model_copy(update=places | update)
