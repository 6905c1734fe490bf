"""Describes a bundle as an RO-Crate 1.1, for repositories and other tools."""

import json
from collections.abc import Sequence
from pathlib import PurePosixPath
from urllib.parse import quote

from isaes.document.bundle.archive import Member
from isaes.document.bundle.contents import CRATE
from isaes.sdk.report import Report

SPECIFICATION = "https://w3id.org/ro/crate/1.1"
MEDIA_TYPES = {
    ".bib": "application/x-bibtex",
    ".csv": "text/csv",
    ".html": "text/html",
    ".json": "application/json",
    ".jsonl": "application/jsonl",
    ".pdf": "application/pdf",
    ".png": "image/png",
    ".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    ".py": "text/x-python",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}


def crate(report: Report, date: str, files: Sequence[Member], omitted: Sequence[Member]) -> bytes:
    def ids(prefix: str) -> list[dict[str, str]]:
        return [{"@id": quote(each.name)} for each in files if each.name.startswith(prefix)]

    absent = [_described(each) | {"@id": f"#omitted/{quote(each.name)}", "@type": "CreativeWork"} for each in omitted]
    graph = [
        {"@id": CRATE, "@type": "CreativeWork", "conformsTo": {"@id": SPECIFICATION}, "about": {"@id": "./"}},
        {
            "@id": "./",
            "@type": "Dataset",
            "name": report.title,
            "description": f"{report.question} Verdict: {report.verdict}. {report.summary}".strip(),
            "datePublished": date,
            "license": {"@id": "#rights"},
            "hasPart": ids(""),
            "mentions": [{"@id": "#report"}, *({"@id": each["@id"]} for each in absent)],
        },
        {
            "@id": "#rights",
            "@type": "CreativeWork",
            "name": "No licence is granted",
            "description": "Inputs and sources remain under the terms of their owners.",
        },
        {"@id": "#isaes", "@type": "SoftwareApplication", "name": "ISAES", "version": report.isaes_version},
        {
            "@id": "#report",
            "@type": "CreateAction",
            "name": f"Examination of {report.run_name}",
            "instrument": {"@id": "#isaes"},
            "object": ids("inputs/"),
            "result": ids("report."),
        },
        *({"@id": quote(each.name), "@type": "File"} | _described(each) for each in files),
        *absent,
    ]
    return json.dumps({"@context": f"{SPECIFICATION}/context", "@graph": graph}, indent=1).encode() + b"\n"


def _described(member: Member) -> dict[str, str]:
    return {
        "name": member.name,
        "contentSize": str(member.size),
        "encodingFormat": MEDIA_TYPES.get(PurePosixPath(member.name).suffix, "application/octet-stream"),
        "identifier": f"sha256:{member.sha256}",
    }
