"""Classic and 64-bit-offset NetCDF. NetCDF-4 is HDF5."""

import io
from typing import Any

from scipy.io import netcdf_file

from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import RunFile
from isaes.sdk.reading import Reading
from isaes_plugins.readers.containers.shaping import shape_groups
from isaes_plugins.readers.containers.variables import Group, Variable


def read(file: RunFile) -> Reading:
    if file.head().startswith(b"CDF\x05"):
        raise Unreadable("the CDF-5 variant of NetCDF is not read; convert it with `nccopy -k netCDF-4`")
    try:
        # Classic files are not compressed, so no header can ask for more than the file holds.
        opened: Any = netcdf_file(io.BytesIO(file.content()), mmap=False)
    except (ValueError, TypeError, IndexError, KeyError, OverflowError) as error:
        raise Unreadable(f"a damaged or unfinished NetCDF file ({error})") from error
    group = Group(attributes=opened._attributes)
    for name, stored in opened.variables.items():
        variable = Variable(name, stored.shape, stored.data.view, stored.dimensions, stored._attributes, netcdf=True)
        group.add(variable, stored.data.dtype)
    return shape_groups(file.name, [group])
