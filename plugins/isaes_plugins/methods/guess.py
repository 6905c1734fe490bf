"""What names and shape suggest about a plain table. In doubt, nothing is expected: a wrong guess is a false alarm."""

import re

import numpy as np

from isaes.sdk.dataset import Array, Table
from isaes.sdk.expectation import Expectation, Origin
from isaes.sdk.method import Guess, Guesser
from isaes.sdk.record import Json
from isaes_plugins.methods import statistics
from isaes_plugins.methods.conserved import DEFAULT_RTOL
from isaes_plugins.methods.order import COUNT_NAME, ERROR_NAME
from isaes_plugins.methods.series import OVERFLOW, numbers, numeric_columns, runs_forwards
from isaes_plugins.methods.signals.guesses import (
    budget,
    is_budget_term,
    looks_like_decay,
    looks_like_ringing,
    looks_periodic,
)
from isaes_plugins.methods.signals.periodic import find_cycles


def _names(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


# A capital T is a temperature.
_TIME = _names(
    r"((?-i:t)|(sim(ulation)?|phys(ical)?|model)?_?time)"
    r"([_/]?(in_)?([afpnumµμ]?s|sec(ond)?s?|tau|days?|hours?|hrs?|minutes?|years?|[kmg]?yrs?|orbits?)"
    r"|[_/](in_)?(d|h|min|au|lj|sim|phys|code|nd|star))?"
)
_COUNTER = _names(r"(time_?|mc_?|md_?|i|n)?steps?|sweeps?|frames?|cycles?|samples?|draws?|mcs")
_ITERATION = _names(r"it|iters?|iterations?|epochs?")
_STEP_SIZE = _names(r"h|d[txyz]|delta_?[txyz]|Δ[txyz]|(step|mesh|cell|grid)_?(size|spacing)|spacing|time_?step")
_BOOKKEEPING = _names(r".*(cpu|wall|elapsed|runtime|seconds|memory|cost).*|dt|seed|chain|id|index|level|cfl")
_DERIVED = _names(r".*(order|rate|ratio|eoc|iter|eval|gci).*|time.*|p|t|t_?(end|final)")
_TOTAL = _names(r"e_?tot(al)?|tot(al)?_?(e|eng|energy|mass|charge)|(energy|mass)_?tot(al)?|hamiltonian|conserved.*")
_ENERGY = re.compile(r"E|H|(?i:energy)")
_MASS = _names(r"(tot(al)?_?)?(mass|charge|probability)(_?tot(al)?)?|m_?tot(al)?")
_INVARIANT = _names(r"(tot(al)?_?)?(ang(ular)?_?)?mom(entum)?(_?[xyz]|_?tot(al)?)?|invariant|first_integral")
_POTENTIAL = _names(r"pe|e_?p(ot)?|pot(ential)?_?(e|eng|energy)?")
_NORM = _names(r"((psi|wf|wave_?function)_?)?norm(2|_?sq(uared)?)?")
_RELATIVE_ERROR = _names(
    r"rel(ative)?_?(e|energy|mass)_?(err(or)?|drift)|(e|energy|mass)_?(rel_?(err(or)?|drift)|(err(or)?|drift)_rel)"
    r"|rel_?d(e|h)|d(elta_?)?(e|h)(_?rel|(/|_over_)(e|h)_?0?)"
)
# Only after a word, since the J of E_J is a subscript.
_UNIT_SUFFIX = _names(r"(?<=\w{3})_([km]?j|[kmg]?ev|ergs?|ha(rtree)?|ry|au|k(j|cal)[_/]?(per_)?mol|kg|msun)$")
_DISSIPATIVE = _names(r"(?<!un)damp|visco|dissipat|friction|resist|diffus")
_DRIVEN = _names(r"(?<!un)forc(ed|ing)|(?<!un)driv|source|inflow|inlet|inject|heating|pump|resonan|thermostat|langevin")
_EXCHANGE = _names(r"source|sink|(in|out)(flow|let)|flux|accret|burn|react|decay|evapor|absor|grow|dirichlet|fuel")
_MOST_CYCLING = 20
_KINETIC = _names(r"ke|e_?k(in)?|kin(etic)?_?(e|eng|energy)?")
_OPEN_SYSTEM = _names(
    r"(?<!un)damp|(?<!in)visc|dissipat|friction|resist|thermostat|langevin|\bn[vp]t\b|forced|driven|anneal"
)
_DELIBERATE = _names(r"\bramp|anneal|heating|cooling|quench")
_CLAIM = _names(
    r"(?:expected|formal|nominal|theoretical|design|claimed)[ _]order\W{0,3}(?:of |is )?(\d+(?:\.\d+)?)"
    r"|\b(\d)(?:st|nd|rd|th)[- ]order|\b(first|second|third|fourth|fifth|sixth)[- ]order"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


def guess(table: Table) -> Guess:
    dataset, columns = table.dataset, numeric_columns(table)
    if dataset.rows < 2 or not columns:
        return Guess()
    if dataset.layout in ("table", "refinement") and (step := _step_column(table, columns)):
        return _refinement(table, columns, step)
    if dataset.layout not in ("table", "series"):
        return Guess()
    axis = dataset.axis or _axis(table, columns)
    if axis is None and dataset.layout == "table":
        return Guess()
    expectations, unchecked = [], []
    for column in columns:
        name = _bare(column)
        if column == axis or any(each.fullmatch(name) for each in (_TIME, _COUNTER, _ITERATION, _BOOKKEEPING)):
            continue
        y = numbers(table, column)
        y = y if np.isfinite(y).all() else y[np.isfinite(y)]
        if len(y) < 3:
            continue
        iterating = axis is not None and _ITERATION.fullmatch(_bare(axis))
        if not iterating and (total := _total(table, axis, column, y)):
            expectations.append(total)
        elif not iterating and _RELATIVE_ERROR.fullmatch(name):
            limits: Json = {"column": column, "limit": DEFAULT_RTOL, "failure": 10 * DEFAULT_RTOL}
            expectations.append(_expect(table, "bounded", limits, "its name suggests the relative error of a total"))
        elif statistics.is_constant(y) or _is_round_off(table, name, y):
            continue
        elif _looks_sampled(y) and not (iterating and _is_residual(name)) and not _DELIBERATE.search(_comments(table)):
            expectations.append(_noisy(table, axis, column))
        else:
            unchecked.append(column)
    assumptions = []
    # A steady cycle must not vouch for a run in which a total changes for no known reason.
    if unexplained := [each for each in unchecked if _quantity(_bare(each))]:
        assumptions.append(
            f"The change in {', '.join(unexplained)} may be physical or numerical; record its sources and sinks, "
            "or declare a conserved check."
        )
    elif axis and not _ITERATION.fullmatch(_bare(axis)) and runs_forwards(table[axis]):
        cycling = [each for each in unchecked[:_MOST_CYCLING] if _cycles(table, axis, each)]
        expectations += [
            _expect(table, "periodic", {"column": each}, "it rises and falls regularly") for each in cycling
        ]
        unchecked = [each for each in unchecked if each not in cycling]
    if unchecked and dataset.rows >= 2 * statistics.MIN_ROWS:
        listed = ", ".join(unchecked[:5]) + (f" and {len(unchecked) - 5} more" if len(unchecked) > 5 else "")
        assumptions.append(
            f"These columns look like a ramp, decay or oscillation, so only declared checks apply: {listed}."
        )
    solving = axis is not None and _ITERATION.fullmatch(_bare(axis)) and not expectations
    return Guess("iterations" if solving else "series", axis, tuple(expectations), tuple(assumptions))


def _noisy(table: Table, axis: str | None, column: str) -> Expectation:
    if axis and _TIME.fullmatch(_bare(axis)) and runs_forwards(table[axis]):
        known = np.isfinite(table[column])
        x, y = table[axis][known], table[column][known]
        if looks_like_ringing(x, y):
            return _expect(table, "oscillation", {"column": column}, "it follows one cosine, far above its noise")
        if looks_like_decay(x, y):
            return _expect(table, "decay", {"column": column}, "it follows one exponential, far above its noise")
    return _expect(table, "stationary", {"column": column}, "it fluctuates like a sampled series")


def _axis(table: Table, columns: list[str]) -> str | None:
    for pattern in (_TIME, _COUNTER, _ITERATION):
        for column in columns:
            if pattern.fullmatch(_bare(column)) and runs_forwards(table[column]):
                return column
    # With no telling name, a first column that only rises is still the axis.
    first = table[columns[0]]
    unnamed = re.fullmatch(r"(col(umn)?_?)?\d*|index|i|n", columns[0], re.IGNORECASE)
    return columns[0] if unnamed and len(first) >= 50 and runs_forwards(first) else None


def _quantity(name: str) -> str | None:
    """Which kind of total a name stands for."""
    if _MASS.fullmatch(name):
        return "mass"
    return (
        "invariant"
        if _INVARIANT.fullmatch(name)
        else "energy"
        if _TOTAL.fullmatch(name) or _ENERGY.fullmatch(name)
        else None
    )


def _total(table: Table, axis: str | None, column: str, y: Array) -> Expectation | None:
    """A total balances its recorded sources and sinks; without any it is conserved, or only dissipated."""
    name = _bare(column)
    if name.lower() in ("total", "tot") and all(
        any(part.fullmatch(_bare(each)) for each in table.data) for part in (_KINETIC, _POTENTIAL)
    ):
        name = "total_energy"
    # Absorption may lower a norm and an instability may multiply it, but only a scheme makes it creep above one.
    if _NORM.fullmatch(name) and abs(y[0] - 1) < 1e-6 and 1 - DEFAULT_RTOL < y.min() <= y.max() < 2:
        return _expect(table, "conserved", {"column": column}, "it is named as a norm and starts at one")
    quantity = _quantity(name) or ("energy" if _KINETIC.fullmatch(name) and _is_only_energy(table) else None)
    if quantity is None:
        return None
    words = " ".join([_comments(table), *table.data])
    terms = {each: (_bare(each), table[each]) for each in numeric_columns(table) if is_budget_term(_bare(each))}
    # Rates can only be integrated over time, not over a count of steps.
    timed = axis is not None and _TIME.fullmatch(_bare(axis)) and runs_forwards(table[axis])
    if axis and timed and quantity != "invariant" and (parts := budget(quantity, table[axis], table[column], terms)):
        if not parts["sources"] and _DRIVEN.search(words):
            return None
        return _expect(table, "balance", {"column": column, **parts}, "columns beside it are named as sources or sinks")
    if quantity == "energy":
        if _KINETIC.fullmatch(name):
            return None
        if _looks_conserved(table, name, y):
            kinetic = next((each for each in numeric_columns(table) if _KINETIC.fullmatch(_bare(each))), None)
            scale: Json = {"scale_column": kinetic} if kinetic else {}
            basis = "its name suggests a total, and nothing suggests a thermostat or dissipation"
            return _expect(table, "conserved", {"column": column, **scale}, basis)
        if _DISSIPATIVE.search(words) and not _DRIVEN.search(words) and y[0] > 0 and not _looks_sampled(y):
            basis = "the file mentions dissipation and no forcing"
            return _expect(table, "balance", {"column": column, "unrecorded_sinks": True}, basis)
        return None
    # One body's momentum or mass may change freely, so a bare name counts only while it changes little.
    named_total = re.search(r"tot|invariant|integral", name, re.IGNORECASE)
    slight = np.ptp(y) < (0.5 if quantity == "mass" else 0.01) * abs(y[0])
    closed = not (_EXCHANGE if quantity == "mass" else _OPEN_SYSTEM).search(words)
    if y[0] != 0 and ((closed and (named_total or slight)) or np.ptp(y) < 1e-9 * abs(y[0])):
        return _expect(table, "conserved", {"column": column}, "its name suggests a total with no source or sink")
    return None


def _is_round_off(table: Table, name: str, y: Array) -> bool:
    """A net momentum of zero. The energy sets the scale, since in SI units a real momentum may be tiny too."""
    if not (_INVARIANT.fullmatch(name) or re.fullmatch(r"[pl]_?([xyz]|tot(al)?)", name, re.IGNORECASE)):
        return False
    energies = [table[each][0] for each in numeric_columns(table) if _quantity(_bare(each)) == "energy"]
    return bool(np.abs(y).max() < 1e-11 * min([1.0, *np.abs(energies)])) and bool(energies)


def _is_only_energy(table: Table) -> bool:
    return sum(bool(re.search(r"energy|pot|^(e|ke|pe|h)$|^e_|etot", _bare(each), re.I)) for each in table.data) == 1


def _cycles(table: Table, axis: str, column: str) -> bool:
    y = table[column]
    if not np.abs(y).max() < OVERFLOW or _DELIBERATE.search(_comments(table)) or not looks_periodic(table[axis], y):
        return False
    # A drive may well make a swing grow.
    cycles = find_cycles(table[axis], y)
    return not (cycles and cycles.grows and _DRIVEN.search(" ".join([_comments(table), *table.data])))


def _looks_conserved(table: Table, name: str, y: Array) -> bool:
    total = _TOTAL.fullmatch(name)
    if not (total or _ENERGY.fullmatch(name)) or _OPEN_SYSTEM.search(" ".join([_comments(table), *table.data])):
        return False
    steps, size = np.diff(y), float(np.abs(y).max())
    # A steady loss of much of it is a damped system; a start from nothing is a driven one.
    if (np.mean(steps <= 0) > 0.95 and y[0] - y[-1] > 0.05 * abs(y[0])) or y[0] == 0:
        return False
    if not _looks_sampled(y):
        return bool(total) or name != "H" or float(np.ptp(y)) < 0.1 * size
    # Under a thermostat the total is as noisy as its parts; without one their noise cancels.
    kinetic = next((each for each in numeric_columns(table) if _KINETIC.fullmatch(_bare(each))), None)
    if kinetic is not None:
        return bool(steps.std() < 0.2 * np.nanstd(np.diff(numbers(table, kinetic))))
    return bool(y[len(y) // 2 :].std() < 1e-4 * abs(y[-1]))


def _looks_sampled(y: Array) -> bool:
    """Noise is what a signal's own past cannot predict; ramps, decays and oscillations are predictable."""
    if len(y) < 2 * statistics.MIN_ROWS:
        return False
    late = y[len(y) // 2 :]
    late = late[:: -(-len(late) // 2000)]
    if statistics.is_constant(late) or not np.abs(late).max() < OVERFLOW:
        return False
    steps = np.diff(late)
    # Counters, switches and the last digits of a converged value hardly ever turn.
    moving = np.sign(steps[steps != 0])
    if np.sum(moving[1:] != moving[:-1]) < max(3, 0.02 * len(steps)):
        return False
    late = (late - late.mean()) / late.std()
    past = np.lib.stride_tricks.sliding_window_view(late, min(8, len(late) // 5) + 1)
    predictors = np.column_stack([past[:, :-1], np.ones(len(past))])
    surprise = past[:, -1] - predictors @ np.linalg.lstsq(predictors, past[:, -1], rcond=None)[0]
    if np.median(np.abs(surprise)) < 0.02:
        return False
    # Noise riding on a far larger straight line is a deliberate ramp, or a running total.
    whole = y[:: -(-len(y) // 2000)]
    line = statistics.trend(np.arange(float(len(whole))), whole)
    return abs(line.change) < 30 * line.scatter


def _is_residual(name: str) -> bool:
    return bool(re.search(r"res|err|loss|norm", name, re.IGNORECASE))


def _step_column(table: Table, columns: list[str]) -> str | None:
    if table.dataset.rows > 30:
        return None
    has_errors = any(ERROR_NAME.search(column) for column in columns)
    # A bare N or h may as well be a particle count or a field, so it needs errors, or words that say so.
    told = has_errors or re.search(r"converg|refine|order|grid|mesh", table.dataset.name + _comments(table), re.I)
    if not told and any(_TIME.fullmatch(_bare(each)) and runs_forwards(table[each]) for each in columns[:1]):
        return None
    for pattern in (_STEP_SIZE, COUNT_NAME):
        for column in columns:
            name, sizes = _bare(column), np.sort(table[column])
            ratios = sizes[1:] / sizes[:-1] if sizes[0] > 0 else np.zeros(1)
            # Output times are evenly spaced; levels of refinement are not.
            refined = (ratios > 1.1).all() and (len(sizes) < 4 or np.ptp(np.diff(sizes)) > 1e-6 * sizes[-1] or told)
            if pattern.fullmatch(name) and refined and (told or len(name) > 1):
                return column
    return None


def _refinement(table: Table, columns: list[str], step: str) -> Guess:
    claims = {"".join(match).lower() for match in _CLAIM.findall(_comments(table))}
    orders = {float(_ORDINALS.index(each) + 1) if each in _ORDINALS else float(each) for each in claims}
    # Two orders, such as one in space and one in time, do not say which this study tests.
    claimed = orders.pop() if len(orders) == 1 else None
    parameters: Json = {"step_column": step, "expected": claimed} if claimed else {"step_column": step}
    basis = f"the file's header claims order {claimed:g}" if claimed else f"{step} looks like a level of refinement"
    others = (_STEP_SIZE, COUNT_NAME, _COUNTER, _BOOKKEEPING, _DERIVED)
    results = [
        column
        for column in columns
        if not any(pattern.fullmatch(_bare(column)) for pattern in others)
        and np.nanmax(np.abs(table[column]), initial=0)
    ]
    expectations = tuple(
        _expect(table, "order", {"column": column, **parameters}, basis, "read" if claimed else "guessed")
        for column in results
        if not statistics.is_constant(table[column])
    )
    return Guess("refinement", step, expectations)


def _expect(table: Table, kind: str, parameters: Json, basis: str, origin: Origin = "guessed") -> Expectation:
    return Expectation(kind=kind, dataset=table.dataset.name, parameters=parameters, origin=origin, basis=basis)


def _bare(column: str) -> str:
    """A name without its unit, and with underscores between its words."""
    return _UNIT_SUFFIX.sub("", re.sub(r"[\s.-]+", "_", re.sub(r"[(\[].*", "", column).strip()))


def _comments(table: Table) -> str:
    comments = table.dataset.metadata.get("comments") or ""
    return " ".join(map(str, comments)) if isinstance(comments, list) else str(comments)


NAMES_AND_SHAPE = Guesser("names_and_shape", guess)
