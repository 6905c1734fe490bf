"""Gathers an extraction within its bounds, and says which bound was met."""

import json
import re
from typing import Any

MAX_BLOCKS = 20_000
MAX_LINKS = 500
SEPARATOR = "\n\n"
DOI = re.compile(r"\b10\.\d{4,9}/[^\s\"<>]*[^\s\"<>.,;:)\]]")
SUPPLEMENT = re.compile(r"suppl|supporting.info|\.(?:csv|tsv|xlsx?|zip|t?gz|h5)(?:$|[?\s])", re.IGNORECASE)
PICTURE = re.compile(r"\.(?:png|jpe?g|gif|svg|tiff?|webp)(?:$|\?)", re.IGNORECASE)


class Answer:
    def __init__(self, max_characters: int) -> None:
        self.facts: dict[str, Any] = {"format": "unknown", "complete": True}
        self.blocks: list[dict[str, Any]] = []
        self.full = False
        self._max_characters = max_characters
        self._texts: list[str] = []
        self._tables: list[dict[str, Any]] = []
        self._links: dict[str, dict[str, str]] = {}
        self._limitations: dict[str, None] = {}

    def add(self, kind: str, text: str, **place: object) -> None:
        if self.full or not (text := text.strip()):
            return
        start = self._next_offset()
        if len(self.blocks) == MAX_BLOCKS:
            self.full, text = True, ""
            self.omit(f"Only the first {MAX_BLOCKS:,} blocks were read.")
        elif len(text) > (room := max(self._max_characters - start, 0)):
            # The last word may be half of a number.
            self.full, text = True, "".join(text[:room].rsplit(maxsplit=1)[:-1])
            self.omit(f"The text was cut at the limit of {self._max_characters:,} characters.")
        if text:
            self._texts.append(text)
            self.blocks.append({"kind": kind, "start": start, "end": start + len(text), **place})

    def add_table(self, caption: str, rows: list[list[str]]) -> None:
        self.add("caption", caption)
        start, lines = self._next_offset(), [" | ".join(row) for row in rows]
        self.add("table", "\n".join(lines))
        if self.blocks and self.blocks[-1]["start"] == start:
            whole = rows[: self._texts[-1].count("\n")] if self.full else rows
            self._tables.append({"caption": caption, "rows": whole, "start": start, "end": self.blocks[-1]["end"]})

    def add_link(self, url: str, label: str = "", kind: str = "") -> None:
        url = url.strip()
        if not url or len(url) > 2000 or url in self._links or re.match(r"#|(?!https?:)[\w+.-]+:", url, re.IGNORECASE):
            return
        if not kind and SUPPLEMENT.search(f"{url} {label}"):
            kind = "supplement"
        kind = kind or ("figure" if PICTURE.search(url) else "link")
        self._links[url] = {"kind": kind, "url": url, "label": label[:200]}

    def identify(self, title: str, doi: str) -> None:
        found = DOI.search(doi)
        self.facts |= {"title": " ".join(title.split())[:500], "doi": found.group()[:200] if found else ""}

    def qualify(self, limitation: str) -> None:
        self._limitations[limitation] = None

    def omit(self, limitation: str) -> None:
        self.qualify(limitation)
        self.facts["complete"] = False

    def finish(self, *, expects_text: bool) -> bytes:
        text = SEPARATOR.join(self._texts)
        if not text and expects_text and self.facts["complete"]:
            self.omit("The file holds no text.")
        if unknown := text.count("\ufffd"):
            self.qualify(f"Characters that could not be decoded are shown as \ufffd ({unknown:,} of them).")
        if len(self._links) > MAX_LINKS:
            self.qualify(f"Only {MAX_LINKS} of its {len(self._links):,} links are listed.")
        links = sorted(self._links.values(), key=lambda link: link["kind"] == "link")[:MAX_LINKS]
        parts = {"text": text, "blocks": self.blocks, "tables": self._tables, "links": links}
        whole = self.facts | parts | {"limitations": list(self._limitations)}
        return json.dumps(whole, ensure_ascii=False).encode(errors="replace")

    def _next_offset(self) -> int:
        return self.blocks[-1]["end"] + len(SEPARATOR) if self.blocks else 0
