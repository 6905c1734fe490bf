"""How a log ends, and what the solver complained of on the way."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from isaes.sdk.dataset import Array
from isaes.sdk.reading import Message
from isaes_plugins.readers.openfoam.scan import Scanner

_TAIL_BYTES = 2**20
_RANK = re.compile(rb"^\[\d+\] ?", re.MULTILINE)
_FATAL = re.compile(rb"--> FOAM FATAL (?:IO )?ERROR[^\n]*\s*((?:[^\n]*\S[^\n]*\n?){0,3})")
# The banner of every healthy run says "Floating point exception trapping enabled" or "Enabling floating point...".
_SIGNALS = (
    (rb"sigFpe::sigHandler|Floating point exception(?! trapping)", "Floating point exception"),
    (rb"sigSegv::sigHandler|Segmentation fault", "Segmentation fault"),
    (rb"std::bad_alloc|new cannot satisfy memory request", "Out of memory"),
)
_WARNING = re.compile(rb"--> FOAM (?:IO)?Warning ?:[^\n]*\n((?:(?:\[\d+\])? +[^\n]*\n){1,6})")
_SOURCE = re.compile(r"\s*(From |in file |Reading \")")
_MATERIAL = re.compile(
    r"(?i)out of (temperature )?range|not converge|maximum number of iterations|did not find location"
)
_BOUNDED = re.compile(rb"\nbounding ([^\s,]+),")
_MAX_WARNINGS = 20


@dataclass(frozen=True)
class Ending:
    kind: Literal["finished", "cut_short", "crashed"]
    detail: str | None = None
    line: int | None = None


def ending(scanner: Scanner, start: int, stop: int) -> Ending:
    """Of the program whose output lies between those places."""
    start = max(start, stop - _TAIL_BYTES)
    start = max(start, scanner.content.rfind(b"\nTime = ", start, stop))
    tail = scanner.content[start:stop]
    if re.search(rb"\n[Ee]nd\.?[ \t]*(\n|$)", tail):
        return Ending("finished")
    if fatal := _FATAL.search(_RANK.sub(b"", tail)):
        words = " ".join(fatal[1].decode(errors="replace").split()).partition(" From ")[0]
        return Ending("crashed", words[:300] or "FOAM FATAL ERROR", scanner.line(start + tail.find(b"--> FOAM FATAL")))
    for pattern, words in _SIGNALS:
        if match := re.search(pattern, tail):
            return Ending("crashed", words, scanner.line(start + match.start()))
    return Ending("cut_short", 'the log stops without "End"')


def warnings(scanner: Scanner, file: str) -> list[Message]:
    """Most concern syntax or output, and are notes; those that touch the solution are warnings."""
    first = scanner.content.find(b"--> FOAM ")
    kinds: dict[str, tuple[bytes, str, int]] = {}
    for block, count in Counter(_WARNING.findall(scanner.content, first) if first >= 0 else ()).items():
        lines = _RANK.sub(b"", block).decode(errors="replace").splitlines()
        text = " ".join(" ".join(line for line in lines if not _SOURCE.match(line)).split())[:300]
        kind = re.sub(r"[-+.\de]*\d", "#", text)
        example, text, earlier = kinds.get(kind, (block, text, 0))
        kinds[kind] = example, text, earlier + count
    material_first = sorted(kinds.values(), key=lambda each: not _MATERIAL.search(each[1]))
    return [
        Message(
            severity="warning" if _MATERIAL.search(text) else "note",
            text=text,
            file=file,
            line=scanner.line(scanner.content.find(block, first)),
            count=count,
        )
        for block, text, count in material_first[:_MAX_WARNINGS]
        if text
    ]


def bounding(scanner: Scanner, file: str, steps: Array) -> list[Message]:
    """Clipping a field is usual while a run starts, and a fault if it goes on in most of the last steps."""
    first = scanner.content.find(b"\nbounding ")
    if first < 0 or not len(steps):
        return []
    late = steps[-max(len(steps) // 10, 1) :]
    places = scanner.after(b"\nbounding ") - len(b"\nbounding ")
    messages: list[Message] = []
    while len(places) and len(messages) < _MAX_WARNINGS and (match := _BOUNDED.match(scanner.content, places[0])):
        same = scanner.holds(places, match[0])
        own, places = places[same], places[~same]
        persists = np.count_nonzero(np.diff(np.searchsorted(late, own), prepend=0)) > len(late) / 2
        start = int(own[-1]) + 1
        messages.append(
            Message(
                severity="warning" if persists else "note",
                text=scanner.content[start : start + 200].partition(b"\n")[0].decode(errors="replace"),
                file=file,
                line=scanner.line(start),
                count=len(own),
                advice="Use a limited convection scheme for it, and check the mesh and inlet." if persists else None,
            )
        )
    return messages
