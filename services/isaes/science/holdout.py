"""The investigator's own view of a run that has holdouts."""

from collections.abc import Collection, Sequence

from isaes.science.config import Config
from isaes.science.reading import describe, expectations_of, is_meant, read_files
from isaes.sdk.reader import Folder, Reader
from isaes.sdk.reading import Reading
from isaes.sdk.run import Manifest

_HARMLESS_CHECK_KEYS = {"column", "step_column", "scale_column", "rtol", "atol"}
"""Any other key of a declared check may be a reference value taken from a holdout, or its name."""


def has_holdouts(manifest: Manifest, config: Config) -> bool:
    return config.has_holdouts or any(each.role == "holdout" for each in manifest.materials)


def protected_files(manifest: Manifest, config: Config, whole: Reading) -> set[str]:
    """Those that hold a holdout. A copy under another name or role is the same holdout."""
    holdouts = [name for name, declared in config.datasets.items() if declared.role == "holdout"]
    sources = {table.dataset.file for table in whole.tables if table.dataset.name in holdouts}
    files = [each for each in manifest.files if each.file in sources or any(_lies_in(n, each.file) for n in holdouts)]
    hashes = {each.sha256 for each in (*files, *(each for each in manifest.materials if each.role == "holdout"))}
    return {each.file for each in manifest.files if each.sha256 in hashes}


def read_for_investigator(
    folder: Folder, config: Config, readers: Sequence[Reader], copies: Collection[str] = ()
) -> Reading:
    """Only the datasets declared `analysis`, read afresh, and none from the files named in `copies`. May be empty.

    The readers are never shown another file, so nothing of one can arrive by way of a neighbour.
    """
    holdouts = [name for name, declared in config.datasets.items() if declared.role == "holdout"]
    allowed = {name: declared for name, declared in config.datasets.items() if declared.role == "analysis"}
    files = {
        name: file
        for name, file in folder.files.items()
        if any(_lies_in(each, name) for each in allowed)
        and not (name in copies or any(_lies_in(each, name) for each in holdouts))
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
        files=[each for each in found.files if each.file in whole_files],
    )
    for name, declared in allowed.items():
        columns = {column for table in tables if is_meant(table.dataset, name) for column in table.data}
        units = {column: unit for column, unit in declared.units.items() if column in columns}
        describe(view, name, declared.model_copy(update={"units": units}))
    shown: set[str | None] = set()
    for check in config.checks:
        parameters = {key: value for key, value in check.parameters.items() if key != "scale_name"}
        if check.dataset in names | {table.dataset.file for table in tables} and (
            parameters.keys() <= _HARMLESS_CHECK_KEYS
        ):
            for each in expectations_of(check, found):
                # One that builds on a withheld check would name it, or take a value from it.
                if each.dataset in names and shown.issuperset(each.prerequisites):
                    view.expectations.append(each.model_copy(update={"parameters": parameters}))
                    shown.add(each.name)
    return view


def _lies_in(dataset: str, file: str) -> bool:
    return dataset == file or dataset.startswith(file + "#")
