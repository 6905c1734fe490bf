"""The method plugin: evaluates an expectation, and knows no solver."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from isaes.sdk.analysis import Outcome
from isaes.sdk.dataset import Table
from isaes.sdk.errors import BadInput
from isaes.sdk.reading import Message, Progress
from isaes.sdk.record import Record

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
