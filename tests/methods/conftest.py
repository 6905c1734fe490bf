import numpy as np
import pytest

from isaes.science.analysis import analyse
from isaes.science.config import Config
from isaes.science.examination import examine
from isaes.sdk.dataset import Column, Dataset, Table
from isaes.sdk.expectation import Expectation
from isaes.sdk.method import Subject
from isaes.sdk.reading import Reading


@pytest.fixture
def table():
    def build(columns, **fields):
        data = {name: np.asarray(values, dtype=float) for name, values in columns.items()}
        rows = len(next(iter(data.values())))
        schema = tuple(Column(name=name) for name in data)
        return Table(Dataset(name="out.csv", file="out.csv", rows=rows, columns=schema, first_line=2, **fields), data)

    return build


@pytest.fixture
def check(plugins):
    def run(kind, table, **parameters):
        expectation = Expectation(kind=kind, dataset="out.csv", parameters=parameters, origin="adaptive")
        return analyse(expectation, Subject("out.csv", {"out.csv": table}), plugins, "A1")

    return run


@pytest.fixture
def examined(plugins):
    def run(*tables, **fields):
        return examine(Reading(tables=list(tables), **fields), Config(), None, plugins)

    return run


@pytest.fixture
def noise():
    """Gaussian noise of unit variance with the given statistical inefficiency."""
    random = np.random.default_rng(7)

    def draw(rows, inefficiency=1):
        memory = (inefficiency - 1) / (inefficiency + 1)
        kernel = np.sqrt(1 - memory**2) * memory ** np.arange(5 * inefficiency)
        return np.convolve(random.normal(size=rows + len(kernel) - 1), kernel, "valid")

    return draw
