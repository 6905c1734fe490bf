"""ngspice: raw files, `wrdata` tables and logs, each read together with the deck that made it."""

import re
from pathlib import PurePosixPath

import numpy as np

from isaes.sdk.dataset import Array, Column, Dataset, Table
from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Parameter, Progress, Reading
from isaes.sdk.text_table import read_text_table
from isaes_plugins.readers import tables
from isaes_plugins.readers.ngspice.deck import Deck, read_deck
from isaes_plugins.readers.ngspice.expectations import expect
from isaes_plugins.readers.ngspice.log import read_log
from isaes_plugins.readers.ngspice.plots import Plot, read_printed, read_raw, read_wrdata

_DECK_SUFFIXES = (".cir", ".sp", ".spi", ".spice", ".net", ".ckt")
_RAW = re.compile(rb"(?:\xef\xbb\xbf)?Title: ?(.*)\n(?:.*\n){0,3}Plotname:")
_LOG = re.compile(
    rb"Doing analysis at TEMP|^ngspice-\d+ done|^doAnalyses: |singular matrix:  check|No compatibility mode", re.M
)
_CIRCUIT = re.compile(rb"^Circuit: (.*)", re.MULTILINE)
# `wrdata` gives each number a space for its sign and one after it.
_WRDATA = re.compile(rb"(?:\xef\xbb\xbf)?(?: [a-z].*\n)?(?:[ -]\d\.\d+e[-+]\d+ ){2,}")
_UNITS = {r"time": "s", r"frequency": "Hz", r"v?db\(.*": "dB", r"v\([^()]*\)": "V", r"i\([^()]*\)|\S+#branch": "A"}


def _read_raw(file: RunFile, folder: Folder) -> Reading:
    title = _RAW.match(file.head())
    return _add_plots(Reading(), read_raw(file.content()), file, _deck_of(file, folder, title))


def _read_log(file: RunFile, folder: Folder) -> Reading:
    content = file.content()
    deck = _deck_of(file, folder, _CIRCUIT.search(content))
    return _add_plots(read_log(file.name, content), read_printed(content), file, deck)


def _read_wrdata(file: RunFile, folder: Folder) -> Reading:
    """Without a deck that names its vectors, it is a plain table."""
    name = PurePosixPath(file.name).name.removesuffix(".gz")
    writers = [(deck, each) for deck in _decks_beside(file, folder) for each in deck.written if each.file == name]
    if len({deck.file for deck, _ in writers}) != 1:
        return tables.READER.read(file, folder)
    deck, written = writers[-1]
    reading = read_text_table(file.name, file.content())
    analysis = written.analysis or (deck.analyses[0] if len(deck.analyses) == 1 else [])
    plot = read_wrdata(list(reading.tables[0].data.values()), written, analysis[0] if analysis else "other")
    if plot is None:
        return reading
    reading.tables.clear()
    return _add_plots(reading, [plot], file, deck, analysis)


def _add_plots(
    reading: Reading, plots: list[Plot], file: RunFile, deck: Deck | None, analysis: list[str] | None = None
) -> Reading:
    for number, plot in enumerate(plots, 1):
        table = _table(plot, file.name if len(plots) == 1 else f"{file.name}#{number}", file.name)
        words = analysis or (deck.only(plot.kind) if deck else [])
        if table.dataset.rows:
            reading.tables.append(table)
            reading.expectations += expect(table, words, deck) if deck else []
        if all(each.ending == "finished" for each in reading.progress):
            reading.progress += _progress(plot, table, words, deck)
    if deck and plots:
        values = {name: deck.number(name) for name in deck.constants}
        values |= {words[0]: deck.number(words[3]) for words in deck.elements if words[0][0] in "rlc" and words[3:]}
        reading.parameters += [
            Parameter(name=name, value=value, file=deck.file) for name, value in values.items() if value is not None
        ]
    return reading


def _table(plot: Plot, name: str, file: str) -> Table:
    data: dict[str, Array] = {}
    columns = []
    axis = None if plot.kind == "op" else next(iter(plot.vectors))
    for vector, values in plot.vectors.items():
        parts = {vector: values.real}
        if np.iscomplexobj(values) and vector != axis:
            parts = {f"real({vector})": values.real, f"imag({vector})": values.imag, f"mag({vector})": np.abs(values)}
            # A raw file stores even a real vector, such as decibels, as complex.
            parts = parts if values.imag.any() or not re.match(r"v?db\(", vector) else {vector: values.real}
        unit = next((unit for pattern, unit in _UNITS.items() if re.fullmatch(pattern, vector, re.IGNORECASE)), None)
        data |= parts
        columns += [Column(name=each, unit=unit) for each in parts]
    dataset = Dataset(
        name=name,
        file=file,
        rows=len(data[columns[0].name]),
        columns=tuple(columns),
        layout="series" if plot.kind == "tran" else "profile" if axis else "table",
        axis=axis,
        description=plot.title or None,
        metadata={"solver": "ngspice", "understood": True},
    )
    return Table(dataset, data)


def _progress(plot: Plot, table: Table, analysis: list[str], deck: Deck | None) -> list[Progress]:
    done = stop = None
    cut, axis = plot.cut, table.dataset.axis
    if deck and not deck.may_stop and axis and table.dataset.rows and plot.kind == "tran" and len(analysis) > 2:
        done, stop = float(table[axis][-1]), deck.number(analysis[2])
        # Resampling ends on the last whole step.
        cut |= stop is not None and done < stop * (1 - 1e-6) - (deck.number(analysis[1]) or 0)
    if not cut and stop is None:
        return []
    progress = Progress(
        file=table.dataset.file,
        solver="ngspice",
        ending="cut_short" if cut else "finished",
        done=done if cut else stop,
        requested=stop,
        unit="s",
        detail="the raw file ends before its analysis did" if plot.cut else None,
    )
    return [progress]


def _deck_of(file: RunFile, folder: Folder, title: re.Match[bytes] | None) -> Deck | None:
    """The one deck with this title; among several, the one that writes this file or shares its stem."""
    wanted = title[1].decode(errors="replace").strip().lower() if title else None
    decks = [deck for deck in _decks_beside(file, folder) if deck.title == wanted]
    path = PurePosixPath(file.name)
    if len(decks) > 1:
        decks = [
            deck
            for deck in decks
            if PurePosixPath(deck.file).stem == path.stem or any(each.file == path.name for each in deck.written)
        ]
    return decks[0] if len(decks) == 1 else None


def _decks_beside(file: RunFile, folder: Folder) -> list[Deck]:
    decks = (other for other in folder.beside(file) if other.name.lower().endswith(_DECK_SUFFIXES))
    return [read_deck(deck.name, deck.content()) for deck in decks]


def _refuse(file: RunFile, folder: Folder) -> Reading:
    raise Unreadable("a SPICE deck: an input, not a result")


READERS = [
    Reader("ngspice-raw", lambda file: _RAW.match(file.head()) is not None, _read_raw, priority=10),
    Reader("ngspice-log", lambda file: _LOG.search(file.head()) is not None, _read_log, priority=9),
    Reader("ngspice-wrdata", lambda file: _WRDATA.match(file.head()) is not None, _read_wrdata),
    Reader("ngspice-deck", lambda file: file.plain_name.suffix in _DECK_SUFFIXES, _refuse),
]
