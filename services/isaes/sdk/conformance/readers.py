"""What every reader promises."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from isaes.sdk.conformance.promises import may_raise_only, require
from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Reading

_CUTS = 12


def check_reader(reader: Reader, sample: Path, *neighbours: Path) -> Reading:
    """Gives the reading of a small, sound file, having also offered the reader damaged copies of it.

    Neighbours, such as an input deck, lie in the sample's folder or below it.
    """
    contents = {path.relative_to(sample.parent).as_posix(): path.read_bytes() for path in (sample, *neighbours)}
    with TemporaryDirectory() as scratch:
        folder = _retained(contents, Path(scratch))
        file = folder.files[sample.name]
        require(reader.recognises(file), f"It does not recognise {sample.name}; go by `name` or `head()`, not `path`.")
        reading = reader.read(file, folder)
        check_reading(reading)
        require(_same(reading, reader.read(file, folder)), f"Two readings of {sample.name} differ.")
        with file.path.open("ab") as growing:
            growing.write(contents[sample.name])
        require(_same(reading, reader.read(file, folder)), "It reads past `size`; use `content()`, not `path`.")
        for damage, content in _damaged(file.content()):
            folder = _retained(contents | {sample.name: content}, Path(scratch))
            with may_raise_only(Unreadable, f"With {sample.name} {damage}"):
                if reader.recognises(folder.files[sample.name]):
                    check_reading(reader.read(folder.files[sample.name], folder))
    return reading


def check_reading(reading: Reading) -> None:
    """Each table is what its dataset says that it is."""
    names = [table.dataset.name for table in reading.tables]
    require(len(set(names)) == len(names), "Two datasets have the same name.")
    for table in reading.tables:
        dataset = table.dataset
        columns = [column.name for column in dataset.columns]
        require(sorted(columns) == sorted(table.data), f"The columns of {dataset.name} are not those of its data.")
        require(dataset.axis in (None, *columns), f"The axis of {dataset.name} is none of its columns.")
        for name, values in table.data.items():
            where = f"Column {name} of {dataset.name}"
            require(values.shape == (dataset.rows,), f"{where} has shape {values.shape}, not {dataset.rows} rows.")
            require(values.dtype == np.float64 or values.dtype.kind in "OTU", f"{where} is neither float64 nor text.")


def _retained(contents: Mapping[str, bytes], scratch: Path) -> Folder:
    """As an investigation has them: under paths that say nothing."""
    files = {}
    for number, (name, content) in enumerate(contents.items()):
        path = scratch / str(number)
        files[name] = RunFile(name, path, path.write_bytes(content))
    return Folder(files)


def _damaged(content: bytes) -> Iterator[tuple[str, bytes]]:
    for at in range(1, len(content), len(content) // _CUTS + 1):
        yield f"cut at byte {at}", content[:at]
        yield f"garbled at byte {at}", content[:at] + b"\xff\0?" + content[at + 3 :]


def _same(one: Reading, other: Reading) -> bool:
    def comparable(reading: Reading) -> object:
        # As text, because NaN equals nothing.
        tables = [(each.dataset, [repr(values.tolist()) for values in each.data.values()]) for each in reading.tables]
        return vars(reading) | {"tables": tables}

    return comparable(one) == comparable(other)
