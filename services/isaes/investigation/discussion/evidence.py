"""The read-only evidence tool of a discussion. Every page says what it holds, and what it leaves out."""

import json
from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import Field

from isaes.investigation import outline
from isaes.investigation.case import Case
from isaes.investigation.discussion.transcript import READ, Transcript
from isaes.investigation.outline import Item, compact
from isaes.investigation.tools.tool import Arguments, Done, Tool
from isaes.sdk.analysis import Analysis
from isaes.sdk.errors import BadInput
from isaes_protos.executor.v1.executor_pb2 import ReadRowsRequest

PAGE_BYTES = 8000
MAX_PAGE_BYTES = 32_000
MAX_ITEMS = 50
QUESTION_BYTES = 160_000
"""What the pages read for one question may take together."""

Listed = Literal[
    "findings",
    "estimates",
    "datasets",
    "analyses",
    "study",
    "parameters",
    "messages",
    "progress",
    "assumptions",
    "skipped",
]
LISTED: tuple[Listed, ...] = get_args(Listed)
Offered = tuple[str | None, object]
"""An item, after the reference that a proposal may cite once the item has been supplied."""


class Read(Arguments):
    section: Listed | Literal["values", "rows"]
    analysis: str | None = Field(None, max_length=40, description="For `values`.")
    dataset: str | None = Field(None, max_length=4100, description="For `rows`.")
    offset: int = Field(0, ge=0, lt=2**31)
    max_bytes: int = Field(PAGE_BYTES, ge=500, le=MAX_PAGE_BYTES)


async def read(case: Case, arguments: Read) -> Done:
    section, offset = arguments.section, arguments.offset
    if section == "rows":
        shown = await _rows(case, arguments)
    else:
        offered = _values(case, arguments.analysis) if section == "values" else items_of(case, section)
        shown = page(section, offered[offset:], offset, len(offered), arguments.max_bytes)
    left = QUESTION_BYTES - (await Transcript.so_far(case)).bytes_read
    if (size := len(compact(shown).encode())) > left:
        raise BadInput(
            f"That page takes {size:,} bytes, and {left:,} are left for this question. "
            "Answer from what you have, and say what you could not read."
        )
    return Done(shown, f"Read the report's {section}")


def page(section: str, following: Sequence[Offered], offset: int, total: int, max_bytes: int = PAGE_BYTES) -> Item:
    """As many whole items as fit. One that no page of this size could hold is cut, and cannot be cited."""
    taken: list[Offered] = []
    room = max_bytes
    for reference, item in following[:MAX_ITEMS]:
        text = compact(item).encode()
        if (room := room - len(text) - 1) < 0:
            if not taken:
                start = text[: max_bytes // 2].decode(errors="ignore")
                taken.append((None, {"cut_short": start, "omitted_bytes": len(text) - len(start.encode())}))
            break
        taken.append((reference, item))
    end = offset + len(taken)
    heading = {"section": section, "total": total, "omitted": total - len(taken)}
    references = list(dict.fromkeys(reference for reference, _ in taken if reference))
    content = outline.fenced({"references": references, "items": [item for _, item in taken]})
    return heading | ({"next_offset": end} if end < total else {}) | content


def items_of(case: Case, section: Listed) -> list[Offered]:
    examination = case.examination

    def of_analysis(analysis_id: str, item: Item) -> Offered:
        known = label(case, analysis_id)
        return known or item.get("dataset"), item | {"analysis": known}

    match section:
        case "findings":
            return [of_analysis(each.analysis, outline.of_finding(each)) for each in examination.findings]
        case "estimates":
            return [of_analysis(each.analysis, outline.of_estimate(each)) for each in examination.estimates]
        case "datasets":
            return [(each.name, outline.of_dataset(each)) for each in examination.datasets]
        case "analyses":  # An index: a title is no evidence of what an analysis found.
            return [(None, outline.in_list(each) | {"id": label(case, each.id)}) for each in examination.analyses]
        case "study":
            return [(None, each) for each in (outline.of_study(examination.study) if examination.study else ())]
        case "assumptions":
            return [(None, each) for each in examination.assumptions]
        case "messages" | "parameters" | "progress" | "skipped":
            retained = {each.file for each in examination.files}
            items = [outline.plain(each) for each in getattr(examination, section)]
            return [(item["file"] if item.get("file") in retained else None, item) for item in items]


def label(case: Case, analysis_id: str) -> str:
    """A view without the holdouts numbers its analyses afresh, so its B3 must not pass for the report's A3."""
    return analysis_id.replace("A", "B", 1) if case.view.withholds else analysis_id


def labelled(case: Case) -> dict[str, Analysis]:
    return {label(case, each.id): each for each in case.examination.analyses}


def _values(case: Case, wanted: str | None) -> list[Offered]:
    if not (analysis := labelled(case).get(wanted or "")):
        raise BadInput("Section `values` needs an `analysis` from section `analyses`.")
    about: Item = outline.in_full(analysis) | {"id": wanted, "figures": len(analysis.figures)}
    values = about.pop("values")
    del about["untrusted"]
    return [(wanted, about), *((wanted, {name: value}) for name, value in values.items())]


async def _rows(case: Case, arguments: Read) -> Item:
    if arguments.dataset not in {each.name for each in case.examination.datasets}:
        raise BadInput("Section `rows` needs a `dataset` from section `datasets`.")
    request = ReadRowsRequest(
        view_sha256=case.view_sha256, dataset=arguments.dataset, offset=arguments.offset, limit=MAX_ITEMS
    )
    rows = await case.runtime.peers.executor.read_rows(request, case.actor)
    offered = [(arguments.dataset, dict(zip(rows.columns, row, strict=True))) for row in json.loads(rows.rows_json)]
    return page("rows", offered, arguments.offset, rows.total, arguments.max_bytes)


TOOL = Tool(READ, "Read a page of the report. Pass `next_offset` as offset to go on.", Read, read)
