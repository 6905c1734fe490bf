"""From a run's files to its datasets, messages and expectations."""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from pathlib import PurePosixPath

from isaes.science.config import CONFIG_NAME, Check, Config, DeclaredDataset, suggest
from isaes.sdk.dataset import Column, Dataset, Table
from isaes.sdk.errors import BadInput, Unreadable
from isaes.sdk.expectation import Expectation
from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Parameter, Reading, RetainedFile, Skipped
from isaes.sdk.record import sha256


def read_run(folder: Folder, config: Config, readers: Sequence[Reader]) -> Reading:
    """Everything in the run, with what `isaes.toml` declares. Raises BadInput if nothing can be read."""
    reading = read_files(folder, readers)
    if not (reading.tables or reading.progress or reading.messages):
        reasons = "; ".join(f"{each.file}: {each.reason}" for each in reading.skipped[:3])
        more = f"; and {len(reading.skipped) - 3} more" if len(reading.skipped) > 3 else ""
        raise BadInput(
            f"Nothing in the run could be read as results ({reasons or 'it holds only inputs or scripts'}{more})."
        )
    known = [*(table.dataset.name for table in reading.tables), *folder.files, *(each.file for each in folder.skipped)]
    for name, declared in config.datasets.items():
        if name not in known:
            raise BadInput(f"{CONFIG_NAME} declares dataset {name!r}, which the run lacks; {suggest(name, known)}.")
        # A holdout's pointer may name anything, since the whole file is withheld.
        if declared.pointer and declared.role != "holdout":
            _check_pointer(reading, name, declared.pointer)
        describe(reading, name, declared)
    for check in config.checks:
        reading.expectations += expectations_of(check, reading)
    for name, parameter in config.parameters.items():
        value = parameter.value
        shown = value if isinstance(value, int | float) and not isinstance(value, bool) else str(value)
        reading.parameters.append(Parameter(name=name, value=shown, unit=parameter.unit, file=CONFIG_NAME))
    return reading


def read_files(folder: Folder, readers: Sequence[Reader]) -> Reading:
    """Offer each file to the readers. One that cannot be read is listed as skipped, and the rest go on."""
    hashed: dict[str, RetainedFile] = {}

    def witness(name: str, stored: bytes) -> None:
        seen = RetainedFile(file=name, size=len(stored), sha256=sha256(stored))
        if hashed.setdefault(name, seen) != seen:
            raise Unreadable(f"{name} changed while it was being read")

    folder = replace(folder, files={name: replace(file, witness=witness) for name, file in folder.files.items()})
    readers = sorted(readers, key=lambda reader: -reader.priority)
    whole = Reading(skipped=list(folder.skipped))
    for name, file in folder.files.items():
        if PurePosixPath(name).name == CONFIG_NAME:
            continue
        try:
            part = _read_file(file, folder, readers)
            if name not in hashed:  # A reader may hand the path to a library.
                file.stored()
        except Unreadable as error:
            whole.skipped.append(Skipped(file=name, reason=str(error)))
            continue
        for each in fields(Reading):
            getattr(whole, each.name).extend(getattr(part, each.name))
    whole.skipped.sort(key=lambda each: each.file)
    whole.files = [hashed[name] for name in sorted(hashed)]
    return whole


def _read_file(file: RunFile, folder: Folder, readers: Sequence[Reader]) -> Reading:
    if file.size == 0:
        raise Unreadable("an empty file")
    reason = "no installed reader knows this format"
    for reader in readers:
        recognised = False
        try:
            if recognised := reader.recognises(file):
                return reader.read(file, folder)
        except BadInput as error:
            raise Unreadable(str(error)) from error
        except Exception as error:  # A plugin may fail in any way, and must cost no more than its own file.
            reason = f"the {reader.name} reader failed ({type(error).__name__}: {' '.join(str(error).split())[:200]})"
            if recognised:
                raise Unreadable(reason) from error
    raise Unreadable(reason)


def is_meant(dataset: Dataset, name: str, pointer: str | None = None) -> bool:
    """A name means the dataset that has it, or all those of that file; a pointer narrows it to a part."""
    if not pointer or not pointer.strip("/"):
        return name in (dataset.name, dataset.file)
    part = dataset.name.removeprefix(dataset.file + "#").strip("/") + "/"
    return name == dataset.file != dataset.name and part.startswith(pointer.strip("/") + "/")


def _check_pointer(reading: Reading, name: str, pointer: str) -> None:
    datasets = [table.dataset for table in reading.tables if table.dataset.file == name]
    if datasets and not any(is_meant(each, name, pointer) for each in datasets):
        parts = ["/" + each.name[len(name) + 1 :] for each in datasets]
        raise BadInput(f"{CONFIG_NAME} points to {pointer!r}, which is no table in {name}; {suggest(pointer, parts)}.")


def describe(reading: Reading, name: str, declared: DeclaredDataset) -> None:
    """Put declared units and metadata on the datasets that the name means."""
    meant = [at for at, table in enumerate(reading.tables) if is_meant(table.dataset, name, declared.pointer)]
    columns = list(dict.fromkeys(column for at in meant for column in reading.tables[at].data))
    for column in declared.units:
        if meant and column not in columns:
            raise BadInput(
                f"{CONFIG_NAME} gives a unit for {column!r}, which is no column of {name}; {suggest(column, columns)}."
            )
    metadata = declared.model_dump(exclude={"units", "pointer"}, exclude_none=True)
    for at in meant:
        dataset = reading.tables[at].dataset
        with_units = tuple(
            Column(name=each.name, unit=declared.units.get(each.name, each.unit)) for each in dataset.columns
        )
        dataset = dataset.model_copy(update={"columns": with_units, "metadata": dataset.metadata | metadata})
        reading.tables[at] = Table(dataset, reading.tables[at].data)


def expectations_of(check: Check, reading: Reading) -> list[Expectation]:
    names = [None] if check.dataset is None else _checked_datasets(check, check.dataset, reading)
    return [
        Expectation(
            kind=check.kind,
            dataset=name,
            parameters=check.parameters,
            origin="declared",
            name=check.name,
            after=tuple(check.after),
        )
        for name in names
    ]


def _checked_datasets(check: Check, name: str, reading: Reading) -> Collection[str | None]:
    """For a file of several datasets: those that have the column, and among them those meant for production."""
    tables = [table for table in reading.tables if is_meant(table.dataset, name)]
    if not tables:
        unread = [f"it was skipped: {each.reason}" for each in reading.skipped if each.file == name]
        hint = unread[0] if unread else suggest(name, [table.dataset.name for table in reading.tables])
        raise BadInput(f"{CONFIG_NAME} has a check on {name!r}, which is no dataset of the run; {hint}.")
    column = check.parameters.get("column")
    tables = [table for table in tables if isinstance(column, str) and column in table.data] or tables
    tables = [table for table in tables if table.dataset.metadata.get("stage") != "preparation"] or tables[-1:]
    return [table.dataset.name for table in tables]
