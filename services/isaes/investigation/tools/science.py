"""The tools that read the run, analyse it and present the result."""

import json
import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, Literal

from pydantic import Field

from isaes.document.formats import LIGHT
from isaes.investigation import outline, presenting
from isaes.investigation.case import Case
from isaes.investigation.entries import Analysed, Gains, Presented
from isaes.investigation.intent import intent
from isaes.investigation.outline import Item
from isaes.investigation.support import require_unit, with_cited_values
from isaes.investigation.tools.investigate import claimed
from isaes.investigation.tools.tool import AnyTool, Arguments, Done, Text, Tool, lean, signature
from isaes.sdk.analysis import Analysis
from isaes.sdk.claim import Decision
from isaes.sdk.errors import BadInput
from isaes.sdk.expectation import Expectation
from isaes_protos.executor.v1.executor_pb2 import AnalyseRequest, ListMethodsRequest, ReadRowsRequest

ROWS_PER_PAGE = 50
LABEL = re.compile(r"(^|_)(name|label|title|criterion|citation)$")
"""Parameters that a method repeats in its findings, where a typed number would pass for a result."""
YEAR = re.compile(r"\b(19|20)\d\d\b(?![.,]\d)")


class Methods(Arguments):
    method: str | None = Field(None, description="Describe this one's parameters in full.")
    offset: int = Field(0, ge=0)


async def methods(case: Case, arguments: Methods) -> Done:
    listed = (await case.runtime.peers.executor.list_methods(ListMethodsRequest(), case.actor)).methods
    described: list[str] = []
    for method in listed:
        schema = lean(json.loads(method.parameters_json))
        if method.name == arguments.method:
            return Done({"name": method.name, "description": method.description, "parameters": schema}, "Read a method")
        described.append(f"{method.name}({signature(schema)}): {method.description}")
    if arguments.method:
        raise BadInput(f"There is no method {arguments.method!r}; they are {', '.join(each.name for each in listed)}.")
    return Done(outline.page(described, arguments.offset), "Listed the methods")


class Read(Arguments):
    section: Literal[
        "intent",
        "findings",
        "estimates",
        "study",
        "datasets",
        "analyses",
        "messages",
        "parameters",
        "progress",
        "assumptions",
        "skipped",
        "rows",
    ] = "analyses"
    dataset: str | None = Field(None, description="Only what concerns this dataset. `rows` needs it.")
    analysis: str | None = Field(None, description="An id such as A3: show its values.")
    offset: int = Field(0, ge=0, lt=2**53)


async def read(case: Case, arguments: Read) -> Done:
    datasets = [each for each in case.examination.datasets if arguments.dataset in (None, each.name)]
    if arguments.dataset and not datasets:
        nearest = get_close_matches(arguments.dataset[:200], [each.name for each in case.examination.datasets])
        hint = f" The nearest are {', '.join(nearest)}." if nearest else ""
        raise BadInput(f"There is no dataset {arguments.dataset[:200]!r}; section `datasets` lists them.{hint}")
    if arguments.analysis:
        return Done(outline.in_full(await case.analysis(arguments.analysis)), f"Read {arguments.analysis}")

    def concerned(records: Any) -> list[Any]:
        return [record for record in records if arguments.dataset in (None, record.dataset)]

    examination, header = case.examination, {}
    items: Sequence[object]
    match arguments.section:
        case "rows":
            return Done(outline.fenced(await _rows(case, arguments)), f"Read rows of {arguments.dataset}")
        case "intent":
            header = {} if arguments.offset else {"question": examination.question}
            items = intent(case, datasets)
        case "datasets":
            items = [
                outline.of_dataset(each, None if arguments.dataset else outline.LISTED_COLUMNS) for each in datasets
            ]
        case "findings":
            items = [outline.of_finding(each) for each in concerned(examination.findings)]
        case "analyses":
            items = [outline.in_list(each) for each in concerned(await case.analyses(case.analysis_ids))]
        case "estimates":
            items = [outline.of_estimate(each) for each in concerned(examination.estimates)]
        case "study":
            items = outline.of_study(examination.study) if examination.study else []
        case "assumptions":
            items = examination.assumptions
        case "progress" | "skipped":
            items = [outline.plain(each) for each in getattr(examination, arguments.section)]
        case "messages" | "parameters":
            items = [outline.plain(each) for each in concerned(getattr(examination, arguments.section))]
    return Done(header | outline.fenced(outline.page(items, arguments.offset)), f"Read the run's {arguments.section}")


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
        {},
        description='Such as {"column":"E"}. One may come from an earlier analysis: {"from":"A3","value":"first_row"}.',
    )
    after: list[str] = Field([], description="Analyses that must have succeeded; otherwise this one is blocked.")


async def analyze(case: Case, arguments: Analyze) -> Done:
    labels = {name: text for name, text in arguments.parameters.items() if LABEL.search(name) and isinstance(text, str)}
    case.bind({f"parameter {name}": YEAR.sub("", text) for name, text in labels.items()}, [])
    parameters = with_cited_values(case, arguments.parameters)
    require_unit(case, arguments.dataset, parameters)
    expectation = Expectation(
        kind=arguments.method,
        dataset=arguments.dataset,
        parameters=parameters,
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
    figures: list[str] = Field(
        [], max_length=12, description="Analyses to plot, in order. Problems are always plotted."
    )


async def present(case: Case, arguments: Present) -> Done:
    state = case.state
    bound = case.bind({"title": arguments.title}, await claimed(case), case.claimed_citations)
    chosen = await case.analyses(dict.fromkeys(arguments.figures))
    if bare := [each.id for each in chosen if not each.figures]:
        raise BadInput(f"{bare[0]} has no figure to select; leave it out of `figures`.")
    bound["figures"] = tuple(dict.fromkeys(arguments.figures))
    _, files = await presenting.present(case, LIGHT, case.key, status="running", **bound)
    number = len(state.presentations) + 1
    presentation = Presented(id=f"V{number}", evidence_sha256=state.evidence_sha256, files=tuple(files), **bound)
    result = {"id": presentation.id, "files": [file.name for file in files]}
    if failed := await presenting.failed_exports(case, files):
        result["failed_exports"] = failed
    charges = {"artifact_bytes": sum(file.size for file in files)}
    return Done(result, "Prepared the presentation", Gains(presentation=presentation), charges)


TOOLS: tuple[AnyTool, ...] = (
    Tool("science_methods", "List the methods of science_analyze; `?` marks an optional parameter.", Methods, methods),
    Tool("science_read", "Read an analysis, or a page of the evidence; pass `next_offset` as offset.", Read, read),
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
