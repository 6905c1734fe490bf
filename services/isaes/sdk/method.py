"""The method plugin: evaluates an expectation, and knows no solver."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from isaes.sdk.analysis import Outcome
from isaes.sdk.dataset import Layout, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.expectation import Expectation
from isaes.sdk.reading import Message, Progress
from isaes.sdk.record import Json, Record

P = TypeVar("P", bound=Record)


@dataclass(frozen=True)
class Subject:
    """What a method may look at: the dataset that it was asked about, and the rest of the run."""

    dataset: str | None
    tables: Mapping[str, Table]
    """By dataset name. A table may be loaded only when asked for."""
    messages: Sequence[Message] = ()
    progress: Sequence[Progress] = ()

    @property
    def table(self) -> Table:
        if self.dataset is None:
            raise BadInput("This method needs a dataset.")
        if self.dataset not in self.tables:
            known = ", ".join(list(self.tables)[:30]) or "none"
            raise BadInput(f"The run has no dataset {self.dataset!r}; its datasets are: {known}.")
        return self.tables[self.dataset]


@dataclass(frozen=True)
class Method(Generic[P]):
    name: str
    """Also the `kind` of the checks that it evaluates."""
    description: str
    """One sentence from which a person or a model can choose it."""
    parameters: type[P]
    run: Callable[[Subject, P], Outcome]
    """Deterministic. Raises BadInput for a senseless request; too little data is an `insufficient` outcome."""
    requires: tuple[str, ...] = ()
    """Keys of the dataset's metadata without which the method is refused; `units` means those of its columns."""


def require_metadata(method: Method[Any], subject: Subject, parameters: Json) -> None:
    """Raises BadInput where anything in `method.requires` is absent, null or empty. Comes before every run."""
    if not method.requires:
        return
    table = subject.table
    given = [each for value in parameters.values() for each in (value if isinstance(value, list) else [value])]
    columns = [name for name in table.data if name in given] or list(table.data)
    unitless = [name for name in columns if table[name].dtype.kind == "f" and not table.unit(name)]
    missing = [key for key in method.requires if key != "units" and table.dataset.metadata.get(key) in (None, "")]
    if "units" in method.requires and unitless:
        missing.append(f"units of {', '.join(unitless[:10])}")
    if missing:
        raise BadInput(
            f"The method {method.name} needs metadata that {table.dataset.name} lacks ({'; '.join(missing)}); "
            "declare it under [datasets] in isaes.toml."
        )


@dataclass(frozen=True)
class Guess:
    """What names and shape suggest about one table. A layout or axis that is already known stands."""

    layout: Layout | None = None
    axis: str | None = None
    expectations: tuple[Expectation, ...] = ()
    """The report lists the `basis` of each guessed one among its assumptions."""
    assumptions: tuple[str, ...] = ()
    """Further sentences, such as why a column was left unchecked."""


@dataclass(frozen=True)
class Guesser:
    name: str
    guess: Callable[[Table], Guess]
    """Offered each table whose reader did not set `metadata["understood"]`."""
