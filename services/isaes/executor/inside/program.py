"""Becomes a workflow's program. Its inputs are the worker's own copies, which a solver may need to write over."""

import json
import os
import sys
from pathlib import Path

if __name__ == "__main__":
    command = json.loads(Path(__file__).with_name("command.json").read_bytes())
    for path in Path().rglob("*"):
        path.chmod(0o755)
    # Started alone, an Open MPI program would otherwise look for a daemon and a network.
    os.environ["OMPI_MCA_ess_singleton_isolated"] = "1"  # noqa: SIM112 - Open MPI's own spelling
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]} could not be started: {error.strerror}", file=sys.stderr)
        sys.exit(127)
