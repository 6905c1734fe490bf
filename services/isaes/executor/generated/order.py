"""What a generated analysis is asked to do. Executing an order depends on nothing else, and never uses a cache."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isaes.executor.inside import source
from isaes.executor.jobs import Job
from isaes.sdk.dataset import Array, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import Examination
from isaes.sdk.program import MAX_SOURCE_BYTES, Check
from isaes.sdk.record import Json, sha256
from isaes.sdk.sandbox import Profile

PRELOAD = ("numpy", "scipy.stats")
"""scipy.stats brings most of SciPy with it. Matplotlib would slow every worker's start for the few that draw."""
SECONDS = 120
RESULT_BYTES = 1 << 20
OUTPUT_BYTES = 32 << 20


@dataclass(frozen=True)
class Order:
    tables: Mapping[str, Table]
    source: str
    checks: Sequence[Check]
    context: Json

    def __post_init__(self) -> None:
        if (size := len(self.source.encode())) > MAX_SOURCE_BYTES:
            raise BadInput(f"The source has {size:,} bytes; the limit is {MAX_SOURCE_BYTES:,}.")

    def job(self, profile: Profile) -> Job:
        order = {"source": self.source, "data": self._files, "seconds": SECONDS, "result_bytes": RESULT_BYTES}
        inputs = self._inputs | {"order.json": json.dumps(order).encode()}
        return Job(profile, SECONDS, OUTPUT_BYTES, inputs, code={"main.py": source("harness.py")})

    @cached_property
    def hashes(self) -> dict[str, str]:
        """With the image's, these identify the job."""
        inputs = [self._files, {name: sha256(content) for name, content in self._inputs.items()}]
        return {
            "source_sha256": sha256(self.source.encode()),
            "input_sha256": sha256(json.dumps(inputs).encode()),
            "checks_sha256": sha256(b"\n".join(check.canonical() for check in self.checks)),
        }

    @cached_property
    def _files(self) -> dict[str, dict[str, str]]:
        """Files are numbered, since a column's name may be anything."""
        return {
            name: {column: f"data/{i}-{j}.npy" for j, column in enumerate(table.data)}
            for i, (name, table) in enumerate(self.tables.items())
        }

    @cached_property
    def _inputs(self) -> dict[str, bytes]:
        columns = {
            file: _npy(self.tables[name][column])
            for name, files in self._files.items()
            for column, file in files.items()
        }
        return columns | {"context.json": json.dumps(self.context).encode()}


def context_of(examination: Examination) -> Json:
    return {
        "artifacts": [file.model_dump(mode="json") for file in examination.files],
        "datasets": {dataset.name: dataset.model_dump(mode="json") for dataset in examination.datasets},
        "parameters": [parameter.model_dump(mode="json") for parameter in examination.parameters],
        "citations": [],
        "sources": [],
    }


def _npy(values: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, values.astype(str) if values.dtype == object else values, allow_pickle=False)
    return buffer.getvalue()
