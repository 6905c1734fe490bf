"""Circuits from the real ngspice, and small schemes of our own, from folder to verdict."""

import shutil
import subprocess

import numpy as np
import pytest

from isaes.science.config import load_config
from isaes.science.examination import examine
from isaes.science.inventory import list_run
from isaes.science.reading import read_run

TANK = ".param cv=100n\nC1 a 0 {cv} IC=2\nL1 a 0 1m\nR1 a 0 10k\n"
RC = "V1 in 0 SIN(0.5 1 1k 0.1m) AC 1\nR1 in out 1k\nC1 out 0 100n\n"
SERIES = "V1 in 0 PULSE(0 1 1m 1u 1u 1 2) AC 1\nL1 in a 10m\nC1 out 0 1u\n"


def control(*lines):
    return "\n".join([".control", *lines, "quit", ".endc"])


CIRCUITS = {
    "tank": (
        "healthy",
        TANK + control("set wr_vecnames", "set wr_singlescale", "tran .2u 1m uic", "wrdata o v(a) i(L1)"),
    ),
    "gear damps": ("defective", TANK + ".options method=gear\n" + control("tran 5u 2m uic", "wrdata o v(a) i(L1)")),
    "coarse step": ("defective", TANK + ".options trtol=100\n.tran 10u 2m uic"),
    "printed": ("healthy", RC + ".tran 10u 5m\n.print tran v(in) v(out) i(V1) v(in,out)"),
    "printed ac": ("healthy", RC + ".ac dec 5 10 100k\n.print ac v(out) vdb(out)"),
    "complex": ("healthy", RC + control("ac dec 5 10 100k", "wrdata o v(out) db(v(out))")),
    "ascii": ("healthy", RC + control("set filetype=ascii", "ac dec 5 10 100k", "write o.raw")),
    "nested subcircuits": (
        "healthy",
        "V1 in 0 PULSE(0 1 1m 1u 1u 1 2)\nX1 in m stage\nX2 m out stage\n.tran 5u 5m\n"
        ".subckt stage i o\nR1 i a 1k\nC1 a 0 220n\nX1 a o buffer\n.ends\n.subckt buffer i o\nE1 o 0 i 0 2\n.ends",
    ),
    "damped in a subcircuit": (
        "defective",
        ".subckt tank a\n" + TANK.replace("{cv}", "100n").partition("\n")[2] + ".ends\nX1 n tank\n"
        ".options method=gear\n.tran 5u 2m uic",
    ),
    "critical": ("healthy", SERIES + "R1 a out 200\n.tran 2u 3m"),
    "missed resonance": ("defective", SERIES + "R1 a out 1\n.ac dec 3 10 100k"),
    "divider": ("healthy", "V1 in 0 0\nR1 in out 1Meg\nR2 out 0 2meg\n.dc V1 0 3 0.5"),
    "rectifier": ("healthy", "V1 a 0 SIN(0 5 50)\nD1 a b d\nR1 b 0 1k\nC1 b 0 47u\n.model d D\n.tran 50u 0.2"),
    "timestep": ("failed", "V1 i 0 PULSE(0 1 1m 1u 1u 1 2)\nR1 i a 1\nB1 a 0 I=v(a)>0.5 ? 10 : 0\n.tran 10u 5m"),
    "source loop": ("failed", "V1 a 0 1\nV2 a 0 2\n.tran 10u 5m"),
    "no model": ("failed", "V1 a 0 1\nD1 a 0 nomodel\n.tran 10u 5m"),
}


@pytest.fixture
def examined(plugins):
    def run(path):
        config = load_config(path, None)
        return examine(read_run(list_run(path), config, plugins.readers), config, None, plugins)

    return run


@pytest.fixture
def simulate(program, tmp_path):
    def run(deck):
        (tmp_path / "c.cir").write_text(f"circuit\n{deck}\n.end\n")
        raw = [] if ".print" in deck or ".control" in deck else ["-r", "o.raw"]
        with (tmp_path / "log").open("w") as log:
            command = [program("ngspice", "ngspice"), "-b", *raw, "c.cir"]
            subprocess.run(command, cwd=tmp_path, stdout=log, stderr=log, timeout=30, check=False)
        return tmp_path

    return run


def said(examination):
    return "\n".join([each.summary for each in examination.findings] + [each.reason for each in examination.skipped])


def values(examination, method):
    return next(each.values for each in examination.analyses if each.method == method)


@pytest.mark.parametrize("name", CIRCUITS)
def test_circuit(examined, simulate, name):
    verdict, deck = CIRCUITS[name]
    examination = examined(simulate(deck))
    assert examination.verdict == verdict, said(examination)


def test_a_cut_raw_file_is_incomplete(examined, simulate):
    raw = simulate(RC + ".tran 10u 5m") / "o.raw"
    raw.write_bytes(raw.read_bytes()[:9001])
    assert examined(raw.parent).verdict == "incomplete"


def oscillator(symplectic, energy):
    x, v, rows = 1.0, 0.0, []
    for step in range(4000):
        rows.append((step * 0.01, x, v, (x * x + v * v) / 2))
        kicked = v - 0.005 * x
        x, v = (x + 0.01 * kicked, kicked - 0.005 * (x + 0.01 * kicked)) if symplectic else (x + 0.01 * v, v - 0.01 * x)
    return ("t,x,v,energy", rows) if energy else ("t,x,v", [row[:3] for row in rows])


def heat(number):
    u, rows = np.r_[np.zeros(10), 1, np.zeros(10)], []
    for step in range(300):
        rows.append((step * 0.1, u[10], u.sum()))
        u = u + number * np.diff(np.r_[u[0], u, u[-1]], 2)
    return "time,centre,mass", rows


def advection(leak):
    u, rows = np.exp(-(np.linspace(-3, 3, 50) ** 2)), []
    for step in range(300):
        rows.append((step * 0.1, u.sum(), u.max()))
        u = u - 0.5 * (u - (1 - leak) * np.roll(u, 1))
    return "time,mass,peak", rows


def predators(symplectic):
    prey, hunters, rows = 2.0, 1.0, []
    for step in range(5000):
        rows.append((step * 0.01, prey, hunters))
        after = prey * np.exp(0.01 * (1 - hunters))
        prey, hunters = after, hunters * np.exp(0.01 * ((after if symplectic else prey) - 1))
    return "t,prey,predators", rows


def dissipating(recorded):
    t = np.linspace(0, 4, 100)
    return "time,energy,dissipation", np.c_[t, np.exp(-t), recorded * np.exp(-t)]


SCHEMES = {
    "leapfrog": ("healthy", oscillator, True, True),
    "leapfrog without energy": ("healthy", oscillator, True, False),
    "euler": ("defective", oscillator, False, True),
    "euler without energy": ("usable_with_caveats", oscillator, False, False),
    "heat": ("healthy", heat, 0.4),
    "heat just unstable": ("usable_with_caveats", heat, 0.505),
    "heat unstable": ("failed", heat, 0.6),
    "advection": ("healthy", advection, 0),
    "leak": ("defective", advection, 1e-3),
    "predators": ("healthy", predators, True),
    "spiral": ("usable_with_caveats", predators, False),
    "budget": ("healthy", dissipating, 1),
    "numerical dissipation": ("defective", dissipating, 0.8),
}


@pytest.mark.parametrize("name", SCHEMES)
def test_scheme(examined, tmp_path, name):
    verdict, scheme, *settings = SCHEMES[name]
    header, rows = scheme(*settings)
    np.savetxt(tmp_path / "out.csv", rows, delimiter=",", header=header, comments="")
    examination = examined(tmp_path)
    assert examination.verdict == verdict, said(examination)


def test_declared_checks_on_uneven_noisy_samples(examined, tmp_path):
    random = np.random.default_rng(1)
    t = np.sort(random.uniform(0, 1, 2000)) ** 2 * 10
    y = 3 + np.exp(-0.3 * t) * np.cos(2 * np.pi * 2 * t) + random.normal(0, 0.01, len(t))
    np.savetxt(tmp_path / "y.csv", np.c_[t, y], delimiter=",", header="t,y", comments="")
    check = '[[checks]]\nkind = "{}"\ndataset = "y.csv"\ncolumn = "y"\nfrequency = 2\n'
    (tmp_path / "isaes.toml").write_text(check.format("oscillation") + check.format("spectrum"))
    examination = examined(tmp_path)
    found = values(examination, "oscillation")
    assert abs(found["decay_rate"] - 0.3) < 4 * found["decay_rate_error"] < 0.01
    assert [each.status for each in examination.findings if each.origin == "declared"] == ["pass", "pass"]


@pytest.fixture
def case(examined, shared, tmp_path):
    return lambda name: examined(shutil.copytree(shared / name / "run", tmp_path / "run"))


def test_ring_down(case):
    examination = case("runs/ngspice_rlc_ringdown")
    assert (examination.verdict, examination.estimates) == ("healthy", ())
    assert [column.name for column in examination.datasets[0].columns] == ["time", "v(cap)", "i(L1)"]
    found = values(examination, "oscillation")
    assert found["frequency"] == pytest.approx(1589.546, abs=0.01)
    assert (found["decay_rate"], found["quality_factor"]) == pytest.approx((499.99, 10), rel=1e-3)


def test_burgers(case):
    examination = case("runs/netcdf_burgers_healthy")
    assert examination.verdict == "healthy", said(examination)
    found = values(examination, "balance")
    assert (-found["change"], found["lost"]) == pytest.approx((0.1960975, 0.1960975), abs=1e-4)
    assert values(examination, "conserved")["max_deviation"] < 1e-14


def test_two_plots(case):
    examination = case("traps/ngspice_raw_two_plots")
    assert (examination.verdict, [each.rows for each in examination.datasets]) == ("healthy", [13, 120])
    assert values(examination, "gain")["gain"] == pytest.approx(2 / 3)
    found = values(examination, "decay")
    assert (found["final_value"], found["time_constant"]) == pytest.approx((2, 2e-4), rel=2e-3)


def test_exponent_without_e(case):
    examination = case("traps/fortran_exponent_without_e")
    assert [each.rows for each in examination.datasets] == [61]
    assert [each.status for each in examination.findings] == ["pass"]


def test_ring_down_against_its_closed_form(examined, shared, tmp_path):
    path = shutil.copytree(shared / "runs/ngspice_rlc_ringdown/run", tmp_path / "run", copy_function=shutil.copyfile)
    path.chmod(0o755)
    (path / "isaes.toml").write_text(
        '[[checks]]\nkind = "reference"\ndataset = "ringdown.txt"\ncolumn = "v(cap)"\n'
        'expression = "exp(-a*x) * (cos(w*x) + a/w*sin(w*x))"\n'
        f"constants = {{ a = 500, w = {(1e8 - 500**2) ** 0.5} }}\n"
    )
    assert values(examined(path), "reference")["max_deviation"] == pytest.approx(6.125e-5, rel=0.01)
