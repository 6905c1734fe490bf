"""An Oort-cloud comet under the Sun and the tide of the Galactic disc, by fixed-step fourth-order Runge-Kutta.

The tide does not change with time, so the comet's energy is conserved and its semi-major axis only wobbles.
Reads parameters.json, if there is one, and writes orbit.csv to the working folder. Units are au and Myr.
"""

import json
import math
from pathlib import Path

SUN = 3.9477e13  # GM, au^3/Myr^2
TIDE = 5.65e-3  # 4 pi G rho for 0.1 solar masses per cubic parsec, 1/Myr^2
JOULES_PER_KG = 2.2472e-5  # in one au^2/Myr^2

SEMI_MAJOR_AXIS = 25_000.0
ECCENTRICITY = 0.05
INCLINATION = math.radians(55)
DURATION = 2000.0
ROWS = 2000

State = list[float]
"""Position, then velocity."""


def main() -> None:
    given = Path("parameters.json")
    dt = float(json.loads(given.read_text()).get("dt", 0.02)) if given.exists() else 0.02
    interval = DURATION / ROWS
    # A whole number of steps between rows, so that runs with different steps share their output times.
    steps = math.ceil(interval / dt - 1e-9)
    state = at_perihelion()
    with Path("orbit.csv").open("w") as out:
        print("time [Myr],energy [J/kg],semi_major_axis [au],eccentricity", file=out)
        for row in range(ROWS + 1):
            print(",".join(f"{value:.10g}" for value in (row * interval, *observe(state))), file=out)
            for _ in range(steps):
                state = runge_kutta(state, interval / steps)


def at_perihelion() -> State:
    distance = SEMI_MAJOR_AXIS * (1 - ECCENTRICITY)
    speed = math.sqrt(SUN * (1 + ECCENTRICITY) / distance)
    return [distance, 0, 0, 0, speed * math.cos(INCLINATION), speed * math.sin(INCLINATION)]


def runge_kutta(state: State, dt: float) -> State:
    k1 = rates(state)
    k2 = rates(advance(state, k1, dt / 2))
    k3 = rates(advance(state, k2, dt / 2))
    k4 = rates(advance(state, k3, dt))
    return advance(state, [a + 2 * b + 2 * c + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)], dt / 6)


def advance(state: State, rate: State, dt: float) -> State:
    return [value + dt * change for value, change in zip(state, rate, strict=True)]


def rates(state: State) -> State:
    x, y, z, vx, vy, vz = state
    pull = -SUN / math.hypot(x, y, z) ** 3
    return [vx, vy, vz, pull * x, pull * y, (pull - TIDE) * z]


def observe(state: State) -> tuple[float, float, float]:
    """Energy, and the semi-major axis and eccentricity of the orbit that the comet would follow without the tide."""
    x, y, z, vx, vy, vz = state
    kepler = math.hypot(vx, vy, vz) ** 2 / 2 - SUN / math.hypot(x, y, z)
    axis = -SUN / (2 * kepler)
    momentum = math.hypot(y * vz - z * vy, z * vx - x * vz, x * vy - y * vx)
    eccentricity = math.sqrt(max(1 - momentum**2 / (SUN * axis), 0))
    return (kepler + TIDE * z**2 / 2) * JOULES_PER_KG, axis, eccentricity


if __name__ == "__main__":
    main()
