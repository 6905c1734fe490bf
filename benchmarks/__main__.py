"""Runs the benchmarks that are named, or all of them. Each is a module here with a `main`."""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name != "__main__"]
for name in sys.argv[1:] or modules:
    module = import_module(f"benchmarks.{name}")
    if hasattr(module, "main"):
        print(f"\n## {name}: {module.__doc__}\n", flush=True)
        module.main()
