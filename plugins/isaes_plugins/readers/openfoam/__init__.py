"""OpenFOAM cases, from openfoam.com and openfoam.org alike."""

import re

from isaes.sdk.errors import Unreadable
from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Reading
from isaes_plugins.readers.openfoam import case, log, postprocessing

_CASE_FILE = re.compile(rb"^\s*FoamFile\s*\{", re.MULTILINE)


def _is_case_file(file: RunFile) -> bool:
    head = file.head()
    return b"FoamFile" in head and bool(_CASE_FILE.search(head.removeprefix(b"\xef\xbb\xbf")))


def _refuse(file: RunFile, folder: Folder) -> Reading:
    raise Unreadable("an OpenFOAM input, mesh or bulk field, not a result")


READERS = (
    Reader("openfoam_log", case.is_log, log.read, priority=10),
    Reader("openfoam_postprocessing", postprocessing.recognises, postprocessing.read, priority=10),
    Reader("openfoam_inputs", _is_case_file, _refuse, priority=5),
)
