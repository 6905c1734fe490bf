"""Files of this machine that go with a run: a workflow's inputs, and materials."""

from pathlib import Path
from typing import NamedTuple

from isaes.science.config import Config
from isaes.sdk.errors import BadInput
from isaes.sdk.reader import MAX_FILE_BYTES, Folder, RunFile
from isaes.sdk.run import MATERIAL_ROLES


class LocalMaterial(NamedTuple):
    file: RunFile
    role: str


def inputs_of(path: Path, folder: Folder, config: Config) -> list[RunFile]:
    """Also what a report passes over, since a solver may start from a checkpoint or a decomposed mesh."""
    if not path.is_dir():
        raise BadInput(f"{path} is a single file; a workflow is a folder with its program and isaes.toml.")
    passed_over = [path / each.file for each in folder.skipped if not config.is_output(each.file)]
    passed_over += [inner for each in passed_over if not each.is_symlink() for inner in each.rglob("*")]
    others = {each.relative_to(path).as_posix(): each for each in passed_over if each.is_file()}
    return [
        *(file for name, file in folder.files.items() if not config.is_output(name)),
        *(local_file(name, each) for name, each in others.items() if not config.is_output(name)),
    ]


def local_material(argument: str) -> LocalMaterial:
    role, _, name = argument.partition("=")
    if not name or Path(argument).exists():
        role, name = MATERIAL_ROLES[0], argument
    if role not in MATERIAL_ROLES:
        raise BadInput(f"{argument} is no file, and {role!r} is none of the roles {', '.join(MATERIAL_ROLES)}.")
    return LocalMaterial(local_file(Path(name).name, Path(name)), role)


def local_file(name: str, path: Path) -> RunFile:
    if not path.is_file():
        raise BadInput(f"{path} {'is not a file' if path.exists() else 'does not exist'}.")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise BadInput(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**30} GiB.")
    return RunFile(name.encode(errors="backslashreplace").decode(), path, size)
