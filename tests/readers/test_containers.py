import gzip
import io
import json
import zipfile

import h5py
import numpy as np
import openpyxl
import polars as pl
import pytest
from scipy.io import netcdf_file

import isaes
from isaes.science.config import Config
from isaes.science.inventory import list_run
from isaes.science.reading import read_files, read_run
from isaes.sdk.errors import BadInput

COLUMNS = {"t": [0.0, 1.0, 2.0], "E": [1.5, -2.25, 1e-101]}
RECORDS = [{"t": t, "E": energy} for t, energy in zip(*COLUMNS.values(), strict=True)]


def saved(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def npz(**arrays):
    return saved(lambda stream: np.savez_compressed(stream, **arrays))


def hdf5(fill):
    stream = io.BytesIO()
    with h5py.File(stream, "w") as root:
        fill(root)
    return stream.getvalue()


def netcdf(**variables):
    stream = io.BytesIO()
    with netcdf_file(stream, "w") as root:
        for name, (axes, values, attributes) in variables.items():
            values = np.asarray(values)
            for axis, length in zip(axes, values.shape, strict=True):
                if axis not in root.dimensions:
                    root.createDimension(axis, length)
            variable = root.createVariable(name, values.dtype, axes)
            variable[:] = values
            variable._attributes.update(attributes)
        root.flush()
        return stream.getvalue()


def xlsx(*rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    return saved(book.save)


def reasons(read, files):
    reading = read(files, using=lambda folder, _, readers: read_files(folder, readers))
    return {each.file: each.reason for each in reading.skipped}


FILES = {
    "a.npz": npz(**COLUMNS),
    "a.npy": saved(lambda stream: np.save(stream, np.rec.fromarrays(COLUMNS.values(), names="t,E"))),
    "a.h5": hdf5(lambda root: root.update(COLUMNS)),
    "a.nc": netcdf(**{name: (("t",), values, {}) for name, values in COLUMNS.items()}),
    "a.parquet": saved(pl.DataFrame(COLUMNS).write_parquet),
    "a.xlsx": xlsx(["My run"], [], ["t", "E [eV]"], *zip(*COLUMNS.values(), strict=True)),
    "a.jsonl": "\n".join(map(json.dumps, RECORDS)).encode(),
    "columns.json": json.dumps(COLUMNS).encode(),
    "records.json": json.dumps({"seed": 1, "rows": RECORDS}).encode(),
    "split.json": json.dumps({"columns": ["t", "E"], "data": [list(each.values()) for each in RECORDS]}).encode(),
    "pandas.json": json.dumps({name: dict(enumerate(values)) for name, values in COLUMNS.items()}).encode(),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_table(read, name, packed):
    (table,) = read({f"{name}.gz": gzip.compress(FILES[name])} if packed else {name: FILES[name]}).tables
    assert {column: values.tolist() for column, values in table.data.items()} == COLUMNS


@pytest.mark.parametrize("name", [name for name in FILES if name != "a.jsonl"])
def test_a_file_cut_short_is_skipped_with_the_cause(read, name):
    assert reasons(read, {name: FILES[name][:-20]})[name].startswith(("a damaged", "invalid"))


def test_a_cut_line_of_json_is_dropped_and_reported(read):
    reading = read({"a.jsonl": FILES["a.jsonl"][:-4]})
    assert (reading.tables[0].dataset.rows, reading.progress[0].line) == (2, 3)


def test_chains_are_told_from_components(read):
    values = np.arange(400.0).reshape(4, 100)
    reading = read({"chains.npz": npz(mu=values), "ode.npz": npz(t=values[0], y=values)})
    found = [(each.dataset.name, each.dataset.layout, list(each.data)) for each in reading.tables]
    assert found[3:] == [
        ("chains.npz#chain4", "chain", ["mu"]),
        ("ode.npz", "table", ["t", *(f"y[{n}]" for n in range(4))]),
    ]
    assert reading.tables[3]["mu"][0] == reading.tables[4]["y[3]"][0] == 300


def test_pickles_are_never_loaded(read):
    assert "pickled" in reasons(read, {"a.npz": npz(t=[1, 2], code=np.array([{}, {}]))})["a.npz#code"]


def test_nothing_outside_an_hdf5_file_is_followed(read, tmp_path_factory):
    other = tmp_path_factory.mktemp("outside") / "other.h5"
    other.write_bytes(FILES["a.h5"])

    def fill(root):
        root.update(t=[1, 2, 3], link=h5py.ExternalLink(other, "E"), soft=h5py.SoftLink("/link"))
        root.create_dataset("stored", (3,), "f8", external=[(other, 0, 24)])
        layout = h5py.VirtualLayout((3,), "f8")
        layout[:] = h5py.VirtualSource(other, "E", (3,))
        root.create_virtual_dataset("virtual", layout)

    reading = read({"a.h5": hdf5(fill)})
    assert [list(table.data) for table in reading.tables] == [["t"]]
    assert [each.file for each in reading.skipped] == ["a.h5#link", "a.h5#stored", "a.h5#virtual"]


def test_oversized_content_is_refused_from_its_header(read):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**11,)}
    huge = saved(lambda stream: np.lib.format.write_array_header_1_0(stream, header))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("x.npy", huge)
    files = {
        "a.npy": huge,
        "a.npz": archive.getvalue(),
        "a.h5": hdf5(lambda root: root.create_dataset("x", (10**11,), "f8", chunks=(1000,))),
        "field.h5": hdf5(lambda root: root.create_dataset("u", (10**4,) * 3, "f8", chunks=(10,) * 3)),
        "a.xlsx": xlsx(A1=1, XFD1000000=2),
        "a.csv.gz": gzip.compress(b"1,2\n" * 2**20) * 70,
    }
    found = reasons(read, files)
    assert len(found) == len(files)
    assert all("limit of" in reason for reason in found.values())


def test_netcdf_values_are_unpacked_and_fill_is_missing(read):
    packing = {"scale_factor": 0.5, "add_offset": 270.0, "units": "K"}
    content = netcdf(
        T=(("time",), np.array([2, -32767, 6], "i2"), packing),
        p=(("time",), [-999.0, 1.0, 2.0], {"_FillValue": -999.0}),
    )
    (table,) = read({"a.nc": content}).tables
    np.testing.assert_array_equal([table["T"], table["p"]], [[271, np.nan, 273], [np.nan, 1, 2]])
    assert table.unit("T") == "K"


@pytest.mark.parametrize(
    ("cells", "late", "verdict"),
    [(2, 1.0, "unassessed"), (2, np.nan, "failed"), (..., 9.969209968386869e36, "incomplete")],
)
def test_a_field_is_checked_but_never_averaged(tmp_path, cells, late, verdict):
    field = np.random.default_rng(0).normal(size=(200, 8))
    field[:, 0] = np.nan  # Land.
    field[190:, cells] = late
    (tmp_path / "a.nc").write_bytes(netcdf(time=(("time",), np.arange(200.0), {}), u=(("time", "x"), field, {})))
    report = isaes.report(tmp_path)
    assert (report.verdict, list(report.estimates)) == (verdict, [])


def test_a_netcdf4_variable_that_stops_early_keeps_its_times(read):
    def fill(root):
        root.update(time=np.arange(4.0), T=[280.0, 281.0])
        root["time"].make_scale()
        root["T"].dims[0].attach_scale(root["time"])

    (table,) = read({"a.nc": hdf5(fill)}).tables
    np.testing.assert_array_equal([table["time"], table["T"]], [[0, 1, 2, 3], [280, 281, np.nan, np.nan]])


def test_attributes_are_parameters_of_their_group(read):
    def fill(root):
        root.attrs["L"] = 16
        root.create_group("hot").update(COLUMNS)
        root["hot"].attrs["T"] = np.float32(2.3)

    found = [(each.name, each.value, each.dataset) for each in read({"a.h5": hdf5(fill)}).parameters]
    assert found == [("L", 16, None), ("T", 2.3, "a.h5#hot")]


def test_a_json_pointer_names_a_part(read):
    document = json.dumps({"train": COLUMNS, "a/b": {"rows": RECORDS}})
    config = 'datasets."a.json" = {pointer = "%s", meaning = "x"}'
    tables = read({"a.json": document, "isaes.toml": config % "/a~1b"}).tables
    assert [each.dataset.name for each in tables if "meaning" in each.dataset.metadata] == ["a.json#a~1b/rows"]
    with pytest.raises(BadInput, match="nearest is '/train'"):
        read({"isaes.toml": config % "/trian"})


def test_a_sheet_may_hold_two_tables(read):
    tables = read({"a.xlsx": xlsx(["t", "E"], [0, 1], [1, 2], [], ["r", "g", "n"], [1, 2, 3], [2, None, 4])}).tables
    assert [(each.dataset.name, list(each.data)) for each in tables] == [
        ("a.xlsx#Sheet/1", ["t", "E"]),
        ("a.xlsx#Sheet/2", ["r", "g", "n"]),
    ]


@pytest.mark.parametrize(
    "case",
    ["runs/numpy_mcmc_unmixed", "runs/hdf5_ising_sweep", "runs/netcdf_burgers_healthy", "traps/netcdf_default_fill"],
)
def test_real_files_give_their_tables(shared, plugins, case):
    reading = read_run(list_run(shared / case / "run"), Config(), plugins.readers)
    assert not reading.skipped
    for expected in json.loads((shared / case / "expected.json").read_text())["tables"]:
        assert any(
            table.dataset.rows == expected["rows"]
            and set(expected["columns"]) <= set(table.data)
            and table.dataset.metadata.get("shape") == expected.get("shape")
            and table.dataset.name.endswith(expected.get("group", ""))
            for table in reading.tables
        )


def test_default_fill_is_missing_and_no_blow_up(shared, plugins):
    run = shared / "traps/netcdf_default_fill/run"
    temperature = read_run(list_run(run), Config(), plugins.readers).tables[0]["temperature"]
    assert (np.isnan(temperature).sum(), round(np.nanmean(temperature), 2)) == (4, 287.98)
    assert isaes.report(run).verdict != "failed"
