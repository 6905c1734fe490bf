"""Tells the runs of a study apart, by the names of their folders, files or groups."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from isaes.sdk.reading import Reading

Setting = float | str

SEED = re.compile(r".*seed.*|rng.*|rep(l|lica|licate|eat)?|trial|reali[sz]ation", re.IGNORECASE)
INDEX = re.compile(r"run|task|job|case|sim|array|index|id", re.IGNORECASE)
_LABEL = re.compile(r"([^\W\d_]*)(=-|_-|[=_-]?)(\d+(?:[.p]\d+)?(?:[eE][-+]?\d+)?)")
_SEQUENCE = re.compile(r"t|(?i:time|steps?|it|iter|frame|snap(shot)?|part|chain|fort|block|stage|probe|v|[xyz])")
"""These number the pieces of one run."""
_INPUT = re.compile(r"[TPLN]|(?i:d[tx]|h|n[xyz]|cells|mesh|grid|temp|re|ra|beta)")
_ARRAY_TASK = re.compile(r"[^/]*\d_(\d+)\.(out|err|log)")


@dataclass
class Run:
    name: str
    settings: dict[str, Setting]
    """From its name, then from its decks."""
    parts: dict[str, str] = field(default_factory=dict)
    """Its files and datasets, each with the name that the like part has in every run."""


def find_runs(reading: Reading) -> list[Run]:
    """Two or more, or none. Whatever belongs to no run stays outside the study."""
    datasets = [table.dataset for table in reading.tables]
    logs = {each.file for each in reading.progress}
    sources = {each.name: each.file for each in datasets} | {each.file: each.file for each in reading.messages}
    sources |= {name: name for name in logs}
    everything = {*sources.values(), *(each.file for each in reading.skipped), *(each.file for each in reading.files)}
    solver_logs = logs & {each.file for each in datasets}
    folders = set(_run_folders("", everything, set(sources.values()), solver_logs))
    inside: dict[str, list[str]] = {folder: [] for folder in ("", *folders)}
    for name, file in sorted(sources.items()):
        inside[_folder_of(file, folders)].append(name)

    runs = []
    for folder, names in inside.items():
        siblings = _sibling_runs(folder, names) if folder or not folders else []
        covered = {name for run in siblings for name in run.parts}
        # Numbered output beside one solver's log is of that one run.
        alone = covered.issuperset(name for name in names if folder or sources[name] in solver_logs)
        if siblings and alone:
            runs += siblings
        elif folder:
            runs.append(Run(folder[:-1], _named(folder[:-1]), {name: name.removeprefix(folder) for name in names}))
    if len(runs) < 2:
        return []
    _claim_array_logs(runs, inside[""] if folders else [])
    _add_read_settings(runs, reading, folders)
    return sorted(runs, key=lambda run: _natural(run.name))


def _run_folders(prefix: str, files: Collection[str], results: set[str], solver_logs: set[str]) -> Iterator[str]:
    """The deepest folders that have siblings with like results."""
    children: dict[str, list[str]] = {}
    for file in files:
        child, slash, _ = file.removeprefix(prefix).partition("/")
        if slash:
            children.setdefault(f"{prefix}{child}/", []).append(file)
    logged = [file for file in files if file in solver_logs]
    if logged and all("/" not in file.removeprefix(prefix) for file in logged):
        return  # The folders beside a solver's log hold its output.
    contents = {child: {_mask(f.removeprefix(child)) for f in held if f in results} for child, held in children.items()}
    shared = Counter(name for names in contents.values() for name in names)
    alike = {child for child, names in contents.items() if any(shared[name] > 1 for name in names)}
    # A run that died early has little in common with its siblings but the form of its name.
    forms = Counter(_mask(child) for child in children)
    fruitful = {_mask(child) for child, names in contents.items() if names and forms[_mask(child)] > 1}
    for child, held in children.items():
        deeper = list(_run_folders(child, held, results, solver_logs))
        if child in alike or _mask(child) in fruitful or (alike and solver_logs.intersection(held)):
            yield from deeper or [child]
        else:
            yield from deeper


def _folder_of(file: str, folders: Collection[str]) -> str:
    return next((file[: at + 1] for at, sign in enumerate(file) if sign == "/" and file[: at + 1] in folders), "")


def _sibling_runs(folder: str, names: list[str]) -> list[Run]:
    """Files or groups whose names differ only in the value of an input, as `traj_dt0.1.txt` does."""
    families: dict[str, list[tuple[str, str]]] = {}
    for name in names:
        inner = name.removeprefix(folder)
        if labels := [match[0] for match in _LABEL.finditer(inner) if _is_input(match)]:
            form = _LABEL.sub(lambda match: match[1] + "*" if _is_input(match) else match[0], inner)
            families.setdefault(form, []).append((name, "_".join(labels)))
    runs: dict[str, Run] = {}
    for form, family in families.items():
        for name, label in family if len(family) > 1 else ():
            runs.setdefault(label, Run(folder + label, _named(folder + label))).parts[name] = form
    return list(runs.values())


def _is_input(label: re.Match[str]) -> bool:
    key, sign, number = label.groups()
    extension = not sign and label.string[: label.start()].endswith(".") and key.lower() == "h"  # As in sweep.h5.
    if not key or extension or _SEQUENCE.fullmatch(key):
        return False
    return "=" in sign or not number.isdigit() or any(each.fullmatch(key) for each in (SEED, INDEX, _INPUT))


def _named(name: str) -> dict[str, Setting]:
    settings: dict[str, Setting] = {}
    for key, sign, number in _LABEL.findall(name):
        value = float(number.replace("p", ".")) * (-1 if len(sign) == 2 else 1)
        if abs(value) < 1e300:
            key = key or ("index" if number.isdigit() else "value")
            settings[key if key not in settings else f"{key}_{len(settings) + 1}"] = value
    return settings | {"variant": _LABEL.sub(lambda match: match[1], name)}


def _claim_array_logs(runs: list[Run], outside: list[str]) -> None:
    """A scheduler leaves the log of task 4 beside the folders, not in folder 4."""
    tasks: dict[Setting, list[Run]] = {}
    for run in runs:
        for key, value in run.settings.items():
            if INDEX.fullmatch(key):
                tasks.setdefault(value, []).append(run)
    for name in outside:
        task = _ARRAY_TASK.fullmatch(name.rpartition("/")[2])
        if task and len(owners := tasks.get(float(task[1]), [])) == 1:
            owners[0].parts[name] = _mask(name)


def _add_read_settings(runs: list[Run], reading: Reading, folders: set[str]) -> None:
    owners = {name: run for run in runs for name in run.parts} | {f"{run.name}/": run for run in runs}
    for parameter in reading.parameters:
        file = parameter.file or ""
        if run := owners.get(parameter.dataset or "") or owners.get(file) or owners.get(_folder_of(file, folders)):
            run.settings[parameter.name] = parameter.value  # The last stage is the production run.


def _mask(name: str) -> str:
    return re.sub(r"-?\d+(\.\d+)?([eE][-+]?\d+)?", "*", name)


def _natural(name: str) -> list[tuple[float, str]]:
    return [(float(number or 0), text) for number, text in re.findall(r"(\d+(?:\.\d+)?)|(\D+)", name)]
