"""LAMMPS: logs, and the files of `fix ave/time`."""

import re

from isaes.sdk.dataset import Column, Dataset, Table
from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Parameter, Reading, Skipped
from isaes.sdk.record import Json
from isaes.sdk.rows import plain_lines
from isaes.sdk.text_table import read_text_table
from isaes_plugins.readers.lammps.expectations import (
    expect_of_averages,
    expect_of_block,
    expect_of_minimum,
    production_blocks,
    summed_energy,
)
from isaes_plugins.readers.lammps.health import messages_of, progress_of
from isaes_plugins.readers.lammps.joining import Stretch, joined
from isaes_plugins.readers.lammps.log import Block, Log, scan_log
from isaes_plugins.readers.lammps.script import adopt, fits, runs_of
from isaes_plugins.readers.lammps.thermo import read_thermo
from isaes_plugins.readers.lammps.units import unit_of
from isaes_plugins.readers.lammps.vectors import read_vectors
from isaes_plugins.readers.restarts import beside
from isaes_plugins.readers.slurm import ended_by_job

_LOG = re.compile(rb"^(\xef\xbb\xbf)?(LAMMPS \(\d+ \w+ \d{4}|Per MPI rank memory allocation)", re.MULTILINE)
_FIRST_ROWS = re.compile(rb"^Per MPI rank memory.*\n(?:---\n.*\n.*\n)?(.*\n.*\n.*\n)", re.MULTILINE)
_ECHOED_RUN = re.compile(rb"^\s*(run|minimize)\s+[\d$]", re.MULTILINE)
_READS_RESTART = re.compile(rb"^\s*read_restart\s", re.MULTILINE)
_FIRST_STEP = re.compile(rb"^Per MPI rank memory.*\n(?:\D.*\n)*?(?:-+ Step| *- \[)? *(\d+)", re.MULTILINE)
_VECTORS = re.compile(rb"# Time-averaged data for fix \S+\s+# TimeStep Number-of-rows")
_AVERAGES = re.compile(rb"# Time-averaged data for fix (\S+)\s+# TimeStep (?!Number-of-rows)")
_NOT_READ = {
    re.compile(
        rb"^[ \t]*\d+ atoms\s.*?xlo xhi", re.MULTILINE | re.DOTALL
    ): "a LAMMPS data file: an input, not a result",
    re.compile(rb"\AITEM: "): "a trajectory",
    re.compile(rb"\A# (Chunk-averaged|Histogrammed|Time-correlated)"): (
        "LAMMPS chunk averages, histograms and correlations are not read"
    ),
}


def _read_log(file: RunFile, folder: Folder) -> Reading:
    """The first of a chain of restarts speaks for them all."""
    original = _original_of(file, folder)
    chain = [file] if original else _restart_chain(file, folder)
    if file != chain[0]:
        return Reading()
    reading = Reading()
    logs: dict[str, Log] = {}
    stretches: list[Stretch] = []
    for part in chain:
        content = plain_lines(part.content())
        log = logs[part.name] = scan_log(content) if original else _with_commands(scan_log(content), part, folder)
        if original and not _says_more(log, content, original):
            raise Unreadable(f"the screen copy of {original.name}")
        for block in log.blocks:
            if block.deck.restarted and block.deck.units is None and stretches:
                block.deck.units = stretches[-1].block.deck.units  # The restart file carries them over unseen.
            try:
                data = read_thermo(content, block, log)
            except Unreadable as error:
                reading.skipped.append(Skipped(file=part.name, reason=f"block {block.number}: {error}"))
                continue
            if block.rows:
                stretches.append(Stretch(part.name, log, block, data | summed_energy(data, block), (block,)))
    stretches = joined(stretches)
    _add_tables(reading, stretches, is_copy=original is not None)
    datasets = {member: stretch.name for stretch in stretches for member in stretch.members}
    for name, log in logs.items():
        reading.parameters += [Parameter(name=each, value=value, file=name) for each, value in log.deck.constants()]
        reading.messages += messages_of(log, name, datasets)
        reading.progress += [ended_by_job(each, file, folder) for each in progress_of(log, name)]
    if original:
        said = original.content()
        reading.messages = [each for each in reading.messages if each.text.encode() not in said]
    return reading


def _add_tables(reading: Reading, stretches: list[Stretch], is_copy: bool) -> None:
    by_file: dict[str, list[Block]] = {}
    for stretch in stretches:
        by_file.setdefault(stretch.file, []).append(stretch.block)
    production = {block for blocks in by_file.values() for block in production_blocks(blocks)}
    for stretch in stretches:
        block = stretch.block
        columns = tuple(Column(name=each, unit=unit_of(each, block.deck)) for each in stretch.data)
        table = Table(Dataset(name=stretch.name, file=stretch.file, rows=block.rows, columns=columns), stretch.data)
        table = _described(table, stretch, block in production, is_copy)
        reading.tables.append(table)
        reading.expectations += expect_of_block(table, block, block in production, stretch.restarts)
        reading.expectations += expect_of_minimum(table, block, stretch.log)
        reading.parameters += _parameters(table.dataset, block)


def _with_commands(log: Log, file: RunFile, folder: Folder) -> Log:
    """Takes the commands of a log that echoes none from the one script beside it that fits."""
    if log.blocks and not any(block.command for block in log.blocks):
        scripts = beside(file, folder, lambda each: bool(_ECHOED_RUN.search(each.head())) and not _is_log(each))
        found = [runs_of(plain_lines(each.content()).decode(errors="replace"), each.name) for each in scripts]
        if len(fitting := [runs for runs in found if fits(runs, log)]) == 1:
            adopt(fitting[0], log)
    return log


def _restart_chain(file: RunFile, folder: Folder) -> list[RunFile]:
    """The directory's logs in the order of their first steps, if one start is followed by restarts alone."""
    logs = [file, *beside(file, folder, lambda each: _is_log(each) and bool(_ECHOED_RUN.search(each.head())))]
    heads = {each: plain_lines(each.head()) for each in logs}
    restarts = [each for each in logs if _READS_RESTART.search(heads[each])]
    if not restarts or not _ECHOED_RUN.search(heads[file]):
        return [file]
    starts = [each for each in logs if each not in restarts]
    by_step = {int(step[1]): each for each in restarts if (step := _FIRST_STEP.search(heads[each]))}
    chain = starts * (len(starts) == 1) + [by_step[step] for step in sorted(by_step)]
    # Restarts from the same step are branches, not a chain.
    return chain if len(by_step) == len(restarts) and file in chain else [file]


def _says_more(screen: Log, content: bytes, original: RunFile) -> bool:
    """The screen of a job that was killed may be ahead of its log, which is written in larger pieces."""
    if screen.ended:
        return False
    errors = [each.text.encode() for each in screen.remarks if each.text.startswith("ERROR")]
    last_rows = [content[max(block.start, block.stop - 200) : block.stop] for block in screen.blocks[-1:]]
    logged = plain_lines(original.content())
    return not all(each in logged for each in errors + last_rows)


def _described(table: Table, stretch: Stretch, production: bool, is_copy: bool) -> Table:
    block = stretch.block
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
    if len(stretch.members) > 1:
        words.append(f"{len(stretch.members)} runs joined" + " across restarts" * bool(stretch.restarts))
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
    for neighbour in beside(file, folder, _is_log):
        log = _with_commands(scan_log(plain_lines(neighbour.content())), neighbour, folder)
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


def _original_of(file: RunFile, folder: Folder) -> RunFile | None:
    """Captured screen output repeats a log's rows without its commands."""
    head = file.head()
    if _ECHOED_RUN.search(head) or not (rows := _FIRST_ROWS.search(head)):
        return None
    for neighbour in beside(file, folder, _is_log):
        other = neighbour.head()
        if rows[1] in other and (_ECHOED_RUN.search(other) or (_is_named_log(neighbour) and not _is_named_log(file))):
            return neighbour
    return None


def _is_named_log(file: RunFile) -> bool:
    return "log" in file.plain_name.name.split(".")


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
    Reader("lammps-vectors", lambda file: _VECTORS.match(file.head()) is not None, read_vectors, priority=10),
    Reader("lammps-other", lambda file: _why_not_read(file) is not None, _refuse),
]
