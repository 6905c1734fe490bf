"""The bundled plugins pass the exported checks, and plugins that break a promise do not."""

import itertools
from dataclasses import replace

import pytest

from isaes.science.config import load_config
from isaes.science.inventory import list_run
from isaes.science.reading import read_run
from isaes.sdk.analysis import Outcome
from isaes.sdk.conformance import Nonconforming, check_method, check_provider, check_reader
from isaes.sdk.errors import BadInput
from isaes.sdk.method import Method, Subject
from isaes.sdk.reader import RunFile
from isaes.sdk.record import Record
from tests.conftest import ROOT
from tests.providers.servers import SERVERS, Compatible

SAMPLES = ROOT / "tests/fuzz_samples"
TABLE = SAMPLES / "tables/comma.csv"
CASE = ROOT / "tests/readers/openfoam/restart"


def reader_named(plugins, name):
    return next(reader for reader in plugins.readers if reader.name == name)


def answer_of(kind):
    with kind([]) as server:
        server.requests.append({"padding": "x" * 3000})
        return server.reply([("add", {})], {}, 1)


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("tables", TABLE),
        ("tables", SAMPLES / "tables/semicolon.csv"),
        ("lammps-log", SAMPLES / "lammps/log.lammps"),
        ("lammps-averages", SAMPLES / "lammps/mean.dat"),
        ("lammps-vectors", SAMPLES / "lammps/rdf.dat"),
        ("gromacs-log", ROOT / "tests/readers/gromacs/nve.log.gz"),
        ("gromacs-xvg", SAMPLES / "gromacs/energy.xvg"),
        ("ngspice-raw", SAMPLES / "ngspice/ascii.raw"),
        ("ngspice-raw", SAMPLES / "ngspice/binary.raw"),
        ("ngspice-wrdata", SAMPLES / "ngspice/out.dat"),
        ("openfoam_log", CASE / "log.simpleFoam"),
        ("stan", SAMPLES / "stan/chain_1.csv"),
        ("slurm", SAMPLES / "slurm/slurm-1234.out"),
    ],
)
def test_bundled_readers_conform(plugins, name, sample):
    decks = [path for pattern in ("in.*", "*.cir", "system/*") for path in sample.parent.glob(pattern)]
    assert check_reader(reader_named(plugins, name), sample, *decks).tables


@pytest.mark.parametrize(
    "run", [SAMPLES / "lammps", SAMPLES / "stan", SAMPLES / "ngspice", CASE], ids=lambda run: run.name
)
def test_the_methods_that_readers_ask_for_conform(plugins, run):
    reading = read_run(list_run(run), load_config(run, None), plugins.readers)
    tables = {table.dataset.name: table for table in reading.tables}
    assert reading.expectations
    for asked in {each.kind: each for each in reading.expectations if not each.prerequisites}.values():
        subject = Subject(asked.dataset, tables, reading.messages, reading.progress)
        check_method(plugins.methods[asked.kind], subject, asked.parameters)


@pytest.mark.parametrize("kind", SERVERS)
def test_bundled_providers_conform(plugins, kind):
    assert check_provider(plugins.providers[kind.provider], answer_of(kind)).usage.output == 9


def test_a_reader_that_trusts_its_input_or_its_path_is_caught(plugins):
    sound = reader_named(plugins, "tables")

    def trusting(file, folder):
        file.content().decode()
        return sound.read(file, folder)

    def greedy(file, folder):
        return sound.read(RunFile(file.name, file.path, file.path.stat().st_size), folder)

    for change, complaint in [
        ({"read": trusting, "recognises": lambda file: True}, "garbled.*UnicodeDecodeError"),
        ({"read": greedy}, "past `size`"),
        ({"recognises": lambda file: file.path.suffix == ".csv"}, "does not recognise"),
    ]:
        with pytest.raises(Nonconforming, match=complaint):
            check_reader(replace(sound, **change), TABLE)


def subject_with(plugins, **metadata):
    (table,) = check_reader(reader_named(plugins, "tables"), TABLE).tables
    return Subject(
        TABLE.name, {TABLE.name: replace(table, dataset=table.dataset.model_copy(update={"metadata": metadata}))}
    )


@pytest.mark.parametrize(
    ("title", "complaint"),
    [
        (lambda table, count=itertools.count(): next(count), "Two runs"),  # noqa: B008
        (lambda table: table[table.dataset.columns[0].name].fill(7), "changed the data"),
        (lambda table: table[table.dataset.columns[0].name][2], "only 1 of the rows"),
        (lambda table: table.dataset.metadata["frame"], "'frame', which `requires` does not list"),
    ],
)
def test_a_method_that_breaks_a_promise_is_caught(plugins, title, complaint):
    method = Method("m", "Does.", Record, lambda subject, _: Outcome(title=str(title(subject.table))))
    with pytest.raises(Nonconforming, match=complaint):
        check_method(method, subject_with(plugins, frame="lab"), {})


@pytest.mark.parametrize("metadata", [{}, {"frame": None}])
def test_a_sample_without_required_metadata_is_refused_before_the_method_runs(plugins, metadata):
    method = Method("m", "Does.", Record, lambda *_: pytest.fail("It ran."), requires=("frame",))
    with pytest.raises(BadInput, match=r"needs metadata .*\(frame\)"):
        check_method(method, subject_with(plugins, **metadata), {})


def test_a_provider_that_goes_round_the_transport_is_caught(plugins):
    sound = plugins.providers[Compatible.provider]
    unguarded = replace(sound, connect=lambda settings: sound.connect(settings.model_copy(update={"transport": None})))
    with pytest.raises(Nonconforming, match="round the transport"):
        check_provider(unguarded, answer_of(Compatible))
