"""A SPICE deck: its elements, analyses and output commands."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(meg|mil|[tgkmuµnpf])?[a-zω]*")
_SUFFIXES = {"t": 1e12, "g": 1e9, "meg": 1e6, "k": 1e3, "m": 1e-3, "mil": 25.4e-6}
_SUFFIXES |= {"u": 1e-6, "µ": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_CHANGES_CIRCUIT = re.compile(r"alter\w*|source|\.(inc\w*|lib|subckt|if|step)|\.opt\w* .*[rc]shunt.*")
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
    for statement in _statements(lines):
        lower = re.sub(r"\s*=\s*", "=", statement.lower())
        words = re.sub(r"[(),]", " ", lower).split() or [""]
        command = words[0]
        if _CHANGES_CIRCUIT.fullmatch(command) or _CHANGES_CIRCUIT.fullmatch(lower):
            deck.whole = False
        elif command in (".control", ".endc"):
            in_control = command == ".control"
        elif command == ".param":
            deck.constants |= dict(re.findall(r"(\w+)=(.*?)(?=\s+\w+=|$)", lower))
        elif command.lstrip(".") in ("tran", "ac", "dc", "op", "noise") and (in_control or command[0] == "."):
            deck.analyses.append([command.lstrip("."), *words[1:]])
            last = deck.analyses[-1] if in_control else last
        elif not in_control:
            deck.elements += [words] * command[:1].isalpha()
        elif command in ("set", "unset") and "wr_singlescale" in words:
            single_scale = command == "set"
        elif command in ("wrdata", "write") and len(parts := _VECTOR.findall(statement)) > 1:
            deck.written.append(Written(PurePosixPath(parts[1].strip("\"'")).name, parts[2:], last, single_scale))
        elif command in ("fft", "spec", "psd", "setplot", "setscale"):
            last = ["other"]
        elif command == "stop":
            deck.may_stop = True
    return deck


def _statements(lines: list[str]) -> list[str]:
    statements: list[str] = []
    for line in lines:
        line = re.split(r";|\s\$\s|(?:^|\s)//", line)[0].strip()
        if line.startswith("+") and statements:
            statements[-1] += " " + line[1:]
        elif line and not line.startswith(("*", "#")):
            statements.append(line)
    return statements
