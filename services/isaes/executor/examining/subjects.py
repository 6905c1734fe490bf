"""What a method is given of a retained view."""

from collections.abc import Callable

from isaes.executor.parquet import RetainedTables
from isaes.sdk.examination import Examination
from isaes.sdk.method import Subject


def subject_of(examination: Examination, dataset: str | None, parquet: Callable[[str], bytes]) -> Subject:
    tables = RetainedTables(examination.datasets, parquet)
    if any(each.name == dataset and "followup" in each.metadata for each in examination.datasets):
        # The view's messages and progress are the parent's, and say nothing of a child run.
        return Subject(dataset, tables, (), ())
    return Subject(dataset, tables, examination.messages, examination.progress)
