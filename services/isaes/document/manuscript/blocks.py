"""The few things that a page can hold."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from isaes.document.outline import spans
from isaes.sdk.claim import BoundNumber
from isaes.sdk.figure import Figure
from isaes.sdk.numbers import format_number

Style = Literal["plain", "strong", "code", "quiet", "pass", "warn", "fail"]
Role = Literal["body", "lead", "item", "detail", "note", "quote", "code"]
TONES: dict[str, Style] = {
    **dict.fromkeys(["pass", "healthy", "supports", "upheld", "finished"], "pass"),
    **dict.fromkeys(["warn", "usable_with_caveats", "mixed", "weakened", "inconclusive", "corrected"], "warn"),
    **dict.fromkeys(
        ["fail", "failed", "defective", "incomplete", "challenges", "refuted", "blocked", "retracted"], "fail"
    ),
}

_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
"""XML cannot hold control characters, and a direction override could make a number read backwards."""


@dataclass(frozen=True)
class Run:
    text: str
    style: Style = "plain"
    target: str | None = None
    """The anchor of its evidence."""
    url: str | None = None


Text = Sequence[Run]


@dataclass(frozen=True)
class Paragraph:
    runs: Text
    role: Role = "body"
    """A `detail` or `quote` belongs to the paragraph above; a `note` stands alone in small type."""
    label: Text = ()
    """Hangs in the margin."""
    anchor: str | None = None


@dataclass(frozen=True)
class Table:
    head: Sequence[str]
    rows: Sequence[Sequence[Text]]
    numeric: Sequence[int] = ()
    """The columns that are set flush right."""
    title: str = ""


@dataclass(frozen=True)
class Picture:
    content: Figure | bytes
    """Bytes are a PNG that a generated program drew."""
    title: str
    caption: Text


Block = Paragraph | Table | Picture


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    headline: str = ""
    """What the section finds, where a few words can say it."""


def text(*parts: str | Run | Iterable[Run] | None) -> Text:
    """Join strings and runs into one printable line."""
    runs: list[Run] = []
    for part in filter(None, parts):
        runs += [Run(part)] if isinstance(part, str) else [part] if isinstance(part, Run) else part
    return [
        Run(re.sub(r"[^\S\xa0]+", " ", printable(run.text)), run.style, run.target, run.url) for run in runs if run.text
    ]


def say(
    *parts: str | Run | Iterable[Run] | None, role: Role = "body", label: Text = (), anchor: str | None = None
) -> Paragraph:
    return Paragraph(text(*parts), role, label, anchor)


def listing(source: str) -> Paragraph:
    return Paragraph([Run("\n".join(printable(source).expandtabs(4).splitlines()), "code")], "code")


def printable(words: str) -> str:
    return _UNPRINTABLE.sub("", words)


def plain(runs: Text) -> str:
    return "".join(run.text for run in runs)


def bound(words: str, numbers: Iterable[BoundNumber], field: str) -> Iterator[Run]:
    """A field's text, with each number linked to its evidence."""
    for part, number in spans(words, numbers, field):
        if not number:
            yield Run(part)
        elif number.kind == "proposal":
            yield from (Run(part), Run(" (proposed)", "quiet"))
        elif number.kind == "cited":
            yield from (Run(part, target=number.citation), Run(f" [{number.citation}]", "quiet"))
        else:
            yield Run(part, target=number.citation or number.analysis or "parameters")


def tag(status: str, word: str | None = None) -> Run:
    return Run(word or status.replace("_", " "), TONES.get(status, "strong"))


def refer(*anchors: str | None) -> list[Run]:
    """Links, of which the first never starts a line."""
    named = enumerate(filter(None, anchors))
    return [run for place, each in named for run in (Run(" " if place else "\xa0"), Run(each, "quiet", each))]


def more(count: int, what: str) -> list[Paragraph]:
    return [say(f"{count:,} more {what} in report.json.", role="note")] if count else []


def in_full(value: object) -> str:
    return format_number(value, 15) if isinstance(value, float) else f"{value:,}" if type(value) is int else str(value)


def shorten(words: str, length: int) -> str:
    """Cut between words where there are any, so that no number loses its last digits."""
    return words if len(words) <= length else words[:length].rsplit(" ", 1)[0] + " …"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
