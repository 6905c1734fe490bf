"""The investigator's own view of a run that has holdouts."""

from collections.abc import Sequence

from isaes.science.config import Config
from isaes.science.reading import describe, expectations_of, is_meant, read_files
from isaes.sdk.reader import Folder, Reader
from isaes.sdk.reading import Reading

_HARMLESS_CHECK_KEYS = {"column", "step_column", "scale_column", "scale_name", "rtol", "atol"}
"""Any other key of a declared check may be a reference value taken from a holdout, or its name."""


def read_for_investigator(folder: Folder, config: Config, readers: Sequence[Reader]) -> Reading:
    """Only the datasets declared `analysis`, read afresh. May be empty.

    The readers are never shown another file, so nothing of one can arrive by way of a neighbour.
    """
    holdouts = [name for name, declared in config.datasets.items() if declared.role == "holdout"]
    allowed = {name: declared for name, declared in config.datasets.items() if declared.role == "analysis"}
    files = {
        name: file
        for name, file in folder.files.items()
        if any(_lies_in(each, name) for each in allowed) and not any(_lies_in(each, name) for each in holdouts)
    }
    found = read_files(Folder(files), readers)

    whole_files = {name for name, declared in allowed.items() if name in files and not declared.pointer}
    tables = [
        table
        for table in found.tables
        if any(is_meant(table.dataset, name, declared.pointer) for name, declared in allowed.items())
    ]
    names = {table.dataset.name for table in tables}
    view = Reading(
        tables=tables,
        expectations=[each for each in found.expectations if each.dataset in names],
        # A message counts repeats and progress counts steps across all the parts of a file.
        messages=[each for each in found.messages if each.file in whole_files],
        progress=[each for each in found.progress if each.file in whole_files],
        parameters=[each for each in found.parameters if each.file in whole_files or each.dataset in names],
        skipped=[each for each in found.skipped if each.file in whole_files],
        files=found.files,
    )
    for name, declared in allowed.items():
        columns = {column for table in tables if is_meant(table.dataset, name) for column in table.data}
        units = {column: unit for column, unit in declared.units.items() if column in columns}
        describe(view, name, declared.model_copy(update={"units": units}))
    for check in config.checks:
        if check.dataset in names | {table.dataset.file for table in tables} and (
            check.parameters.keys() <= _HARMLESS_CHECK_KEYS
        ):
            view.expectations += [each for each in expectations_of(check, found) if each.dataset in names]
    return view


def _lies_in(dataset: str, file: str) -> bool:
    return dataset == file or dataset.startswith(file + "#")
