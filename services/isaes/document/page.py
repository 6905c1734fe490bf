"""The report as one self-contained HTML page."""

from html import escape

from isaes.sdk.report import Report


def render_page(report: Report) -> str:
    findings = "".join(f"<li>{escape(finding.summary)}</li>" for finding in report.findings)
    return f"<!doctype html><meta charset=utf-8><h1>{escape(report.title)}</h1>{report.verdict}<ul>{findings}</ul>"
