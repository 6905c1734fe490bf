"""NumPy's .npy and .npz. Arrays of Python objects are pickles, and are never loaded."""

import io
import zipfile
from collections.abc import Callable
from functools import partial
from typing import IO

from numpy.lib import format as npy

from isaes.sdk.dataset import Array
from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import RunFile
from isaes.sdk.reading import Reading
from isaes_plugins.readers.containers.shaping import shape_groups
from isaes_plugins.readers.containers.variables import Group, Variable, check_count


def read(file: RunFile) -> Reading:
    content, group = file.content(), Group()
    try:
        if content.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(content))
            check_count(len(archive.namelist()))
            for member in archive.namelist():
                if member.endswith(".npy"):
                    _add(group, member.removesuffix(".npy"), partial(archive.open, member))
        else:
            _add(group, "", lambda: io.BytesIO(content))
        return shape_groups(file.name, [group])
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise Unreadable(f"a damaged or unfinished NumPy file ({error})") from error


def _add(group: Group, name: str, opened: Callable[[], IO[bytes]]) -> None:
    def load() -> Array:
        with opened() as stream:
            return npy.read_array(stream, allow_pickle=False)

    with opened() as stream:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        group.left_out[name] = "pickled Python objects, which are never loaded; save plain arrays"
    else:
        group.add(Variable(name, shape, load), dtype)
