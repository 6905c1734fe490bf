"""Which chains belong together: those of one sampler under the same conditions."""

import re
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Rows
from isaes.sdk.dataset import Array, Table
from isaes.sdk.errors import BadInput
from isaes.sdk.expectation import Expectation
from isaes.sdk.method import Guess, Guesser, Subject
from isaes.sdk.record import Json, Record
from isaes_plugins.methods.series import numbers, numeric_columns

MIN_DRAWS = 20
Conditions = dict[str, float | str]

_NUMBERED = re.compile(r"(?i)((?<![a-z])(?:chain|walker)[ _=.-]?)\d+(?!\.?\d)")
_CHAIN = re.compile(r"(?i)\.?(chain|walker)(_?(id|idx|index|no|num|number))?_*")
_DRAW = re.compile(r"(?i)\.?(draw|iter|iteration|step|sweep|sample)s?_*")
_BOOKKEEPING = re.compile(
    r"(?i)(?!lp__).*__|(.*[_. ])?(accept\w*|diverg\w*|seed|step_?size\w*|tree_?depth|n_steps|n_leapfrog|time|elapsed)"
    r"|perf_counter.*|process_time.*|(max_)?energy_error|index|id|i|n|(?-i:t)|column_1|tune|warm_?up"
)
_SETTING = re.compile(r"([A-Za-z]\w*)\s*[=:]\s*([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?)(?![\d:/-])")
_OF_ONE_CHAIN = re.compile(r"(?i).*(init|start|date|rank|pid|job|mean|proposal|draws|samples|steps|burn|thin).*|\w+0")


class ChainSet(Record):
    chains: str | None = Field(None, description="The datasets that are the chains, with * for what tells them apart.")
    chain_column: str | None = Field(None, description="For one long table: the column that names each row's chain.")
    where: Conditions = Field({}, description="Keep only chains run under these conditions, such as {T = 2.3}.")


@dataclass(frozen=True)
class Chain:
    name: str
    table: Table
    rows: Array

    def __getitem__(self, column: str) -> Array:
        return np.asarray(numbers(self.table, column)[self.rows])

    def used(self, *columns: str) -> Rows:
        first, last = int(self.rows[0]), int(self.rows[-1])
        return Rows(dataset=self.table.dataset.name, columns=columns, start=first, stop=last + 1)


def gather(subject: Subject, request: ChainSet, column: str) -> list[Chain]:
    if request.chains is not None:
        pattern = re.compile("[^/]*".join(map(re.escape, request.chains.split("*"))))
        tables = [subject.tables[name] for name in sorted(filter(pattern.fullmatch, subject.tables), key=_in_order)]
        found = [
            Chain(table.dataset.name, table, np.arange(table.dataset.rows))
            for table in tables
            if column in table.data and table.dataset.rows and _agrees(table, request.where)
        ]
    elif request.chain_column is not None:
        table = subject.table
        labels, kept = table[request.chain_column], np.ones(table.dataset.rows, dtype=bool)
        for name, value in request.where.items():
            kept &= table[name] == value
        found = [
            Chain(f"{request.chain_column} {describe(label)}", table, np.flatnonzero(kept & (labels == label)))
            for label in np.unique(labels[kept & (labels == labels)]).tolist()
        ]
    else:
        found = [Chain(subject.table.dataset.name, subject.table, np.arange(subject.table.dataset.rows))]
    if not found or not len(found[0].rows):
        raise BadInput(f"No chain with a column {column!r} matches {request.model_dump(exclude_defaults=True)}.")
    return found


def describe(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def guess(table: Table) -> Guess:
    dataset = table.dataset
    if dataset.layout not in ("table", "series", "chain") or dataset.rows < MIN_DRAWS:
        return Guess()
    draw = next(filter(_DRAW.fullmatch, numeric_columns(table)), None)
    label = next(filter(_CHAIN.fullmatch, table.data), None)
    # A polymer has chains too, but they move in time.
    in_time = any(re.match(r"(?i)((?-i:t)|time\w*|frame)\b", name) for name in table.data)
    if in_time and dataset.layout != "chain":
        return Guess()
    requests: list[Json]
    if label and 1 < len(np.unique(table[label])) <= dataset.rows / MIN_DRAWS:
        settings = _swept(table, label, draw)
        combinations = dict.fromkeys(zip(*(table[name].tolist() for name in settings), strict=True)) or {(): None}
        requests = [{"chain_column": label, "where": dict(zip(settings, each, strict=True))} for each in combinations]
        owner, basis, axis = dataset.name, f"the column {label} tells Markov chains apart", None
    elif dataset.layout == "chain" or _NUMBERED.search(dataset.name):
        pattern, where = _NUMBERED.sub(r"\1*", dataset.name), _conditions(table)
        requests, settings = [{"chains": pattern, "where": {**where}}], list(where)
        owner, basis, axis = None, f"{pattern} names Markov chains of one sampler", draw
    else:
        return Guess()
    expectations = tuple(
        Expectation(kind="chains", dataset=owner, parameters={"column": column, **each}, origin="guessed", basis=basis)
        for each in requests
        for column in numeric_columns(table)
        if _is_quantity(column) and column not in settings
    )
    return Guess("chain", axis, expectations)


def _is_quantity(name: str) -> bool:
    return not any(pattern.fullmatch(name) for pattern in (_CHAIN, _DRAW, _BOOKKEEPING))


def _conditions(table: Table) -> Conditions:
    """What a chain was run under: as its reader says, or else its header's settings and its constant columns."""
    metadata = table.dataset.metadata
    if isinstance(known := metadata.get("conditions"), dict):
        return {name: str(value) for name, value in known.items()}
    header = _SETTING.findall(str(metadata.get("comments", "")))
    found: Conditions = {
        name: float(value) for name, value in header if _is_quantity(name) and not _OF_ONE_CHAIN.fullmatch(name)
    }
    columns = list(filter(_is_quantity, numeric_columns(table)))
    constant = {name: float(table[name][0]) for name in columns if (table[name] == table[name][0]).all()}
    # Where nothing moves, the chain is stuck.
    return found | constant if len(constant) < len(columns) else found


def _agrees(table: Table, where: Conditions) -> bool:
    own = _conditions(table) if where else {}
    if "conditions" in table.dataset.metadata:
        return where.items() <= own.items()
    return all(own.get(name, value) == value for name, value in where.items())


def _swept(table: Table, label: str, draw: str | None) -> list[str]:
    """The columns of a long table that hold for a whole chain, and so are settings and not draws."""
    order = np.argsort(table[label], kind="stable")
    continues = table[label][order][1:] == table[label][order][:-1]
    if draw:
        continues &= np.diff(table[draw][order]) > 0
    names = list(filter(_is_quantity, table.data))
    held = [name for name in names if not (continues & (table[name][order][1:] != table[name][order][:-1])).any()]
    worded = [name for name in names if table[name].dtype.kind not in "fiu"]
    settings = dict.fromkeys((held if len(held) < len(names) else []) + worded)
    return [name for name in settings if 1 < len(np.unique(table[name])) <= table.dataset.rows / MIN_DRAWS]


def _in_order(name: str) -> tuple[int, str]:
    """Puts chain 10 after chain 9."""
    return len(name), name


# Guessers run in the order of their names, and no later one takes a chain for a series of its own.
MARKOV_CHAINS = Guesser("markov_chains", guess)
