"""What may be said of an analysis, given when it was chosen and how much else was tried."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from isaes.document.values import values_of
from isaes.sdk.analysis import Analysis
from isaes.sdk.claim import Decision
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import Examination
from isaes.sdk.numbers import holm
from isaes.sdk.report import Significance, Standing, Tried

MEANINGS: dict[Standing, str] = {
    "prespecified": "declared in the workflow version before ISAES ran it",
    "declared": "in isaes.toml, which cannot be shown to predate this imported run",
    "routine": "made by fixed rules, unasked",
    "exploratory": "chosen after seeing results",
}
ANALYSING_TOOLS = ("science_analyze", "science_generate", "science_followup")

_STANDING_WORD = re.compile(
    r"(?P<denied>\b(?:not|non|no|never|neither|nor|rather than)\W?(?:(?:an?|been)\s)?)?"
    r"\b(?P<word>confirmatory|pre\W?(?:specified|regist\w+))",
    re.IGNORECASE,
)


def standing_of(analysis: Analysis, examination: Examination) -> Standing:
    """Follows from how the analysis came about. Nothing that an investigator sends can set it."""
    if analysis.origin == "declared" and examination.revised:
        return "exploratory"
    if analysis.origin == "declared":
        return "prespecified" if examination.executed else "declared"
    return "exploratory" if analysis.origin == "adaptive" else "routine"


def tried(examination: Examination, analyses: Sequence[Analysis], decisions: Sequence[Decision]) -> Tried:
    found = [(each, path, p_value) for each in analyses for path, p_value in _p_values(each)]
    family = {_identity(*test): test[2] for test in found}
    adjusted = dict(zip(family, holm(list(family.values())), strict=True))
    return Tried(
        analyses=len(analyses),
        by_status=Counter(each.status for each in analyses),
        by_standing=Counter(standing_of(each, examination) for each in analyses),
        refused=sum(each.kind == "refusal" and each.tool in ANALYSING_TOOLS for each in decisions),
        distinct_tests=len(family),
        tests=tuple(
            Significance(analysis=each.id, path=path, p_value=raw, holm_p_value=adjusted[_identity(each, path, raw)])
            for each, path, raw in sorted(found, key=lambda test: test[2])
        ),
    )


def refuse_unearned(text: str, cited: Sequence[Analysis], examination: Examination, names: Collection[str]) -> None:
    """Only prespecified checks may be called so, or confirmatory. ISAES holds no preregistration of anything."""
    if not _STANDING_WORD.search(text):
        return
    for name in sorted(filter(_STANDING_WORD.search, names), key=len, reverse=True):
        text = text.replace(name, " ")
    earned = bool(cited) and all(standing_of(each, examination) == "prespecified" for each in cited)
    for match in _STANDING_WORD.finditer(text):
        if not match["denied"] and (not earned or "regist" in match["word"].lower()):
            raise BadInput(
                f"Leave out {match['word']!r}. What is chosen after seeing results is exploratory; only checks "
                "declared before ISAES executed the run are prespecified, and nothing here is preregistered."
            )


def _p_values(analysis: Analysis) -> Iterator[tuple[str, float]]:
    """A method makes one test. A generated program may make many, at any depth of its values."""
    found: dict[str, object] = {"p_value": analysis.values.get("p_value")}
    if analysis.program:
        found = {each.path: each.number for each in values_of(analysis) if "p_value" in each.path.split(".")}
    for path, value in found.items():
        if isinstance(value, int | float) and 0 <= value <= 1:
            yield path, value


def _identity(analysis: Analysis, path: str, p_value: float) -> object:
    """Under holdouts, a check is made for the researcher and again for the investigator. It is one test."""
    if analysis.origin == "adaptive":
        return analysis.id, path
    return analysis.method, analysis.dataset, repr(analysis.parameters), p_value
