"""A run's plan is its checks, overrides and accepted findings: all that a proposal may change in isaes.toml."""

import json
import tomllib
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from fnmatch import fnmatchcase
from typing import Any

import tomli_w
from pydantic import ValidationError

from isaes.science.config import Check, Config, parse_config, suggest
from isaes.sdk.errors import BadInput, explain
from isaes.sdk.examination import Examination
from isaes.sdk.expectation import Expectation, link
from isaes.sdk.plugins import Plugins
from isaes.sdk.revision import Change
from isaes.sdk.run import Manifest

PARTS = ("checks", "overrides", "accepted")
MAX_ENTRIES = 500
Plan = dict[str, Any]


def changed_plan(manifest: Manifest, change: object, examination: Examination, plugins: Plugins) -> Plan:
    """Raises BadInput unless the result is a valid, different plan whose new entries concern this report."""
    before = plan_of(manifest)
    replaced = _parts(change, "add")
    added = _parts(replaced.pop("add", {}))
    after = {part: [*(before | replaced)[part], *added.get(part, ())] for part in PARTS}
    if sum(map(len, after.values())) > MAX_ENTRIES:
        raise BadInput(f"A plan can have {MAX_ENTRIES} entries at most.")
    parse_config(_written(manifest, after).encode(), "The proposed plan")
    if not (changes := list(changes_between(before, after))):
        raise BadInput("The proposal changes nothing in the report's plan.")
    # With the checks that were there, on which a new one may depend.
    new = {part: [each for each in after[part] if each not in before[part]] for part in PARTS}
    for entry in new["checks"]:
        _validate(Check.model_validate(entry), examination, plugins)
    # Which checks and findings a changed list of checks leads to is known only when the revision runs.
    if not any(each.path.startswith("checks") for each in changes):
        _refuse_idle(Config.model_validate(new), examination, plugins)
    return after


def plan_of(manifest: Manifest) -> Plan:
    document = tomllib.loads(manifest.config.removeprefix("\ufeff"))
    return {part: document.get(part, []) for part in PARTS}


def with_plan(original: Manifest, plan: Plan) -> Manifest:
    """Everything else, holdout roles and the program above all, is the original's."""
    if not any(changes_between(plan_of(original), plan)):
        return original
    return original.model_copy(update={"config": _written(original, plan), "revised": True})


def changes_between(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Change]:
    """The entries removed from and added to each list, by their places in it, and any other value that differs."""
    for name in {**before, **after}:
        old, new = before.get(name), after.get(name)
        if not isinstance(old or [], list) or not isinstance(new or [], list):
            if old != new:
                yield Change(path=name, before=old, after=new)
            continue
        old, new = old or [], new or []
        texts = [[json.dumps(each, sort_keys=True) for each in side] for side in (old, new)]
        for verdict, start, stop, new_start, new_stop in SequenceMatcher(None, texts[0], texts[1], False).get_opcodes():
            if verdict != "equal":
                yield from (Change(path=f"{name}.{at}", before=old[at], after=None) for at in range(start, stop))
                yield from (Change(path=f"{name}.{n}", before=None, after=new[n]) for n in range(new_start, new_stop))


def _parts(change: object, *also: str) -> Plan:
    if not isinstance(change, dict):
        raise BadInput(f"An analysis proposal's change is an object with any of {', '.join((*PARTS, *also))}.")
    for name, entries in change.items():
        if name not in (*PARTS, *also):
            raise BadInput(
                f"A proposal cannot change {name!r}, only {', '.join(PARTS)}. "
                "Holdout roles, parameters and the program belong to the run."
            )
        if name in PARTS and not isinstance(entries, list):
            raise BadInput(f"{name} must be a list.")
    return dict(change)


def _written(manifest: Manifest, plan: Plan) -> str:
    try:
        return tomli_w.dumps(tomllib.loads(manifest.config.removeprefix("\ufeff")) | plan)
    except TypeError:
        raise BadInput("A plan cannot hold null; leave the key out.") from None


def _validate(check: Check, examination: Examination, plugins: Plugins) -> None:
    if not (method := plugins.methods.get(check.kind)):
        raise BadInput(f"There is no method {check.kind!r}; {suggest(check.kind, list(plugins.methods))}.")
    wanted, column = check.dataset or "*", check.parameters.get("column")
    datasets = [each for each in examination.datasets if _matches(each.name, wanted) or _matches(each.file, wanted)]
    if check.dataset and not datasets:
        known = [each.name for each in examination.datasets]
        raise BadInput(f"The report has no dataset {wanted!r}; {suggest(wanted, known)}.")
    columns = list(dict.fromkeys(each.name for dataset in datasets for each in dataset.columns))
    if isinstance(column, str) and not any(_matches(name, column) for name in columns):
        raise BadInput(
            f"The {check.kind} check names no column of its dataset: {column!r}; {suggest(column, columns)}."
        )
    if not any(map(link, check.parameters.values())):
        try:
            method.parameters.model_validate(check.parameters)
        except ValidationError as error:
            raise BadInput(f"The {check.kind} check is not valid: {explain(error)}.") from None


def _refuse_idle(new: Config, examination: Examination, plugins: Plugins) -> None:
    """A misspelt target must not be approved as though it did something."""
    from isaes.science.overrides import Overrides, accept

    overrides = Overrides(new.overrides, plugins)
    for each in examination.analyses:
        overrides.apply(Expectation(kind=each.method, dataset=each.dataset, parameters=each.parameters, origin="read"))
    overrides.refuse_unused()
    for rule in () if new.overrides else new.accepted:
        if all(accept(each, [rule]) == each for each in examination.analyses):
            raise BadInput(
                f"No {rule.kind} warning or failure of this report matches the entry under accepted; "
                "check its dataset, column and text. A crash or divergence cannot be accepted."
            )


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)
