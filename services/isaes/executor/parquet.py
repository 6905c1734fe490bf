"""Datasets as Parquet, which keeps NaN and infinity where JSON cannot."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping

import polars as pl

from isaes.sdk.dataset import Dataset, Table


def to_parquet(table: Table) -> bytes:
    buffer = io.BytesIO()
    pl.DataFrame(dict(table.data)).write_parquet(buffer, compression="lz4", statistics=False)
    return buffer.getvalue()


class RetainedTables(Mapping[str, Table]):
    """A view's tables, each read from its Parquet bytes when it is first asked for."""

    def __init__(self, datasets: Iterable[Dataset], fetch: Callable[[str], bytes]) -> None:
        self._datasets = {dataset.name: dataset for dataset in datasets}
        self._fetch = fetch
        self._loaded: dict[str, Table] = {}

    def __getitem__(self, name: str) -> Table:
        if name not in self._loaded:
            dataset = self._datasets[name]
            frame = pl.read_parquet(self._fetch(name))
            self._loaded[name] = Table(dataset, {column.name: column.to_numpy() for column in frame})
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._datasets

    def __iter__(self) -> Iterator[str]:
        return iter(self._datasets)

    def __len__(self) -> int:
        return len(self._datasets)
