"""Scratch environments for the tools that ISAES is measured against."""

import subprocess
import sys
from pathlib import Path

from benchmarks.measure import ROOT


def python(*packages: str) -> Path:
    """The Python of an environment under build/peers that holds these packages. It is made once."""
    home = ROOT / "build" / "peers" / "+".join(sorted(packages))
    interpreter, ready = home / "bin" / "python", home / "ready"
    if not ready.exists():
        uv = Path(sys.executable).with_name("uv")
        subprocess.run([uv, "venv", "--quiet", "--clear", "--python", sys.executable, home], check=True)
        # Compiled now, so that a peer's first timed run does not pay for it.
        install = ["pip", "install", "--quiet", "--compile-bytecode", "--python", str(interpreter), *packages]
        subprocess.run([uv, *install], check=True)
        ready.touch()
    return interpreter
