"""Files that hold arrays or records: NumPy, HDF5, NetCDF, Parquet, JSON and spreadsheets."""

from collections.abc import Callable
from importlib import import_module

from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Reading


def _reader(module: str, signatures: tuple[bytes, ...] = (), suffixes: tuple[str, ...] = ()) -> Reader:
    """The module, and the library behind it, load only when a run has such a file."""

    def recognises(file: RunFile) -> bool:
        return file.plain_name.suffix in suffixes or file.head().startswith(signatures)

    def read(file: RunFile, folder: Folder) -> Reading:
        read_file: Callable[[RunFile], Reading] = import_module(f"{__name__}.{module}").read
        return read_file(file)

    # A signature alone outranks a suffix: .nc may be either NetCDF.
    return Reader(module, recognises, read, priority=-5 if suffixes else -4)


READERS = (
    _reader("numpy_files", (b"\x93NUMPY",), (".npy", ".npz")),
    _reader("netcdf3", (b"CDF\x01", b"CDF\x02", b"CDF\x05")),
    _reader("hdf5", (b"\x89HDF\r\n\x1a\n",), (".h5", ".hdf5", ".nc", ".nc4")),
    _reader("parquet", (b"PAR1",), (".parquet",)),
    _reader("json_files", suffixes=(".json", ".jsonl", ".ndjson")),
    _reader("spreadsheets", suffixes=(".xlsx", ".xlsm")),
)
