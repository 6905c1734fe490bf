"""What `isaes.toml` changes in the checks that ISAES chose, and which findings it accepts."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from pydantic import ValidationError

from isaes.science.analysis import column_of
from isaes.science.config import CONFIG_NAME, Accepted, Override
from isaes.sdk.analysis import Analysis, Finding
from isaes.sdk.errors import BadInput, explain
from isaes.sdk.expectation import Expectation
from isaes.sdk.plugins import Plugins


class Overrides:
    """Applies overrides in their order, and remembers which settings have found no check yet."""

    def __init__(self, overrides: Sequence[Override], plugins: Plugins) -> None:
        self._overrides, self._plugins = overrides, plugins
        self._unused = {(at, key) for at, each in enumerate(overrides) for key in each.parameters}

    def apply(self, check: Expectation) -> Expectation:
        method = self._plugins.methods.get(check.kind)
        for at, override in enumerate(self._overrides):
            if method is None or not _selects(override, check.kind, check.dataset, column_of(check)):
                continue
            changes = {key: each for key, each in override.parameters.items() if key in method.parameters.model_fields}
            if not changes:
                continue
            try:
                method.parameters.model_validate(check.parameters | changes)
            except ValidationError as error:
                raise BadInput(f"Override {at + 1} in {CONFIG_NAME} is not valid: {explain(error)}.") from None
            self._unused -= {(at, key) for key in changes}
            basis = "; ".join(filter(None, [check.basis, f"{CONFIG_NAME} sets {', '.join(changes)}"]))
            check = check.model_copy(update={"parameters": check.parameters | changes, "basis": basis})
        return check

    def refuse_unused(self) -> None:
        """A misspelt target must not pass for one that was met."""
        if self._unused:
            at, key = min(self._unused)
            raise BadInput(
                f"Override {at + 1} in {CONFIG_NAME} sets {key!r}, but no check of this run matches its dataset, "
                "column and kind and takes that setting; correct it, or declare the check under [[checks]]."
            )


def accept(analysis: Analysis, accepted: Sequence[Accepted]) -> Analysis:
    if not accepted:
        return analysis
    return analysis.model_copy(update={"findings": tuple(_accept(each, accepted) for each in analysis.findings)})


def _accept(finding: Finding, accepted: Sequence[Accepted]) -> Finding:
    # No reason makes a run that crashed, diverged or was cut short whole.
    if finding.status not in ("warn", "fail") or finding.verdict:
        return finding
    for each in accepted:
        place = finding.dataset or finding.file
        if _selects(each, finding.kind, place, finding.column) and each.text in finding.summary:
            return finding.model_copy(update={"accepted": each.reason})
    return finding


def _selects(rule: Override | Accepted, kind: str, dataset: str | None, column: str | None) -> bool:
    dataset = dataset or ""
    places = (dataset, dataset.partition("#")[0])
    return (
        rule.kind in (None, kind)
        and any(_matches(place, rule.dataset) for place in places)
        and _matches(column or "", rule.column)
    )


def _matches(name: str, pattern: str) -> bool:
    """A name such as `c_msd[4]` means itself, though it looks like a pattern."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))
