"""Packs a report, its rendered files and its evidence."""

from collections.abc import Callable, Mapping
from pathlib import Path

from isaes.document.bundle.archive import OnDisk, archive, listed
from isaes.document.bundle.contents import CRATE, ORIGIN, Contents, Origin, renderer
from isaes.document.bundle.crate import crate

MAX_CARRIED_BYTES = 128 << 20
"""For inputs, programs and sources together, before compression: half of the default `max_artifact_bytes`."""
ENTRY_BYTES = 2048
"""More than a member adds to the ZIP's directory, the manifest and the crate."""


def pack(
    contents: Contents, rendered: Mapping[str, bytes], locate: Callable[[str], Path], date: str, room: int | None = None
) -> bytes:
    """`locate` finds a file by its hash. The largest are left out until the bundle and `rendered` fit in `room`."""
    held = {**rendered, **contents.records(), **contents.figures()}
    held[ORIGIN] = Origin(date=date, renderer=renderer()).canonical()
    files: dict[str, bytes | OnDisk] = dict(held)
    bulky: dict[str, OnDisk] = {}
    for name, kept in contents.kept().items():
        path = locate(kept.sha256)
        if kept.size is None:
            files[name] = OnDisk(path, kept.sha256, path.stat().st_size)
        else:
            bulky[name] = OnDisk(path, kept.sha256, kept.size)

    allowance = MAX_CARRIED_BYTES
    if room is not None:
        fixed = sum(
            len(each) if isinstance(each, bytes) else each.size for each in (*files.values(), *rendered.values())
        )
        # Deflate makes what it cannot shrink slightly larger.
        allowance = min(allowance, int(0.99 * (room - fixed - ENTRY_BYTES * (len(files) + len(bulky)))))
    for name in sorted(bulky, key=lambda name: (bulky[name].size, name)):
        if bulky[name].size <= allowance:
            allowance -= bulky[name].size
            files[name] = bulky.pop(name)
    omitted = listed(bulky)
    return archive(files | {CRATE: crate(contents.report, date, listed(files), omitted)}, omitted)
