"""A SPICE deck: its elements, analyses and output commands."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(meg|mil|[tgkmuµnpf])?[a-zω]*")
_SUFFIXES = {"t": 1e12, "g": 1e9, "meg": 1e6, "k": 1e3, "m": 1e-3, "mil": 25.4e-6}
_SUFFIXES |= {"u": 1e-6, "µ": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_CHANGES_CIRCUIT = re.compile(r"alter\w*|source|\.(inc\w*|lib|if|step)|\.opt\w* .*[rc]shunt.*")
TERMINALS = {"r": 2, "l": 2, "c": 2, "v": 2, "i": 2, "e": 4, "g": 4}
"""Of the linear elements, by their first letter."""
GROUND = ("0", "gnd")
_MOST_ELEMENTS = 2000
_VECTOR = re.compile(r"(?:[^\s()]|\((?:[^()]|\([^()]*\))*\))+")


@dataclass(frozen=True)
class Written:
    """One `wrdata` or `write` command."""

    file: str
    vectors: list[str]
    analysis: list[str]
    """The words of the analysis that ran last before it."""
    single_scale: bool


@dataclass
class _Subcircuit:
    ports: list[str]
    elements: list[list[str]] = field(default_factory=list)


@dataclass
class Deck:
    file: str
    title: str
    elements: list[list[str]] = field(default_factory=list)
    analyses: list[list[str]] = field(default_factory=list)
    written: list[Written] = field(default_factory=list)
    constants: dict[str, str] = field(default_factory=dict)
    whole: bool = True
    """Whether the elements are the whole circuit, and stay as written."""
    may_stop: bool = False

    def number(self, word: str) -> float | None:
        """A literal with its suffix (`M` is milli), or a `.param` that is one. None for an expression."""
        word = word.strip("{}'")
        match = _NUMBER.fullmatch(self.constants.get(word, word))
        return float(match[1]) * _SUFFIXES.get(match[2], 1.0) if match else None

    def only(self, kind: str) -> list[str]:
        """The words of the analysis of this kind, unless there are several that differ."""
        found = {tuple(words) for words in self.analyses if words[0] == kind}
        return list(found.pop()) if len(found) == 1 else []


def read_deck(file: str, content: bytes) -> Deck:
    title, *lines = content.decode("utf-8-sig", errors="replace").splitlines() or [""]
    deck = Deck(file, title.strip().lower())
    in_control = single_scale = False
    last: list[str] = []
    subcircuits: dict[str, _Subcircuit] = {}
    defining: list[_Subcircuit] = []
    shared = {*GROUND}
    for statement in _statements(lines):
        lower = re.sub(r"\s*=\s*", "=", statement.lower())
        words = re.sub(r"[(),]", " ", lower).split() or [""]
        command = words[0]
        if _CHANGES_CIRCUIT.fullmatch(command) or _CHANGES_CIRCUIT.fullmatch(lower):
            deck.whole = False
        elif command in (".control", ".endc"):
            in_control = command == ".control"
        elif command == ".subckt" and words[1:]:
            # Local definitions and parameters have scopes of their own, which are not followed.
            deck.whole &= not defining and "=" not in lower and words[1] not in subcircuits
            defining.append(subcircuits.setdefault(words[1], _Subcircuit(words[2:])))
        elif command == ".ends":
            del defining[-1:]
        elif command == ".global":
            shared |= {*words[1:]}
        elif command == ".param" and defining:
            deck.whole = False
        elif command == ".param":
            deck.constants |= dict(re.findall(r"(\w+)=(.*?)(?=\s+\w+=|$)", lower))
        elif command.lstrip(".") in ("tran", "ac", "dc", "op", "noise") and (in_control or command[0] == "."):
            deck.analyses.append([command.lstrip("."), *words[1:]])
            last = deck.analyses[-1] if in_control else last
        elif not in_control:
            (defining[-1] if defining else deck).elements += [words] * command[:1].isalpha()
        elif command in ("set", "unset") and "wr_singlescale" in words:
            single_scale = command == "set"
        elif command in ("wrdata", "write") and len(parts := _VECTOR.findall(statement)) > 1:
            deck.written.append(Written(PurePosixPath(parts[1].strip("\"'")).name, parts[2:], last, single_scale))
        elif command in ("fft", "spec", "psd", "setplot", "setscale"):
            last = ["other"]
        elif command == "stop":
            deck.may_stop = True
    _expand(deck, subcircuits, shared)
    return deck


def _expand(deck: Deck, subcircuits: dict[str, _Subcircuit], shared: set[str]) -> None:
    """Replaces each call of a subcircuit by its elements, named as ngspice names them: `r.x1.r2`, node `x1.a`."""
    pending, deck.elements = deck.elements[::-1], []
    room = _MOST_ELEMENTS
    while pending:
        name, *words = element = pending.pop()
        called = subcircuits.get(words[-1]) if name[0] == "x" and words else None
        if called is None or len(called.ports) != len(words) - 1 or len(called.elements) > room:
            deck.elements.append(element)
            continue
        room -= len(called.elements)
        path = name.removeprefix("x.")
        outside = {node: node for node in shared} | dict(zip(called.ports, words, strict=False))
        for inner, *rest in reversed(called.elements):
            count = len(rest) - 1 if inner[0] == "x" else TERMINALS.get(inner[0], 0)
            nodes = [outside.get(node, f"{path}.{node}") for node in rest[:count]]
            pending.append([f"{inner[0]}.{path}.{inner}", *nodes, *rest[count:]])


def _statements(lines: list[str]) -> list[str]:
    statements: list[str] = []
    for line in lines:
        line = re.split(r";|\s\$\s|(?:^|\s)//", line)[0].strip()
        if line.startswith("+") and statements:
            statements[-1] += " " + line[1:]
        elif line and not line.startswith(("*", "#")):
            statements.append(line)
    return statements
