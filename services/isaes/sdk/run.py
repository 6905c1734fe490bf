"""A retained run, and the views through which it is seen."""

from isaes.sdk.reading import RetainedFile, Skipped
from isaes.sdk.record import Record


class Manifest(Record):
    """Everything that makes a run this run. Its hash is the run's identity."""

    name: str
    question: str | None
    config: str
    """The text of `isaes.toml`."""
    files: tuple[RetainedFile, ...]
    skipped: tuple[Skipped, ...]


class View(Record):
    """An examination with the data behind it. An investigator reads nothing of a run but its own view."""

    examination_sha256: str
    tables: dict[str, str]
    """The hash of each dataset's Parquet blob, by dataset name."""
    withholds: bool = False
    """The run declares holdouts, and this view was computed without them."""

    def blobs(self) -> list[str]:
        return [self.examination_sha256, *self.tables.values()]
