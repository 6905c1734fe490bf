"""The units of GROMACS's energy terms, and what an expert expects of them."""

import re
from collections.abc import Collection

import numpy as np

from isaes.sdk.dataset import Table
from isaes.sdk.expectation import Expectation, Origin
from isaes.sdk.record import Json
from isaes_plugins.readers.gromacs.settings import Settings

_UNITS = {
    r"Time": "ps",
    r"Temperature|T-.*": "K",
    r"Pressure|Pres[-.].*": "bar",
    r"Density": "kg/m^3",
    r"Volume": "nm^3",
    r"Box-[XYZ]+": "nm",
    r"Potential|.* En\.|Total Energy|Enthalpy|pV|Vir-..|(LJ|Coul|Disper).*|.*(Bond|Angle|Dih\.|Rest\.|Bell\.)|U-B": (
        "kJ/mol"
    ),
}
_SAMPLED = re.compile(
    r"Potential|Kinetic En\.|Total Energy|Enthalpy|Temperature|Pressure|Density|Volume|Box-[XYZ]|dH/d.*|dV\w*/dl"
    r"|#Surf\*SurfTen"
)
_BOLTZMANN = 0.0083144626
_ALLOWED_DRIFT = 0.005
"""In kJ/mol/ps per atom: what GROMACS sizes its pair lists for by default, and leaves the thermostat to remove."""
_FEWEST_ROWS = 10


def unit_of(term: str) -> str | None:
    return next((unit for names, unit in _UNITS.items() if re.fullmatch(names, term)), None)


def expect_of(table: Table, settings: Settings | None, production: bool, covered: Collection[str]) -> list[Expectation]:
    """`covered` names the columns that a fuller record of the same run has too."""
    columns = [name for name in table.data if name not in covered]
    if settings is None:
        basis = "no log or mdp file says how the run was made"
        return [
            _expect("stationary", table, {"column": name}, basis, "guessed")
            for name in filter(_SAMPLED.fullmatch, columns)
        ]
    if not settings.is_dynamics:
        return []
    basis = f"{settings.describe()} ({settings.file})"
    expected = []
    conserved = "Total Energy" if settings.ensemble == "NVE" else "Conserved En."
    # While a thermostat settles a raw start, the integration errors are larger, and it removes them.
    judged = production or (not settings.thermostat and table.dataset.rows >= _FEWEST_ROWS)
    if conserved in columns and not settings.is_driven and judged:
        expected += [_expect("conserved", table, each, basis) for each in _conservation(table, conserved, settings)]
    if production and settings.is_steady:
        targets = {"Temperature": settings.temperature, "Pressure": settings.pressure}
        for name in filter(_SAMPLED.fullmatch, columns):
            target: Json = {} if targets.get(name) is None else {"target": targets[name]}
            if name != conserved:
                expected.append(_expect("stationary", table, {"column": name, **target}, basis))
        if not covered and (averaged := [each.parameters["column"] for each in expected if each.kind == "stationary"]):
            expected.append(_expect("run_length", table, {"columns": averaged}, basis))
        if "Temperature" in columns and settings.temperature and settings.freedoms and settings.integrator != "bd":
            parameters: Json = {"column": "Temperature", "degrees_of_freedom": settings.freedoms}
            expected.append(_expect("fluctuation", table, parameters, basis))
    return expected


def expect_minimum(table: Table, criterion: str) -> Expectation:
    parameters: Json = {"column": "Potential", "criterion": criterion}
    return _expect("minimised", table, parameters, "a minimisation with no dynamics beside it")


def _conservation(table: Table, column: str, settings: Settings) -> list[Json]:
    """Nothing without a kinetic energy to judge by, since the zero of the total is arbitrary."""
    parameters: Json = {"column": column, "scale_name": "kinetic energy"}
    if "Kinetic En." in table.data:
        parameters["scale_column"] = "Kinetic En."
    else:
        temperature = float(np.median(table["Temperature"])) if "Temperature" in table.data else settings.temperature
        if not (scale := settings.freedoms / 2 * _BOLTZMANN * (temperature or settings.number("gentemp"))) > 0:
            return []
        parameters["scale"] = scale
    if table.dataset.rows > 2:
        parameters["first_row"] = 1  # The first step has no true half step before it, and may apply the constraints.
    if settings.thermostat:
        if settings.atoms is None or table.unit("Time") != "ps":
            return []
        duration = float(np.nanmax(table["Time"]) - np.nanmin(table["Time"]))
        parameters |= {"rtol": 0.02, "atol": _ALLOWED_DRIFT * settings.atoms * duration}
    return [parameters]


def _expect(kind: str, table: Table, parameters: Json, basis: str, origin: Origin = "read") -> Expectation:
    return Expectation(kind=kind, dataset=table.dataset.name, parameters=parameters, origin=origin, basis=basis)
