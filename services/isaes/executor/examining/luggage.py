"""The code that travels with a task: ISAES's own, and every installed plugin's. Their libraries are in the image."""

import marshal
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.metadata import entry_points
from importlib.util import MAGIC_NUMBER, find_spec
from pathlib import Path, PurePosixPath

MAIN = b"from isaes.executor.examining.worker import main; main()"
OWN = ("isaes.sdk", "isaes.science", "isaes.executor")
UNCHECKED_BYTECODE = MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)
"""The header of PEP 552 that spares a comparison with the source, whose time of change does not travel."""


def luggage() -> dict[str, bytes]:
    plugins = list(entry_points(group="isaes"))
    listing = "".join(f"{each.name} = {each.value}\n" for each in plugins)
    files = {
        "main.py": MAIN,
        "isaes/__init__.py": b"",
        "luggage-0.dist-info/METADATA": b"Name: luggage\nVersion: 0\n",
        "luggage-0.dist-info/entry_points.txt": f"[isaes]\n{listing}".encode(),
    }
    for package in (*OWN, *{each.module.partition(".")[0] for each in plugins}):
        files |= _package(package)
    return files


@cache
def _package(package: str) -> dict[str, bytes]:
    files = {}
    for name, path in _files(package):
        files[str(name)] = path.read_bytes()
        if name.suffix == ".py":
            # Compiling is most of a small task's time. An image with another Python passes this file over.
            code = marshal.dumps(SourceFileLoader(package, str(path)).get_code(package))
            cached = name.parent / "__pycache__" / f"{name.stem}.{sys.implementation.cache_tag}.pyc"
            files[str(cached)] = UNCHECKED_BYTECODE + code
    return files


def _files(package: str) -> Iterator[tuple[PurePosixPath, Path]]:
    spec = find_spec(package)
    assert spec
    if spec.submodule_search_locations is None:
        assert spec.origin
        yield PurePosixPath(Path(spec.origin).name), Path(spec.origin)
    for folder in map(Path, spec.submodule_search_locations or ()):
        for path in folder.rglob("*"):
            parts = path.relative_to(folder).parts
            if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts):
                yield PurePosixPath(*package.split("."), *parts), path
