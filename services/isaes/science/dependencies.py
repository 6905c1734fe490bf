"""Checks that build on earlier analyses: they take values from them, and stop where those did not succeed."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from isaes.sdk.analysis import Analysis
from isaes.sdk.expectation import Expectation, link

Earlier = Mapping[str, Sequence[Analysis]]
"""By the name of a declared check, which has an analysis for each dataset it covers, or by an analysis's id."""


class Blocked(Exception):
    """A prerequisite gives nothing to build on. The message is a clause that says why."""


def resolve(expectation: Expectation, earlier: Earlier) -> Expectation:
    """The expectation with its linked values filled in, and their sources noted in its basis. Raises Blocked."""
    if not expectation.prerequisites:
        return expectation
    steps = {name: _sound(name, earlier.get(name, ()), expectation.dataset) for name in expectation.prerequisites}
    notes = ["after " + ", ".join(step.id for each in steps.values() for step in each)]

    def filled(node: JsonValue, key: str) -> JsonValue:
        if linked := link(node):
            name, path = linked
            notes.append(f"{key} from {steps[name][0].id}.{path}")
            return _value(name, steps[name], path)
        if isinstance(node, dict):
            return {inner: filled(each, f"{key}.{inner}") for inner, each in node.items()}
        return [filled(each, key) for each in node] if isinstance(node, list) else node

    parameters = {key: filled(each, key) for key, each in expectation.parameters.items()}
    basis = "; ".join(filter(None, [expectation.basis, *notes]))
    return expectation.model_copy(update={"parameters": parameters, "basis": basis})


def _sound(name: str, steps: Sequence[Analysis], dataset: str | None) -> Sequence[Analysis]:
    """Of a check that covers several datasets, only the part on the dependant's own counts, if there is one."""
    steps = [step for step in steps if step.dataset == dataset] or steps
    if not steps:
        raise Blocked(f"it needs {name}, which was not evaluated")
    for step in steps:
        found = {finding.status for finding in step.findings}
        if step.status == "blocked":
            raise Blocked(f"it needs {name}, which was itself blocked")
        if step.status == "failed" or "fail" in found:
            raise Blocked(f"it needs {name}, which failed")
        if step.status == "insufficient" or "insufficient" in found:
            raise Blocked(f"it needs {name}, which had too little to go on")
    return steps


def _value(name: str, steps: Sequence[Analysis], path: str) -> JsonValue:
    if len(steps) > 1:
        raise Blocked(f"{name} covers {len(steps)} datasets, so it has no single {path}")
    node: JsonValue = steps[0].values
    for key in path.split("."):
        if isinstance(node, list):
            node = {str(index): each for index, each in enumerate(node)}
        if not isinstance(node, dict) or node.get(key) is None:
            known = [each for each in node if node[each] is not None] if isinstance(node, dict) else []
            raise Blocked(f"{name} gave no {path}" + (f"; it gave {', '.join(known[:20])}" if known else ""))
        node = node[key]
    return node
