"""Reviews claims with no model: replay their analyses, vary the window, and hold them against the run's checks."""

import re
from collections import Counter
from dataclasses import dataclass, field

from isaes.sdk.claim import ReviewAssessment
from isaes_plugins.investigators.replay import Result, Steps

ASSERTS = {
    "conserved": r"conserv|constant",
    "stationary": r"stationary|equilibrat|steady|settled",
    "residuals": r"converge",
    "chains": r"converge|mixed",
}
"""The words with which a claim asserts what a kind of check tests."""
ALL_IS_WELL = r"\b(run|simulation|results?) (is|are|can be) (\w+ )?(sound|healthy|reliable|trusted|trustworthy)\b"
QUALIFIED = r"\b(not|no|never|fails?|failed|until|before|after|except|only|drift\w*|violat\w*|non-?\w+)\b|n't"
"""Rules cannot read such a sentence, so they do not hold its words against it."""
ORDER: tuple[ReviewAssessment, ...] = ("refuted", "weakened", "untested", "upheld")
SCOPE = (
    "Fixed rules made this review. They replay analyses, vary windows and look for plain assertions that a check "
    "contradicts. They do not judge other wording, reasoning or the literature."
)


@dataclass(frozen=True)
class Point:
    assessment: ReviewAssessment
    text: str
    analysis: str | None = None


@dataclass
class Bench:
    calls_left: int
    """Beyond those kept back to assess every claim and to finish."""
    executions_left: int
    findings: list[Result]
    rows: dict[str, int]
    tested: dict[str, list[Point]] = field(default_factory=dict)

    def call(self, tool: str, **arguments: object) -> Steps[Result]:
        """Empty where the budget does not allow the call."""
        executes = tool != "science_read"
        if self.calls_left < 1 or self.executions_left < executes:
            return {}
        self.calls_left -= 1
        self.executions_left -= executes
        return (yield tool, arguments)


def review(briefing: Result) -> Steps[None]:
    page, budgets = briefing["claims"], briefing["budgets"]
    claims, calls = list(page["items"]), budgets["tool_calls_left"]
    while len(claims) < page["total"]:
        calls -= 1
        claims += (yield "review_read", {"offset": len(claims)})["items"][: page["total"] - len(claims)]
    rows = {each["name"]: each["rows"] for each in briefing.get("datasets", ())}
    # One execution is kept back for a gate.
    bench = Bench(calls - 2 * len(claims) - 1, budgets["executions_left"] - 1, briefing.get("findings", []), rows)
    tally: Counter[str] = Counter()
    for claim in claims:
        points = _contradicted(claim, bench.findings)
        for name in claim["analyses"]:
            if name not in bench.tested:
                bench.tested[name] = yield from _test(bench, name)
            # A claim that already doubts its statement is not weakened by a further doubt.
            doubts = claim["assessment"] != "supports" or re.search(QUALIFIED, claim["text"], re.IGNORECASE)
            points += [each for each in bench.tested[name] if not (doubts and each.assessment == "weakened")]
        points = points or [Point("untested", "It cites no analysis that rules could test.")]
        points.sort(key=lambda point: ORDER.index(point.assessment))
        said = {"claim": claim["id"], "assessment": points[0].assessment}
        cited = list(dict.fromkeys(each.analysis for each in points if each.analysis))[:40]
        rationale = " ".join(dict.fromkeys(each.text for each in points[:12]))
        if "error" in (yield "review_assess", said | {"rationale": rationale, "analyses": cited}):
            yield "review_assess", said | {"rationale": "See the cited analyses.", "analyses": cited}
        tally[points[0].assessment] += 1
    summary = "Every claim withstood the review."
    if adverse := [word for word in ORDER[:-1] if tally[word]]:
        summary = f"The review leaves claims {' and '.join(adverse)}; each assessment stands below its claim."
    yield "review_finish", {"summary": summary, "limitations": [SCOPE]}


def _contradicted(claim: Result, findings: list[Result]) -> list[Point]:
    """Whether or not the claim cites the check."""
    text, points = claim["text"], []
    if claim["assessment"] != "supports" or re.search(QUALIFIED, text, re.IGNORECASE):
        return []
    for finding in (each for each in findings if each["status"] in ("fail", "warn") and not each.get("accepted")):
        words, column, name = ASSERTS.get(finding["kind"]), finding.get("column") or "", finding["analysis"]
        named = re.search(rf"(?<!\w){re.escape(column)}(?!\w)", text, re.IGNORECASE) if column else True
        failed = finding["status"] == "fail"
        if (words and named and re.search(words, text, re.IGNORECASE)) or (
            failed and re.search(ALL_IS_WELL, text, re.IGNORECASE)
        ):
            # The same column of another dataset may be the one that is meant.
            elsewhere = any(
                (each["kind"], each.get("column"), each["status"]) == (finding["kind"], column, "pass")
                for each in findings
            )
            if not elsewhere or name in claim["analyses"]:
                said = f"It asserts what the check {name} {'found to be false' if failed else 'warns against'}."
                points.append(Point("refuted" if failed else "weakened", said, name))
    return points


def _test(bench: Bench, name: str) -> Steps[list[Point]]:
    outcome = (yield from bench.call("review_replay", analysis=name)).get("outcome", "not_replayed")
    if outcome == "different":
        return [Point("refuted", f"{name} gives another result when it is computed again.", name)]
    if outcome == "not_replayed":
        return [Point("untested", f"{name} was not computed again.", name)]
    points = [Point("upheld", f"{name} gives the same result when it is computed again.", name)]
    analysis = yield from bench.call("science_read", analysis=name)
    if analysis.get("status") != "completed" or not (variation := _variation(analysis, bench.rows)):
        return points
    varied = yield from bench.call("science_analyze", dataset=analysis["dataset"], **variation)
    if varied.get("status") != "completed":
        return [*points, Point("upheld", f"The sensitivity of {name} to its window could not be tested.", name)]
    if _troubled(varied) and not _troubled(analysis):
        return [*points, Point("weakened", f"The result of {name} changes with the rows that are used.", varied["id"])]
    steady = _troubled(varied) == _troubled(analysis)
    said = f"Other rows {'lead to the same conclusion as' if steady else 'do not show the problem found by'} {name}."
    return [*points, Point("upheld", said, varied["id"])]


def _variation(analysis: Result, rows: dict[str, int]) -> Result | None:
    """The same question, asked of other rows."""
    given, values = analysis.get("parameters", {}), analysis["values"]
    if "column" not in given:
        return None
    first = given.get("first_row") or values.get("first_row") or 0
    if analysis["method"] == "stationary":
        window = {"column": given["column"], "first_row": first, "stop_row": given.get("stop_row")}
        return {"method": "window_sensitivity", "parameters": window}
    if analysis["method"] == "conserved" and (stop := given.get("stop_row") or rows.get(analysis["dataset"])):
        return {"method": "conserved", "parameters": given | {"first_row": (first + stop) // 2}}
    return None


def _troubled(analysis: Result) -> bool:
    return any(isinstance(each, dict) and each["status"] in ("fail", "warn") for each in analysis["findings"])
