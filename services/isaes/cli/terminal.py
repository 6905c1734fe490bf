"""What the commands print. Text from runs and models is shown as text, never as markup or terminal control."""

import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from isaes.sdk.numbers import format_measurement

SHOWN = 5
SHOWN_RUNS = 12
COLOURS = {
    **dict.fromkeys(("healthy", "pass", "completed", "supports"), "green"),
    **dict.fromkeys(("usable_with_caveats", "warn", "paused", "blocked", "mixed"), "yellow"),
    **dict.fromkeys(("defective", "incomplete", "failed", "fail", "budget_exhausted", "challenges"), "red"),
}


def print_report(report: dict[str, Any], written: Sequence[Path]) -> None:
    findings = [each for each in report["findings"] if each["status"] != "pass"] or report["findings"]
    rows = [("Verdict", report["verdict"].replace("_", " "))]
    rows += [_finding(each, located=bool(report["study"])) for each in findings[:SHOWN]]
    rows += [("Result", _estimate(each)) for each in report["estimates"][:SHOWN]]
    rows += job_rows(report, in_full=False)
    rows += [("Answer", report["summary"]), ("Stopped", report["next_step"])]
    print_rows([*rows, *(("Report", str(path)) for path in written)])
    if report["study"]:
        _print_study(report["study"])


def job_rows(conclusions: dict[str, Any], *, in_full: bool) -> list[tuple[str, str]]:
    """What a review or a gate came to and, `in_full`, the outcomes and the brief."""
    from isaes.document.job import facts, findings
    from isaes.sdk.job import JobRecord

    if not conclusions["job"]:
        return []
    job = JobRecord.model_validate(conclusions["job"])
    rows = [(f"{each['claim']} {each['assessment']}", each["rationale"]) for each in conclusions["reviews"]]
    return rows + [(each.name, each.text) for each in (*findings(job), *(facts(job) if in_full else ()))]


def _finding(finding: dict[str, Any], *, located: bool) -> tuple[str, str]:
    place = finding["dataset"] or finding["file"]
    text = finding["summary"] + (f"  ({place})" if located and place else "")
    if finding["accepted"]:
        return "accepted", f"{text} Reason: {finding['accepted']}"
    return finding["status"], text


def _print_study(study: dict[str, Any]) -> None:
    members, inputs = study["members"], study["parameters"]
    print()
    print_rows([("Study", study["description"] + (f"; the worst {SHOWN_RUNS}" if len(members) > SHOWN_RUNS else ""))])
    rows = (
        (
            member["name"],
            *(str(member["parameters"].get(name, "")).removesuffix(".0") for name in inputs),
            member["verdict"].replace("_", " "),
            *(
                format_measurement(each["value"], each["standard_error"]) if each else ""
                for each in member["results"][:2]
            ),
            textwrap.shorten(member["finding"]["summary"], 70, placeholder="…") if member["finding"] else "",
        )
        for member in members[:SHOWN_RUNS]
    )
    print_table(("Run", *inputs, "Verdict", *study["quantities"][:2], "Worst finding"), rows)


def print_rows(rows: Iterable[tuple[str, str | None]]) -> None:
    """Labelled lines; one with nothing to say is left out."""
    said = [(_text(label), _text(text)) for label, text in rows if text]
    console, margin = Console(), max(len(label) for label, _ in said) + 2
    for label, text in said:
        label.stylize("bold")
        label.pad_right(margin - len(label))
        # A path stays on one line, to be copied; a file or pipe has no width to wrap to.
        wrapped = console.is_terminal and label.plain.strip() != "Report"
        lines = textwrap.wrap(text.plain, max(console.width - margin, 30)) if wrapped else [text.plain]
        console.print(label + Text(f"\n{'':{margin}}".join(lines), text.style), soft_wrap=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(_text(heading))
    table.columns[0].no_wrap = True
    for row in rows:
        table.add_row(*map(_text, row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def print_progress(text: str) -> None:
    Console(stderr=True).print(_text(f"· {text}"), style="dim", no_wrap=True, overflow="ellipsis")


def complain(text: str) -> None:
    Console(stderr=True).print(_text(f"isaes: {text}"), soft_wrap=True)


def _estimate(estimate: dict[str, Any]) -> str:
    value = format_measurement(estimate["value"], estimate["standard_error"], estimate["unit"])
    return f"{estimate['column']} = {value}  ({estimate['dataset']})"


def _text(text: str) -> Text:
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text), COLOURS.get(text.replace(" ", "_"), ""))
