"""What the readers of runs that are resumed have in common: neighbouring files, and rows that overlap."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import Folder, RunFile


def beside(file: RunFile, folder: Folder, wanted: Callable[[RunFile], bool]) -> list[RunFile]:
    """The other wanted files of the same directory."""
    found = []
    for other in folder.beside(file):
        try:
            found += [other] * wanted(other)
        except Unreadable:
            continue  # It is reported when its own turn comes.
    return found


def spliced(parts: Sequence[Mapping[str, Array]], axis: str) -> dict[str, Array]:
    """The columns that all parts have, end to end. Where a restart went back, its rows replace the earlier ones."""
    names = [name for name in parts[0] if all(name in part for part in parts)]
    position = np.concatenate([part[axis] for part in parts])
    kept = np.ones(len(position), dtype=bool)
    kept[:-1] = ~(position[:-1] >= np.fmin.accumulate(position[::-1])[::-1][1:])
    return {name: np.concatenate([part[name] for part in parts])[kept] for name in names}
