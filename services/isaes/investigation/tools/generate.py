"""The tool that runs an investigator's own program."""

from pydantic import Field, TypeAdapter, ValidationError

from isaes.document.cited import stated_in
from isaes.investigation import outline
from isaes.investigation.case import Case
from isaes.investigation.entries import Analysed, Gains
from isaes.investigation.tools.tool import AnyTool, Arguments, Done, Text, Tool
from isaes.sdk.analysis import Analysis
from isaes.sdk.claim import Decision
from isaes.sdk.errors import BadInput, explain
from isaes.sdk.program import Check
from isaes_protos.executor.v1.executor_pb2 import GenerateRequest

MAX_CHECKS = 50
DESCRIPTION = (
    "Run Python (NumPy, SciPy, Matplotlib) in a sandbox, where no method fits. Define analyze(data, context); "
    "data[dataset][column] is a read-only array. Return {values, units?: {path: unit}, notes?: [text], "
    "tables?: [{title, columns, rows}], figures?: [{title, x: {label}, y: {label}, series: [{label, x, y}]}]}. "
    "A figure may have heat_map: {value: {label}, x, y, rows}; a series, style: histogram, with bin edges as x. "
    "Optional render(data, result) returns a Matplotlib figure. It is rerun on altered data: a value that does not "
    "change is a constant, and supports no claim."
)


class Generate(Arguments):
    title: Text = Field(max_length=200)
    source: str = Field(min_length=1)
    checks_json: str = Field("", description="A JSON list of {name, path, expected, atol, rtol}; path is in values.")


async def generate(case: Case, arguments: Generate) -> Done:
    bound = case.bind({"title": arguments.title}, [])
    request = GenerateRequest(
        key=case.key,
        view_sha256=case.view_sha256,
        analysis_id=f"A{len(case.analysis_ids) + 1}",
        title=bound["title"],
        source=arguments.source,
        checks_json=outline.compact([check.model_dump() for check in _checks(arguments.checks_json)]),
        earlier_sha256=case.state.analyses.values(),
        literature_json=outline.compact(literature_of(case)),
    )
    receipt = await case.runtime.peers.executor.generate(request, case.actor)
    analysis = await case.runtime.blobs.load(case.actor.project, receipt.analysis_sha256, Analysis)
    assert analysis.program
    result = outline.in_full(analysis)
    if receipt.repeated:
        result["repeated"] = f"This is {analysis.id} again. It was not run, and is no new evidence."
        return Done(result, f"Repeated {analysis.id}", charges={"executions": -1})
    numbers = tuple(number.model_copy(update={"field": "text"}) for number in bound["numbers"])
    gains = Gains(
        analysis=Analysed(id=analysis.id, sha256=receipt.analysis_sha256, files=tuple(analysis.program.blobs())),
        decision=Decision(step=case.step, kind="analysis", text=analysis.title, analysis=analysis.id, numbers=numbers),
    )
    return Done(result, f"{analysis.id} {analysis.title}", gains, {"artifact_bytes": receipt.size})


def literature_of(case: Case) -> outline.Item:
    citations = [
        each.model_dump(mode="json") | {"numbers": [float(number.value) for number in stated_in(each)]}
        for each in case.state.citations.values()
    ]
    return {"sources": [each.model_dump(mode="json") for each in case.sources.values()], "citations": citations}


def _checks(text: str) -> list[Check]:
    try:
        checks = TypeAdapter(list[Check]).validate_json(text.strip() or "[]")
    except ValidationError as error:
        raise BadInput(f"checks_json is not valid: {explain(error)}.") from None
    if len(checks) > MAX_CHECKS:
        raise BadInput(f"checks_json has {len(checks)} checks; the limit is {MAX_CHECKS}.")
    return checks


TOOLS: tuple[AnyTool, ...] = (
    Tool(
        "science_generate",
        DESCRIPTION,
        Generate,
        generate,
        charges={"executions": 1},
        allowed=lambda policy: policy.allow_generated_code,
    ),
)
