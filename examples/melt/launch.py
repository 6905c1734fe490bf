"""Hands each value in parameters.json to LAMMPS as a variable."""

import json
import os
from pathlib import Path

values = json.loads(Path("parameters.json").read_text())
variables = [word for name, value in values.items() for word in ("-var", name, str(value))]
os.execvp("lmp", ["lmp", "-in", "in.melt", *variables])
