"""HDF5, and NetCDF-4 within it. Nothing that points outside the file is followed."""

import io
import math
from dataclasses import replace
from functools import partial
from typing import Any

import h5py
import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import RunFile
from isaes.sdk.reading import Reading
from isaes_plugins.readers.containers.shaping import shape_groups
from isaes_plugins.readers.containers.variables import Group, Variable, check_count, scalar

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable"
_OUTSIDE = "its values lie in another file, and such links are never followed"


def read(file: RunFile) -> Reading:
    try:
        with h5py.File(io.BytesIO(file.content()), "r") as root:
            netcdf = "_NCProperties" in root.attrs or file.plain_name.suffix in (".nc", ".nc4")
            return shape_groups(file.name, _groups(root, netcdf))
    except (OSError, KeyError, RuntimeError) as error:
        raise Unreadable(f"a damaged or unfinished HDF5 or NetCDF file ({error})") from error


def _groups(root: Any, netcdf: bool) -> list[Group]:
    links: list[tuple[str, Any]] = []
    root.visititems_links(lambda path, link: links.append((path, link)))
    check_count(len(links))
    groups = {"": Group(attributes=_attributes(root))}
    for path, link in links:
        parent, _, name = path.rpartition("/")
        # A soft link is passed over: its target is either listed under its own name or reached by an external link.
        if isinstance(link, h5py.ExternalLink):
            groups[parent].left_out[name] = _OUTSIDE
        elif isinstance(link, h5py.HardLink):
            item = root[path]
            if isinstance(item, h5py.Group):
                groups[path] = Group(path, attributes=_attributes(item))
            elif isinstance(item, h5py.Dataset):
                _add(groups[parent], name, item, netcdf)
    if netcdf:
        for group in groups.values():
            _pad_to_dimensions(group)
    return list(groups.values())


def _pad_to_dimensions(group: Group) -> None:
    """Along an unlimited dimension, NetCDF-4 stores each variable only as far as it was written."""
    lengths: dict[str | None, int] = {}
    for variable in group.variables:
        for axis, length in zip(variable.axes, variable.shape, strict=False):
            lengths[axis] = max(length, lengths.get(axis, 0))
    for at, variable in enumerate(group.variables):
        if variable.axes and all(variable.axes):
            shape = tuple(lengths[axis] for axis in variable.axes) + variable.shape[len(variable.axes) :]
            if shape != variable.shape:
                group.variables[at] = replace(variable, shape=shape, load=partial(_padded, variable, shape))


def _padded(variable: Variable, shape: tuple[int, ...]) -> Array:
    stored = variable.load()
    padded = np.full(shape, variable.fill_value(stored.dtype) or 0, stored.dtype)
    padded[tuple(map(slice, stored.shape))] = stored
    return padded


def _add(group: Group, name: str, dataset: Any, netcdf: bool) -> None:
    if dataset.is_virtual or dataset.external:
        group.left_out[name] = _OUTSIDE
        return
    attributes = _attributes(dataset)
    if not dataset.size or str(scalar(attributes.get("NAME"))).startswith(_BARE_DIMENSION):
        return
    if dataset.dtype.kind == "O" and not h5py.check_string_dtype(dataset.dtype):
        group.left_out[name] = "an array of references or of rows with unequal lengths"
        return
    axes = tuple(each[0].name.rpartition("/")[2] if len(each) else each.label or None for each in dataset.dims)
    if dataset.is_scale and dataset.ndim == 1:
        axes = (name,)
    # A chunk is unpacked whole, and may be declared far larger than its array.
    chunk_bytes = math.prod(dataset.chunks or ()) * dataset.dtype.itemsize
    item_bytes = max(8, chunk_bytes // dataset.size) if chunk_bytes > 2**24 else 8
    variable = Variable(
        name, dataset.shape, lambda: dataset[()], axes if any(axes) else (), attributes, item_bytes, netcdf
    )
    group.add(variable, dataset.dtype)


def _attributes(item: Any) -> dict[str, Any]:
    return {name: item.attrs[name] for name in item.attrs if name not in ("DIMENSION_LIST", "REFERENCE_LIST")}
