"""What the researcher set out to do, for an investigator to read before it plans."""

from collections.abc import Sequence

from isaes.document.standing import standing_of
from isaes.investigation import outline
from isaes.investigation.case import Case
from isaes.investigation.outline import Item
from isaes.sdk.dataset import Dataset

STUDY_DESIGN = ("meaning", "frame", "sampling", "uncertainty", "stage", "role")


def intent(case: Case, datasets: Sequence[Dataset]) -> list[Item]:
    """The study's design, the checks to report with their methods, the parameters, and each dataset's units."""
    examination, names = case.examination, {None, *(each.name for each in datasets)}
    given = () if case.view.withholds else ("parameters",)
    study = [{"study": outline.plain(examination.study, "kind", "description", *given)}] if examination.study else []
    checks = [
        {
            "check": outline.in_list(each) | outline.plain(each, "name", *given),
            "standing": standing_of(each, examination),
        }
        for each in examination.analyses
        if each.origin == "declared" and each.dataset in names
    ]
    parameters = [{"parameter": name, **each} for name, each in case.view.variables.items() if isinstance(each, dict)]
    described = [
        outline.of_dataset(each) | {key: each.metadata[key] for key in STUDY_DESIGN if key in each.metadata}
        for each in datasets
    ]
    return [*study, *checks, *parameters, *described]
