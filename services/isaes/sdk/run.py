"""A retained run, and the views through which it is seen."""

from typing import Literal, get_args

from isaes.sdk.reading import RetainedFile, Skipped
from isaes.sdk.record import Json, Record
from isaes.sdk.sandbox import Isolation

MaterialRole = Literal["background", "method", "comparison", "holdout"]
MATERIAL_ROLES: tuple[MaterialRole, ...] = get_args(MaterialRole)


class Material(RetainedFile):
    """A paper or note attached to a run. It is no input of the program, and no dataset."""

    role: MaterialRole


class Definition(Record):
    """A version of a workflow. Its hash is the version's identity."""

    config: str
    files: tuple[RetainedFile, ...]


class ProgramReceipt(Record):
    """How a workflow's program ran. For the researcher: no investigator is shown it."""

    command: tuple[str, ...]
    ending: str
    failure: str | None
    exit_code: int | None
    seconds: float
    stdout: str
    stderr: str
    outputs: tuple[RetainedFile, ...]
    """Every file that it made or changed."""
    isolation: Isolation
    limits: dict[str, str]


class Manifest(Record):
    """Everything that makes a run this run. Its hash is the run's identity."""

    name: str
    question: str | None
    config: str
    """The text of `isaes.toml`."""
    files: tuple[RetainedFile, ...]
    skipped: tuple[Skipped, ...]
    materials: tuple[Material, ...] = ()
    parameters: Json = {}
    """The values that the program was given, where they are known."""
    receipt_sha256: str | None = None
    """Where ISAES ran the program itself."""
    revised: bool = False
    """The plan in `config` was changed after the results were seen."""

    def blobs(self) -> list[str]:
        return [*(each.sha256 for each in (*self.files, *self.materials)), *filter(None, [self.receipt_sha256])]


class View(Record):
    """An examination with the data behind it. An investigator reads nothing of a run but its own view."""

    examination_sha256: str
    tables: dict[str, str]
    """The hash of each dataset's Parquet blob, by dataset name."""
    withholds: bool = False
    """The run declares holdouts, and this view was computed without them."""
    variables: Json = {}
    """The program's parameters, with as much of their values and bounds as this view may show."""

    def blobs(self) -> list[str]:
        return [self.examination_sha256, *self.tables.values()]
