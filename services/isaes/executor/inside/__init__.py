"""Programs that run inside a sandbox. Their source travels with each job, so they import nothing of ISAES."""

from functools import cache
from importlib.resources import files


@cache
def source(name: str) -> bytes:
    return (files(__name__) / name).read_bytes()
