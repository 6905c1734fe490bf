"""For a log that does not echo its commands: takes them from the input script instead."""

import re

from isaes_plugins.readers.lammps.deck import Deck
from isaes_plugins.readers.lammps.log import Log

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w)")
_UNFOLLOWABLE = {"jump", "include", "if", "clear"}

Runs = list[tuple[list[str], Deck]]


def runs_of(script: str, name: str) -> Runs:
    """Each `run` or `minimize` with the state before it; none if the script's path cannot be told from its text."""
    deck, runs = Deck(script=name), Runs()
    values: dict[str, str] = {}
    defaults: set[str] = set()
    pending = ""
    for number, line in enumerate(script.splitlines(), 1):
        pending += line.rstrip()
        if pending.endswith("&"):
            pending = pending[:-1] + " "
            continue
        command, pending = pending.partition("#")[0], ""
        # The command line may have set an index variable to something else.
        uncertain = any((long or short) in defaults for long, short in _VARIABLE.findall(command))
        words = _VARIABLE.sub(lambda found: values.get(found[1] or found[2], found[0]), command).split()
        match words:
            case [word, *_] if word in _UNFOLLOWABLE:
                return []
            case ["variable", variable, "index" | "equal" | "string" as style, value]:
                values[variable] = value.strip("\"'")
                defaults |= {variable} if style == "index" or uncertain else set()
            case ["create_box" | "read_data", *_] if deck.units is None:
                deck.assume_default_units()
            case ["run" | "minimize", _, *_]:
                runs.append((words, deck.copy()))
            case ["fix", *_]:
                deck.uncertain_targets |= uncertain
        deck.apply(words, number)
        if uncertain and words[0] == "timestep":
            deck.timestep = None
    return runs


def fits(runs: Runs, log: Log) -> bool:
    """Whether the log has these runs, at these lengths."""
    if len(runs) < len(log.blocks) or (log.ended and len(runs) > len(log.blocks)):
        return False
    return all(
        block.loop_steps is None
        or (block.minimises if words[0] == "minimize" else "upto" in words or deck.number(words[1]) == block.loop_steps)
        for (words, deck), block in zip(runs, log.blocks, strict=False)
    )


def adopt(runs: Runs, log: Log) -> None:
    for (words, deck), block in zip(runs, log.blocks, strict=False):
        deck.atoms = block.deck.atoms
        block.command, block.deck, block.minimises = words, deck, words[0] == "minimize"
