"""Walks a log, replaying its commands and marking out the thermo blocks without parsing their rows."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from isaes.sdk.rows import count_lines, to_number
from isaes_plugins.readers.lammps.conditions import Conditions, conditions_of
from isaes_plugins.readers.lammps.deck import Deck

_MULTI_RECORD = re.compile(r"-{4,} Step ")
_LOOP = re.compile(r"Loop time of \S+ on \d+ procs for (\d+) steps with (\d+) atoms")
_SUBSTITUTION = re.compile(r"""^(?:[^"'$]|"[^"]*"|'[^']*')*\$""")


@dataclass(eq=False)
class Block:
    """The thermo output of one `run` or `minimize`."""

    number: int
    system: int
    """Counts the fresh starts before it: `clear`, or another job appended to the same log."""
    deck: Deck
    command: list[str]
    header: list[str] | None
    """None for `thermo_style multi`, whose records name their own fields."""
    first_line: int
    start: int
    stop: int
    loop_steps: int | None = None
    """From the closing line, which only a block that ended in order has."""
    minimises: bool = False
    resumed: bool = False
    """A later job took it up."""
    final_atoms: int | None = None
    rows: int = 0
    step_range: tuple[float, float] | None = None

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions() if self.minimises else conditions_of(self.deck)

    @property
    def done(self) -> float:
        if self.loop_steps is not None:
            return self.loop_steps
        return self.step_range[1] - self.step_range[0] if self.step_range else 0

    @property
    def requested(self) -> float | None:
        steps = self.deck.number(self.command[1]) if self.command[:1] == ["run"] else None
        if steps is None or "every" in self.command:
            return self.loop_steps
        if "upto" in self.command:
            return steps - self.step_range[0] if self.step_range else self.loop_steps
        return steps


@dataclass(frozen=True)
class Remark:
    line: int
    text: str
    block: Block | None


@dataclass
class Log:
    deck: Deck = field(default_factory=Deck)
    blocks: list[Block] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    """Lines that may bear on the health of the run."""
    pending: list[str] = field(default_factory=list)
    """A `run` or `minimize` that has printed no rows yet."""
    ended: bool = False
    continues_elsewhere: bool = False
    lines: int = 0
    system: int = 0


REMARKABLE = ("WARNING", "ERROR", "Dangerous builds", "Stopping criterion", "Wall time limit", "Fix halt")


def scan_log(content: bytes) -> Log:
    log = Log()
    at, header_is_due = 0, False
    while at < len(content):
        end = content.find(b"\n", at) + 1 or len(content)
        line = content[at:end].decode(errors="replace").strip()
        log.lines += 1
        words = line.partition("#")[0].split()
        multi = _MULTI_RECORD.match(line) is not None
        if line.startswith(REMARKABLE):
            _remark(log, line)
        elif multi or (words and (header_is_due or log.pending or words[0] == "Step") and _heads(words, content, end)):
            end = _open_block(log, content, at if multi else end, None if multi else words)
            header_is_due = False
        elif header_is_due and words and words[0] in ("Step", "---"):
            end = _open_block(log, content, end, words)
            header_is_due = False
        elif line.startswith(("Per MPI rank memory", "Memory usage per processor")):
            header_is_due = True
        elif words:
            _follow(log, line, words)
        at = end
    return log


def _heads(words: list[str], content: bytes, at: int) -> bool:
    """Whether these words are followed, warnings apart, by as many numbers."""
    while content.startswith(b"WARNING", at):
        at = content.find(b"\n", at) + 1 or len(content)
    row = content[at : content.find(b"\n", at) + 1].decode(errors="replace").split()
    return (
        len(row) == len(words)
        and all(word[0].isalpha() for word in words)
        and all(to_number(cell) is not None for cell in row)
    )


def _open_block(log: Log, content: bytes, start: int, header: list[str] | None) -> int:
    stop = len(content)
    for closing in (b"\nLoop time of", b"\nERROR", b"\nLAMMPS ("):
        # Rows hold no capitals, and a search for one byte is many times quicker than for several.
        if (capital := content.find(closing[1:2], start, stop)) >= 0:
            stop = content.find(closing, capital - 1, stop) + 1 or stop
    first_line = log.lines + (header is not None)
    whole_lines = max(start, content.rfind(b"\n", start, stop) + 1)
    block = Block(len(log.blocks) + 1, log.system, log.deck.copy(), log.pending, header, first_line, start, whole_lines)
    block.minimises = log.pending[:1] == ["minimize"]
    log.blocks.append(block)
    log.pending, log.ended = [], False
    log.lines = first_line - 1 + count_lines(content, start, stop) + (whole_lines < stop)
    return stop


def _remark(log: Log, line: str) -> None:
    last = log.blocks[-1] if log.blocks else None
    about_last = last and (not line.startswith(("WARNING", "ERROR")) or last.loop_steps is None)
    log.remarks.append(Remark(log.lines, line, last if about_last else None))


def _follow(log: Log, line: str, words: list[str]) -> None:
    last = log.blocks[-1] if log.blocks else None
    if line.startswith("LAMMPS (") or words == ["clear"]:
        log.deck = Deck(variables=log.deck.variables if words == ["clear"] else {})
        log.system += 1
        log.ended = False
    elif (loop := _LOOP.match(line)) and last:
        last.loop_steps, log.deck.atoms = int(loop[1]), int(loop[2])
        last.final_atoms = log.deck.atoms
        last.deck.atoms = last.deck.atoms or log.deck.atoms
    elif line.startswith("Minimization stats") and last:
        last.minimises = True
    elif line.startswith("Total wall time") or words in (["quit"], ["quit", "0"]):
        log.ended = True
    elif words[0] == "Created" and words[2:] == ["atoms"] and words[1].isdecimal():
        log.deck.atoms = (log.deck.atoms or 0) + int(words[1])
    elif words[1:] == ["atoms"] and words[0].isdecimal():
        log.deck.atoms = int(words[0])
    elif words[0] == "Deleted" and "atoms," in words and words[-1].isdecimal():
        log.deck.atoms = int(words[-1])
    elif not _SUBSTITUTION.match(line.partition("#")[0]):  # LAMMPS echoes such a line again, with the values put in.
        log.continues_elsewhere = words[0] == "log"
        if words[0] in ("run", "minimize") and len(words) > 1 and to_number(words[1]) is not None:
            log.pending = words
        elif words[0] in ("create_box", "read_data") and log.system and log.deck.units is None:
            log.deck.assume_default_units()
        log.deck.apply(words, log.lines)
