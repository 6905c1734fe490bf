"""Keeps decks, scripts and notes from being analysed as results, however many numbers they hold."""

import re

from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Reading

_NAME = re.compile(
    r".*\.(py|ipynb|jl|r|m|c|cc|cpp|cu|h|hpp|f|f77|f90|f95|f03|f08|rs|sh|bash|slurm|sbatch|pbs|gp|gnu|stan"
    r"|in|inp|nml|cir|mdp|top|itp|gro|pdb|ndx|eam|alloy|tersoff|sw|toml|ini|cfg|md|rst|tex)"
    r"|in\.(?!(csv|tsv)$).*|makefile|cmakelists\.txt|requirements\.txt|(readme|licen[cs]e)(\..*)?"
)


def _recognises(file: RunFile) -> bool:
    return bool(_NAME.fullmatch(file.plain_name.name)) or file.head().startswith(b"#!/")


def _retain(file: RunFile, folder: Folder) -> Reading:
    """It yields nothing, but is hashed and kept with the run like any file that was read."""
    return Reading()


READER = Reader("inputs", _recognises, _retain, priority=-10)
