"""A report's sources for reference managers."""

import json
import re
from collections.abc import Sequence

from isaes.sdk.source import Source

_TEX = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_"}
    # BibTeX counts braces even where they are escaped.
    | {"{": r"\textbraceleft{}", "}": r"\textbraceright{}", "\\": r"\textbackslash{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
)


def bibtex(sources: Sequence[Source]) -> bytes:
    entries = []
    for source in sources:
        work = source.work
        fields = {
            "title": f"{{{_tex(source.label)}}}",
            "author": " and ".join(
                f"{{{_tex(name)}}}" if " and " in name.lower() else _tex(name) for name in work.authors
            ),
            "year": work.year,
            "journal": _tex(work.venue),
            "doi": _verbatim(work.doi),
            "url": _verbatim(source.final_url or ""),
            "note": _note(source),
        }
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
        entries.append(f"@{'article' if work.venue else 'misc'}{{{source.id},\n{lines}}}\n")
    return "\n".join(entries).encode()


def csl_json(sources: Sequence[Source]) -> bytes:
    items = (
        {
            "id": source.id,
            "type": "article-journal" if source.work.venue else "document",
            "title": source.label,
            "author": [{"literal": name} for name in source.work.authors],
            "issued": source.work.year and {"date-parts": [[source.work.year]]},
            "container-title": source.work.venue,
            "DOI": source.work.doi,
            "URL": source.final_url,
            "note": _note(source),
        }
        for source in sources
    )
    known = [{key: value for key, value in item.items() if value} for item in items]
    return json.dumps(known, indent=2, ensure_ascii=False).encode() + b"\n"


def _note(source: Source) -> str:
    return ("Retracted. " if source.work.standing == "retracted" else "") + f"SHA-256 {source.sha256}"


def _tex(text: str) -> str:
    return " ".join(text.split()).translate(_TEX)


def _verbatim(address: str) -> str:
    return re.sub(r"[{}\\\s]", lambda match: f"%{ord(match[0]):02X}", address)
