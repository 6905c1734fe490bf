"""The tools that read the run, analyse it and present the result."""

import json
from typing import Any, Literal

from pydantic import Field

from isaes.investigation import outline, presenting
from isaes.investigation.case import Case
from isaes.investigation.entries import Analysed, Gains, Presented
from isaes.investigation.outline import Item
from isaes.investigation.tools.investigate import claimed
from isaes.investigation.tools.tool import AnyTool, Arguments, Done, Text, Tool, lean
from isaes.sdk.analysis import Analysis
from isaes.sdk.claim import Decision
from isaes.sdk.errors import BadInput
from isaes.sdk.expectation import Expectation
from isaes_protos.executor.v1.executor_pb2 import AnalyseRequest, ListMethodsRequest, ReadRowsRequest

ROWS_PER_PAGE = 50
STUDY_DESIGN = ("meaning", "frame", "sampling", "uncertainty", "stage", "role")


class Methods(Arguments):
    method: str | None = Field(None, description="Describe this one's parameters in full.")


async def methods(case: Case, arguments: Methods) -> Done:
    listed = (await case.runtime.peers.executor.list_methods(ListMethodsRequest(), case.actor)).methods
    described: list[Item] = []
    for method in listed:
        schema = lean(json.loads(method.parameters_json))
        if method.name == arguments.method:
            return Done({"name": method.name, "description": method.description, "parameters": schema}, "Read a method")
        names = [name if name in schema.get("required", ()) else f"{name}?" for name in schema["properties"]]
        described.append({"name": method.name, "description": method.description, "parameters": " ".join(names)})
    if arguments.method:
        raise BadInput(f"There is no method {arguments.method!r}; they are {', '.join(each.name for each in listed)}.")
    return Done({"methods": described}, "Listed the methods")


class Read(Arguments):
    section: Literal["intent", "findings", "estimates", "datasets", "analyses", "messages", "parameters", "rows"]
    dataset: str | None = Field(None, description="Only what concerns this dataset. `rows` needs it.")
    analysis: str | None = Field(None, description="With `analyses`: show this one's values.")
    offset: int = Field(0, ge=0, lt=2**53)


async def read(case: Case, arguments: Read) -> Done:
    datasets = [each for each in case.examination.datasets if arguments.dataset in (None, each.name)]
    if arguments.dataset and not datasets:
        raise BadInput(f"There is no dataset {arguments.dataset!r}; section `datasets` lists them.")
    if arguments.analysis:
        return Done(outline.in_full(await case.analysis(arguments.analysis)), f"Read {arguments.analysis}")

    def concerned(records: Any) -> list[Any]:
        return [record for record in records if arguments.dataset in (None, record.dataset)]

    examination, header = case.examination, {}
    match arguments.section:
        case "rows":
            return Done(await _rows(case, arguments), f"Read rows of {arguments.dataset}")
        case "intent":
            header = {"question": examination.question}
            items = [
                outline.of_dataset(each) | {key: each.metadata[key] for key in STUDY_DESIGN if key in each.metadata}
                for each in datasets
            ]
        case "datasets":
            items = [
                outline.of_dataset(each, None if arguments.dataset else outline.LISTED_COLUMNS) for each in datasets
            ]
        case "findings":
            items = [outline.of_finding(each) for each in concerned(examination.findings)]
        case "analyses":
            items = [outline.of_analysis(each) for each in concerned(await case.analyses(case.analysis_ids))]
        case "estimates" | "messages" | "parameters":
            items = [outline.plain(each) for each in concerned(getattr(examination, arguments.section))]
    return Done(header | outline.page(items, arguments.offset), f"Read the run's {arguments.section}")


async def _rows(case: Case, arguments: Read) -> Item:
    if not arguments.dataset:
        raise BadInput("Section `rows` needs a dataset.")
    request = ReadRowsRequest(
        view_sha256=case.view_sha256, dataset=arguments.dataset, offset=arguments.offset, limit=ROWS_PER_PAGE
    )
    rows = await case.runtime.peers.executor.read_rows(request, case.actor)
    shown = outline.page(json.loads(rows.rows_json))["items"]
    following = arguments.offset + len(shown)
    more = {"next_offset": following} if following < rows.total else {}
    return {"columns": list(rows.columns), "items": shown, "total": rows.total, **more}


class Analyze(Arguments):
    method: str
    dataset: str | None = None
    parameters: dict[str, Any] = Field(
        {}, description='One may be taken from an earlier analysis, as {"from": "A3", "value": "first_row"}.'
    )
    after: list[str] = Field([], description="Analyses that must have succeeded; otherwise this one is blocked.")


async def analyze(case: Case, arguments: Analyze) -> Done:
    expectation = Expectation(
        kind=arguments.method,
        dataset=arguments.dataset,
        parameters=arguments.parameters,
        origin="adaptive",
        after=tuple(arguments.after),
    )
    prerequisites = await case.analyses(expectation.prerequisites)
    request = AnalyseRequest(
        key=case.key,
        view_sha256=case.view_sha256,
        analysis_id=f"A{len(case.analysis_ids) + 1}",
        expectation_json=expectation.model_dump_json(),
        prerequisites_json=[each.model_dump_json(exclude={"figures"}) for each in prerequisites],
    )
    receipt = await case.runtime.peers.executor.analyse(request, case.actor)
    analysis = await case.runtime.blobs.load(case.actor.project, receipt.analysis_sha256, Analysis)
    gains = Gains(
        analysis=Analysed(id=analysis.id, sha256=receipt.analysis_sha256),
        decision=Decision(step=case.step, kind="analysis", text=analysis.title, analysis=analysis.id),
    )
    return Done(outline.in_full(analysis), f"{analysis.id} {analysis.title}", gains, {"artifact_bytes": receipt.size})


class Present(Arguments):
    title: Text = Field(max_length=200, description="States the main finding.")


async def present(case: Case, arguments: Present) -> Done:
    state = case.state
    bound = case.bind({"title": arguments.title}, await claimed(case))
    _, files = await presenting.present(case, case.key, status="running", **bound)
    number = len(state.presentations) + 1
    presentation = Presented(id=f"V{number}", evidence_sha256=state.evidence_sha256, files=tuple(files), **bound)
    result = {"id": presentation.id, "files": [file.name for file in files]}
    charges = {"artifact_bytes": sum(file.size for file in files)}
    return Done(result, "Prepared the presentation", Gains(presentation=presentation), charges)


TOOLS: tuple[AnyTool, ...] = (
    Tool("science_methods", "List the registered methods; `?` marks an optional parameter.", Methods, methods),
    Tool("science_read", "Read a page of the run's retained evidence.", Read, read),
    Tool(
        "science_analyze",
        "Apply a registered method to a dataset. The result is exploratory, and its values can be cited.",
        Analyze,
        analyze,
        charges={"executions": 1},
    ),
    Tool(
        "science_present", "Render the report from all the evidence. Later evidence makes it stale.", Present, present
    ),
)
