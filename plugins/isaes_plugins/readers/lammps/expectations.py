"""What an expert expects of each block, given the commands that produced it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from isaes.sdk.dataset import Array, Table
from isaes.sdk.expectation import Expectation
from isaes.sdk.record import Json
from isaes_plugins.readers.lammps.deck import Deck
from isaes_plugins.readers.lammps.log import Block, Log
from isaes_plugins.readers.lammps.units import BOLTZMANN

_SAMPLED = re.compile(
    r"temp|press|p[xyz][xyz]|toteng|poteng|kineng|e_\w+|enthalpy|vol(ume)?|density|l[xyz]|cell\w+"
    r"|etotal|pe|ke|e(pair|mol|vdwl|coul|long|bond|angle|dihed|imp|tail)"
)
_SAMPLED_COMPUTE = re.compile(r"temp(/.*)?|pressure|pe|ke|gyration|pair|bond|angle|dihedral|group/group|erotate/.*")
_ONLY_WATCHES = re.compile(r"ave/.*|print|vector|halt|store/.*|property/atom|balance|enforce2d|qeq/.*|reaxf?f?/.*")
_POINT_PARTICLES = re.compile(r"nve|nvt|npt|nph|langevin|temp/(berendsen|rescale|csvr|csld)|press/berendsen|momentum")
_CONVERGED = re.compile(r"Stopping criterion = (energy tolerance|force tolerance|forces are zero)")
_SUMS = ("PotEng+KinEng", "PotEng+KinEng(Temp)")
_NEUTRAL = {"sqrt", "exp", "ln", "log", "abs", "PI", "atoms"}
_FEWEST_ROWS_TO_JUDGE = 10
_MUCH_LONGER = 5
_STATE_POINTS_IN_A_SWEEP = 3


def production_blocks(blocks: list[Block]) -> set[Block]:
    """The blocks that a run was made for; the others prepare for them."""
    systems: dict[int, list[Block]] = defaultdict(list)
    for block in blocks:
        if not block.minimises and block.requested != 0:
            systems[block.system].append(block)
    production: set[Block] = set()
    for dynamics in systems.values():
        last, longest_after = dynamics[-1], 0.0
        for block in reversed(dynamics):
            # A short block at the end, to write a trajectory say, does not make a preparation of the main one.
            margin = 1 if block.conditions == last.conditions else _MUCH_LONGER
            if block is last or (block.conditions.steady and _length(block) > margin * longest_after):
                production.add(block)
            longest_after = max(longest_after, _length(block))
        alike = (last.conditions.ensemble, _length(last))
        state_points = {
            block.conditions: block
            for block in dynamics
            if block.conditions.steady and (block.conditions.ensemble, _length(block)) == alike
        }
        if len(state_points) >= _STATE_POINTS_IN_A_SWEEP:
            production.update(state_points.values())
    return production


def _length(block: Block) -> float:
    return block.requested or block.done


def expect_of_block(table: Table, block: Block, production: bool, restarts: Sequence[int]) -> list[Expectation]:
    conditions, file = block.conditions, block.deck.script or table.dataset.file
    if conditions.cause is None or not (production or block.rows >= _FEWEST_ROWS_TO_JUDGE):
        return []
    command = f"{'pair_style' if conditions.cause is block.deck.pair_style else 'fix'} {conditions.cause.style}"
    where = f"({file} line {conditions.cause.line})"
    expected: list[Expectation] = []
    total = next((name for name in ("TotEng", *_SUMS) if name in table.data), None)
    if conditions.conserves_energy and total:
        basis = f"{command} with no thermostat {where}"
        expected.append(_expect("conserved", table, {"column": total, **_kinetic_scale(table, block.deck)}, basis))
    # While a thermostat settles a raw start, the integration errors are larger, and it removes them.
    elif production and conditions.conserves_extended_energy and "Econserve" in table.data:
        basis = f"{command} counts the energy that it exchanges {where}"
        parameters = {
            "column": "Econserve",
            "thermostatted": conditions.temperature is not None,
            **_kinetic_scale(table, block.deck),
        }
        # A new job may start the bath's tally again from zero.
        jobs = pairwise([0, *restarts, block.rows])
        windows: list[Json] = [
            {"first_row": start, "stop_row": stop} for start, stop in jobs if restarts and stop > start + 1
        ]
        expected += [_expect("conserved", table, parameters | window, basis) for window in windows or [{}]]
    if conditions.keeps_atoms and "Atoms" in table.data:
        expected.append(_expect("conserved", table, {"column": "Atoms", "atol": 0.5}, "no fix adds or removes atoms"))
    if production and conditions.steady:
        basis = f"{command} with no ramp {where}"
        if damping := conditions.damping:
            basis += f", though fix {damping.style} (line {damping.line}) also removes heat"
        averages = _stationary(table, block, basis)
        expected += averages
        # Where a fix gathers the averages, the thermo rows are only there to be watched.
        if averages and not any(fix.style.startswith("ave/") for fix in block.deck.fixes.values()):
            expected.append(
                _expect("run_length", table, {"columns": [each.parameters["column"] for each in averages]}, basis)
            )
        freedoms = _freedoms(block.deck)
        if freedoms and conditions.temperature and conditions.thermostat_covers_all and "Temp" in table.data:
            size: Json = {"column": "Temp", "degrees_of_freedom": freedoms}
            expected.append(_expect("fluctuation", table, size, f"{command} holds the temperature {where}"))
    elif production and (ramp := _ramp(table, block)):
        expected.append(_expect("ramp", table, ramp, f"{command} sets the temperature {where}"))
    return expected


def _ramp(table: Table, block: Block) -> Json | None:
    """The set point moves over the steps asked for, or between the `start` and `stop` of a ramp over several runs."""
    ends, words = block.conditions.temperature, block.command
    if not (ends and block.conditions.thermostat_covers_all and block.step_range and block.requested):
        return None
    if "Temp" not in table.data or "every" in words:
        return None
    given = {word: block.deck.number(value) for word, value in pairwise(words) if word in ("start", "stop")}
    begins, last = given.get("start", block.step_range[0]), given.get("stop", block.step_range[0] + block.requested)
    return {"column": "Temp", "start": ends[0], "stop": ends[1], "begins": begins, "ends": last}


def expect_of_minimum(table: Table, block: Block, log: Log) -> list[Expectation]:
    """Only where no dynamics follow is the minimum the result."""
    if not block.minimises or any(not each.minimises and each.requested != 0 for each in log.blocks[block.number :]):
        return []
    met = [each.text.strip() for each in log.remarks if each.block is block and _CONVERGED.match(each.text)]
    energy = next((name for name in ("PotEng", "TotEng", "E_pair") if name in table.data), None)
    if not (met and energy):
        return []
    # One term of the energy may rise as the sum falls, and so may the sum under an outside force or pressure.
    may_rise = energy == "E_pair" or bool(block.deck.fixes)
    parameters: Json = {"column": energy, "criterion": met[0], "may_rise": may_rise}
    return [_expect("minimised", table, parameters, "a minimisation with no dynamics after it")]


def summed_energy(data: dict[str, Array], block: Block) -> dict[str, Array]:
    """The total energy of a constant-energy block that prints only its parts."""
    deck = block.deck
    if not block.conditions.conserves_energy or "TotEng" in data or "PotEng" not in data:
        return {}
    if "KinEng" in data:
        return {_SUMS[0]: data["PotEng"] + data["KinEng"]}
    if "Temp" in data and deck.units and deck.atoms and (freedoms := _freedoms(deck)):
        per_degree = freedoms / 2 * BOLTZMANN[deck.units] / (deck.atoms if deck.per_atom else 1)
        return {_SUMS[1]: data["PotEng"] + per_degree * data["Temp"]}
    return {}


def _freedoms(deck: Deck) -> int | None:
    """Known only for free point particles that are all moved: the log does not count what constraints remove."""
    moving = [fix for fix in deck.fixes.values() if not _ONLY_WATCHES.fullmatch(fix.style)]
    plain = all(fix.group == "all" and _POINT_PARTICLES.fullmatch(fix.style) for fix in moving)
    return deck.dimension * (deck.atoms - 1) if plain and deck.atoms and not deck.own_temperature else None


def expect_of_averages(table: Table, blocks: list[Block], log: str) -> list[Expectation]:
    """Nothing is expected of running averages, whose rows are no samples, nor across a change of conditions."""
    last = blocks[-1]
    fix = last.deck.fix_writing(table.dataset.file)
    if fix is None or fix.after("ave") not in ((), ("one",)):
        return []
    if not last.conditions.steady or any(block.conditions != last.conditions for block in blocks):
        return []
    return _stationary(table, last, f"fix ave/time under steady conditions ({log} line {fix.line})")


def _stationary(table: Table, block: Block, basis: str) -> list[Expectation]:
    conditions = block.conditions
    targets = {"temp": conditions.temperature if conditions.thermostat_covers_all else None}
    targets["press"] = conditions.pressure
    expected = []
    for column in table.data:
        keyword = block.deck.keyword_of(column)
        if _is_sampled(column, block.deck) and not (conditions.conserves_energy and keyword in ("toteng", "etotal")):
            target: Json = {"target": ends[0]} if (ends := targets.get(keyword)) else {}
            expected.append(_expect("stationary", table, {"column": column, **target}, basis))
    return expected


def _is_sampled(name: str, deck: Deck, depth: int = 0) -> bool:
    """Whether it fluctuates about a mean at equilibrium, as a displacement, a tally or a clock does not."""
    label = name[2:].partition("[")[0]
    if name.startswith("c_"):
        style = deck.computes.get(label, "")
        return label in ("thermo_temp", "thermo_press", "thermo_pe") or bool(_SAMPLED_COMPUTE.fullmatch(style))
    if name.startswith("v_"):
        terms = set(re.findall(r"(?<![\w.])[A-Za-z]\w*", deck.variables.get(label, ""))) - _NEUTRAL
        terms = {term for term in terms if deck.number(term) is None}
        return depth < 5 and bool(terms) and all(_is_sampled(term, deck, depth + 1) for term in terms)
    return _SAMPLED.fullmatch(name.lower()) is not None


def _kinetic_scale(table: Table, deck: Deck) -> Json:
    if "KinEng" in table.data:
        return {"scale_column": "KinEng", "scale_name": "kinetic energy"}
    if "Temp" in table.data and deck.units and deck.atoms:
        temperatures = table["Temp"][np.isfinite(table["Temp"])]
        freedoms = deck.dimension * (deck.atoms - 1) / (deck.atoms if deck.per_atom else 1)
        # The median, because a run that blows up must not inflate its own yardstick.
        if len(temperatures) and (energy := freedoms / 2 * BOLTZMANN[deck.units] * float(np.median(temperatures))) > 0:
            return {"scale": energy, "scale_name": "kinetic energy"}
    return {}


def _expect(kind: str, table: Table, parameters: Json, basis: str) -> Expectation:
    return Expectation(kind=kind, dataset=table.dataset.name, parameters=parameters, origin="read", basis=basis)
