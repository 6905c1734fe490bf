"""GROMACS: mdrun's logs and screen output, and xvg files, judged by the settings in the log or the mdp file."""

import re
from pathlib import PurePosixPath

from isaes.sdk.dataset import Array, Column, Dataset, Layout, Table
from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Message, Progress, Reading
from isaes.sdk.record import Json
from isaes.sdk.rows import plain_lines
from isaes_plugins.readers.gromacs.expectations import expect_minimum, expect_of, unit_of
from isaes_plugins.readers.gromacs.log import Log, energies_of, progress_of, settings_in
from isaes_plugins.readers.gromacs.remarks import fatal_error, last_straw, messages_in
from isaes_plugins.readers.gromacs.settings import Settings
from isaes_plugins.readers.gromacs.xvg import Header, read_xvg
from isaes_plugins.readers.restarts import beside, spliced
from isaes_plugins.readers.slurm import ended_by_job, stops_silently

_BANNER = re.compile(rb"^\s*:-\) +GROMACS - ", re.MULTILINE)
_PART = re.compile(r"\.part\d{4}")
_NOT_SAMPLES = re.compile(r"(?i)mean.squared? displacement|correlation|\bacf\b")


def _read_log(file: RunFile, folder: Folder) -> Reading:
    """The first of a run's parts speaks for them all."""
    parts = _parts(file, folder)
    if file != parts[0]:
        return Reading()
    logs = [Log.read(part) for part in parts]
    settings = logs[0].settings
    production = _is_production(settings, file, folder)
    reading = Reading(progress=[_ending(logs[-1], production, file, folder)])
    if found := [energies for log in logs if (energies := energies_of(log))]:
        data = spliced(found, "Step")
        if settings.minimises:
            del data["Time"]
        columns = tuple(Column(name=name, unit=unit_of(name)) for name in data)
        dataset = Dataset(name=file.name, file=file.name, rows=len(data["Step"]), columns=columns)
        dataset = dataset.model_copy(update={"axis": "Time" if "Time" in data else "Step"})
        table = _described(dataset, data, settings, production, len(logs))
        reading.tables.append(table)
        reading.parameters = settings.parameters(file.name, file.name)
        if not logs[0].is_rerun:
            reading.expectations = expect_of(table, settings, production, _covered(file, folder, data))
        if production and "Potential" in data and (criterion := logs[-1].convergence):
            reading.expectations.append(expect_minimum(table, criterion))
    harmless = settings.minimises and not production
    for log in logs:
        reading.messages += messages_in(log.text, log.file, file.name if found else None, harmless)
        earlier = log.text[: log.last_start] if log is logs[-1] else log.text
        if fatal := fatal_error(earlier):
            advice = "The run was resumed after this error; make sure that its cause is gone."
            reading.messages.append(
                Message(severity="warning", text=fatal[0], file=log.file, line=fatal[1], advice=advice)
            )
    return reading


def _ending(log: Log, production: bool, file: RunFile, folder: Folder) -> Progress:
    """A system that blows up often takes mdrun down with a segmentation fault, which leaves no word in the log."""
    progress = ended_by_job(progress_of(log, production), file, folder)
    if not stops_silently(progress):
        return progress
    outputs = [(log.file, log.text, log.last_start)]
    for screen in beside(file, folder, lambda each: _is_screen(each) and not _is_log(each)):
        text = plain_lines(screen.content()).decode(errors="replace")
        if log.command and (start := text.rfind(log.command)) >= 0:
            outputs.append((screen.name, text[: start + 1] + text[start + 1 :].partition("\nCommand line:")[0], start))
    for name, text, start in outputs:
        if warning := last_straw(text, start, log.settings.number("initstep") + (progress.done or 0)):
            return progress.model_copy(
                update={"ending": "crashed", "file": name, "detail": warning[0], "line": warning[1]}
            )
    return progress


def _read_xvg(file: RunFile, folder: Folder) -> Reading:
    reading, header = read_xvg(file)
    settings, production = None, True
    if energies := header.holds_energies or header.quoted("title").startswith("dH/d"):
        source = _source(file, header, folder)
        if source and _is_log(source):
            settings = Log.read(source).settings
            production = _is_production(settings, source, folder)
        elif source:
            settings = Settings.parse(source.name, plain_lines(source.content()).decode(errors="replace"))
    for at, table in enumerate(reading.tables):
        dataset, axis = table.dataset, table.dataset.columns[0].name
        if energies:
            data = spliced([table.data], axis)
            dataset = dataset.model_copy(update={"rows": len(data[axis])})
            table = _described(dataset, data, settings, production)
            expected = expect_of(table, settings, production, ())
            # The length of one part says nothing of the length of the run.
            reading.expectations += [each for each in expected if each.kind != "run_length" or not _part_order(file)]
            reading.parameters += settings.parameters(dataset.name, file.name) if settings else []
        else:
            title = header.quoted("title")
            layout = "series" if axis.lower() == "time" and not _NOT_SAMPLES.search(title) else "profile"
            update = {"layout": layout, "description": title or None} if header.text else {"axis": None}
            table = Table(dataset.model_copy(update=update), table.data)
        reading.tables[at] = table
    return reading


def _read_screen(file: RunFile, folder: Folder) -> Reading:
    """Only what no log beside it says too: LINCS warnings, for one, go to the screen alone."""
    text = plain_lines(file.content()).decode(errors="replace")
    messages, fatal = messages_in(text, file.name), fatal_error(text)
    logs = [Log.read(each) for each in beside(file, folder, _is_log)] if messages or fatal else []
    reading = Reading(messages=[each for each in messages if not any(each.text in log.text for log in logs)])
    errors = [error[0] for log in logs if (error := fatal_error(log.text))]
    if fatal and fatal[0] not in errors:
        reading.progress = [
            Progress(file=file.name, solver="GROMACS", ending="crashed", detail=fatal[0], line=fatal[1])
        ]
    if not (reading.messages or reading.progress):
        raise Unreadable("screen output of GROMACS, with no warning or error of its own")
    return reading


def _described(
    dataset: Dataset, data: dict[str, Array], settings: Settings | None, production: bool, parts: int = 1
) -> Table:
    layout: Layout = "iterations" if settings and not settings.is_dynamics else "series"
    metadata: Json = {"solver": "GROMACS", "stage": "production" if production else "preparation", "understood": True}
    description = settings.describe() + f", {parts} parts joined" * (parts > 1) if settings else None
    return Table(dataset.model_copy(update={"layout": layout, "metadata": metadata, "description": description}), data)


def _is_production(settings: Settings, file: RunFile, folder: Folder) -> bool:
    others = [each for each in beside(file, folder, _is_log) if _stem(each) != _stem(file)]
    heads = [settings_in(each.name, plain_lines(each.head()).decode(errors="replace")) for each in others]
    return not any(other.is_dynamics if settings.minimises else settings.prepares(other) for other in heads)


def _source(file: RunFile, header: Header, folder: Folder) -> RunFile | None:
    """The log of the run that an xvg file came from, or else its mdp file."""
    named = _PART.sub("", header.source or "")
    logs = beside(file, folder, _is_log)
    decks = beside(file, folder, lambda each: each.plain_name.suffix.lower() == ".mdp" and each.size > 0)
    decks = [each for each in decks if _stem(each) != "mdout"] or decks
    for candidates in (logs, decks):
        if matching := [each for each in candidates if _stem(each) == (named or _stem(file))]:
            return min(matching, key=_part_order)
    if named:
        writes = re.compile(rf"\s-(e|deffnm) +(\S*/)?{re.escape(named)}(\.edr)?\s".encode())
        default = re.compile(rb"\s-(e|deffnm) ")
        logs = [
            each for each in logs if writes.search(each.head()) or (named == "ener" and not default.search(each.head()))
        ]
    # The name of an energy file that matches nothing may belong to another stage than the one mdp file that is here.
    candidates = logs or (decks if named in ("", "ener") else [])
    return min(candidates, key=_part_order) if len(set(map(_stem, candidates))) == 1 else None


def _covered(log: RunFile, folder: Folder, data: dict[str, Array]) -> set[str]:
    """The terms that an xvg file holds up to the end of the run, which are checked there and not twice."""
    covered: set[str] = set()
    for file in beside(log, folder, _is_xvg):
        header = Header.of(plain_lines(file.head()))
        if "Time" in data and header.holds_energies and _source(file, header, folder) == log:
            try:
                table = read_xvg(file)[0].tables[0]
            except Unreadable:
                continue
            if table.unit("Time") == "ps" and table["Time"][-1] >= data["Time"][-1] - 0.05 * abs(
                data["Time"][-1] - data["Time"][0]
            ):
                covered |= set(table.data)
    return covered


def _parts(file: RunFile, folder: Folder) -> list[RunFile]:
    return sorted(
        [file, *beside(file, folder, lambda each: _stem(each) == _stem(file) and _is_log(each))], key=_part_order
    )


def _part_order(file: RunFile) -> str:
    return "".join(_PART.findall(file.plain_name.name))


def _stem(file: RunFile) -> str:
    return _PART.sub("", PurePosixPath(file.name.removesuffix(".gz")).stem)


def _is_log(file: RunFile) -> bool:
    head = file.head()
    return b"\nInput Parameters:" in head and b"GROMACS" in head


def _is_screen(file: RunFile) -> bool:
    return _BANNER.search(file.head()) is not None


def _is_xvg(file: RunFile) -> bool:
    return file.plain_name.suffix.lower() == ".xvg"


READERS = [
    Reader("gromacs-log", _is_log, _read_log, priority=10),
    Reader("gromacs-xvg", _is_xvg, _read_xvg, priority=10),
    Reader("gromacs-screen", _is_screen, _read_screen, priority=9),
]
