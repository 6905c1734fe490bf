"""LAMMPS: logs, and the files of `fix ave/time`."""

import re
from pathlib import PurePosixPath

from isaes.sdk.dataset import Column, Dataset, Table
from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Parameter, Reading, Skipped
from isaes.sdk.record import Json
from isaes.sdk.rows import plain_lines
from isaes.sdk.text_table import read_text_table
from isaes_plugins.readers.lammps.expectations import expect_of_averages, expect_of_block, production_blocks
from isaes_plugins.readers.lammps.health import messages_of, progress_of
from isaes_plugins.readers.lammps.log import Block, Log, scan_log
from isaes_plugins.readers.lammps.thermo import read_thermo
from isaes_plugins.readers.lammps.units import unit_of

_LOG = re.compile(rb"^(\xef\xbb\xbf)?(LAMMPS \(\d+ \w+ \d{4}|Per MPI rank memory allocation)", re.MULTILINE)
_FIRST_ROWS = re.compile(rb"^Per MPI rank memory.*\n(.*\n.*\n.*\n)", re.MULTILINE)
_ECHOED_RUN = re.compile(rb"^\s*(run|minimize)\s+[\d$]", re.MULTILINE)
_AVERAGES = re.compile(rb"# Time-averaged data for fix (\S+)\s+# TimeStep (?!Number-of-rows)")
_NOT_READ = {
    re.compile(rb"^\s*\d+ atoms\s.*?xlo xhi", re.MULTILINE | re.DOTALL): "a LAMMPS data file: an input, not a result",
    re.compile(rb"\AITEM: "): "a trajectory",
    re.compile(rb"\A# (Time-averaged data.*\s+# TimeStep Number-of|Chunk-averaged|Histogrammed|Time-correlated)"): (
        "LAMMPS profiles, histograms and vector averages are not read"
    ),
}


def _read_log(file: RunFile, folder: Folder) -> Reading:
    content = plain_lines(file.content())
    log = scan_log(content)
    original = _original_of(file, folder)
    if original and log.ended:
        raise Unreadable(f"the screen copy of {original}")
    reading = Reading()
    tables: dict[Block, Table] = {}
    for block in log.blocks:
        name = f"{file.name}#{block.number}"
        try:
            data = read_thermo(content, block, log)
        except Unreadable as error:
            reading.skipped.append(Skipped(file=file.name, reason=f"block {block.number}: {error}"))
            continue
        if block.rows:
            columns = tuple(Column(name=each, unit=unit_of(each, block.deck)) for each in data)
            tables[block] = Table(Dataset(name=name, file=file.name, rows=block.rows, columns=columns), data)
    production = production_blocks(list(tables))
    for block, table in tables.items():
        table = _described(table, block, block in production, is_copy=original is not None)
        reading.tables.append(table)
        reading.expectations += expect_of_block(table, block, block in production)
        reading.parameters += _parameters(table.dataset, block)
    reading.parameters += [Parameter(name=name, value=value, file=file.name) for name, value in log.deck.constants()]
    reading.messages = messages_of(log, file.name)
    reading.progress = progress_of(log, file.name)
    return reading


def _described(table: Table, block: Block, production: bool, is_copy: bool) -> Table:
    deck, conditions = block.deck, block.conditions
    axis = next((name for name in ("Step", "Time", "Elapsed") if name in table.data), None)
    metadata: Json = {"solver": "LAMMPS", "stage": "production" if production else "preparation"}
    metadata["understood"] = is_copy or not production or conditions.ensemble is not None
    words = ["minimisation" if block.minimises else conditions.describe()]
    if not block.minimises and (step := deck.time_step) is not None:
        time_unit = unit_of("Time", deck)
        words.append(f"time step {step:g} {time_unit or ''}".strip())
        if axis in ("Step", "Elapsed") and time_unit:
            metadata |= {"time_per_step": step, "time_unit": time_unit}
    update = {
        "layout": "iterations" if block.minimises else "series",
        "axis": axis,
        "first_line": block.first_line,
        "description": ", ".join(filter(None, words)) or None,
        "metadata": metadata,
    }
    return Table(table.dataset.model_copy(update=update), table.data)


def _parameters(dataset: Dataset, block: Block) -> list[Parameter]:
    if block.minimises:
        return []
    deck, conditions = block.deck, block.conditions
    found = [
        ("timestep", deck.time_step, unit_of("Time", deck)),
        ("steps", block.requested, None),
        ("atoms", deck.atoms, None),
        ("units", deck.units, None),
        ("ensemble", conditions.ensemble, None),
    ]
    for name, column, ends in (
        ("temperature", "Temp", conditions.temperature),
        ("pressure", "Press", conditions.pressure),
    ):
        if ends:
            names = [name] if ends[0] == ends[1] else [f"{name}_start", f"{name}_stop"]
            found += [(each, end, unit_of(column, deck)) for each, end in zip(names, ends, strict=False)]
    return [
        Parameter(name=name, value=value, unit=unit, file=dataset.file, dataset=dataset.name)
        for name, value, unit in found
        if value is not None
    ]


def _read_averages(file: RunFile, folder: Folder) -> Reading:
    """What is expected of the columns follows from the blocks of the log during which the fix wrote them."""
    reading = read_text_table(file.name, file.content())
    table = reading.tables[0]
    update: dict[str, object] = {"layout": "series", "axis": "TimeStep", "description": "time averages"}
    for neighbour in _logs_beside(file, folder):
        log = scan_log(plain_lines(neighbour.content()))
        if blocks := _blocks_writing(file, log):
            production = blocks[-1] in production_blocks(log.blocks)
            stage = "production" if production else "preparation"
            update["metadata"] = table.dataset.metadata | {"solver": "LAMMPS", "stage": stage, "understood": True}
            update["columns"] = tuple(Column(name=name, unit=unit_of(name, blocks[-1].deck)) for name in table.data)
            if production:
                reading.expectations = expect_of_averages(table, blocks, neighbour.name)
            break
    reading.tables = [Table(table.dataset.model_copy(update=update), table.data)]
    return reading


def _blocks_writing(file: RunFile, log: Log) -> list[Block]:
    return [block for block in log.blocks if not block.minimises and block.deck.fix_writing(file.name)]


def _original_of(file: RunFile, folder: Folder) -> str | None:
    """Captured screen output repeats a log's rows without its commands."""
    head = file.head()
    if _ECHOED_RUN.search(head) or not (rows := _FIRST_ROWS.search(head)):
        return None
    for neighbour in _logs_beside(file, folder):
        if rows[1] in (other := neighbour.head()) and _ECHOED_RUN.search(other):
            return neighbour.name
    return None


def _logs_beside(file: RunFile, folder: Folder) -> list[RunFile]:
    parent = file.name.removesuffix(PurePosixPath(file.name).name)
    logs = []
    for name, other in folder.files.items():
        if name != file.name and name.startswith(parent) and "/" not in name[len(parent) :]:
            try:
                logs += [other] * _is_log(other)
            except Unreadable:
                continue  # It is reported when its own turn comes.
    return logs


def _is_log(file: RunFile) -> bool:
    return _LOG.search(file.head()) is not None


def _why_not_read(file: RunFile) -> str | None:
    head = file.head()
    return next((reason for pattern, reason in _NOT_READ.items() if pattern.search(head)), None)


def _refuse(file: RunFile, folder: Folder) -> Reading:
    raise Unreadable(_why_not_read(file))


READERS = [
    Reader("lammps-log", _is_log, _read_log, priority=10),
    Reader("lammps-averages", lambda file: _AVERAGES.match(file.head()) is not None, _read_averages, priority=10),
    Reader("lammps-other", lambda file: _why_not_read(file) is not None, _refuse),
]
