"""The Documentation tab: the manual in docs/, as pages."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from fastapi import Response
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from isaes.gateway.workbench.pages import Pages
from isaes.gateway.workbench.visit import HEADERS, Visit
from isaes.sdk.errors import NotFound

pages = Pages()

_IN_WHEEL = Path(__file__).parent / "manual"
MANUAL = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[4] / "docs"
FIRST = "workbench"
_PAGE_LINK = re.compile(r"([\w-]+)\.md(#.*)?")


@dataclass(frozen=True)
class Topic:
    name: str
    title: str
    html: Markup
    sections: list[tuple[str, str]]
    """The anchor and words of each second-level heading."""


@pages.get("/docs")
async def contents(visit: Visit) -> Response:
    words = visit.query.get("q", "").casefold().split()
    texts = {name: text for name, text in _texts().items() if all(word in text.casefold() for word in words)}
    found = sorted(texts, key=lambda name: -sum(texts[name].casefold().count(word) for word in words))
    openings = {name: _opening(texts[name]) for name in found}
    return visit.render("documentation.html", titles=_titles(), topic=None, openings=openings)


@pages.get("/docs/{name}")
async def topic_page(visit: Visit, name: str) -> Response:
    if name not in _texts():
        raise NotFound(f"The documentation has no page {name[:80]!r}.")
    return visit.render("documentation.html", titles=_titles(), topic=_topic(name))


@pages.get("/docs/images/{name}")
async def picture(visit: Visit, name: str) -> Response:
    if not (path := _pictures().get(name)):
        raise NotFound(f"The documentation has no picture {name[:80]!r}.")
    return Response(path.read_bytes(), headers=HEADERS, media_type="image/png")


@cache
def _texts() -> dict[str, str]:
    paths = sorted(MANUAL.glob("*.md"), key=lambda path: (path.stem != FIRST, path.stem))
    return {path.stem: path.read_text(encoding="utf-8") for path in paths}


def _titles() -> dict[str, str]:
    return {name: text.partition("\n")[0].lstrip("# ").replace("`", "") for name, text in _texts().items()}


def _opening(text: str) -> str:
    """The first paragraph, without its markup."""
    paragraph = next((each for each in text.split("\n\n") if re.match(r"`?\w", each)), "")
    return re.sub(r"\]\(.*?\)|[`*\[]", "", paragraph)


def _pictures() -> dict[str, Path]:
    return {path.name: path for path in MANUAL.glob("images/*.png")}


@cache
def _topic(name: str) -> Topic:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = markdown.parse(_texts()[name])
    sections, seen = [], Counter[str]()
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            words = "".join(each.content for each in following.children or ())
            slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            anchor = f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1
            token.attrSet("id", anchor)
            if token.tag == "h2":
                sections.append((anchor, words))
        # The content security policy allows no style attribute.
        if token.attrs.pop("style", None) == "text-align:right":
            token.attrSet("class", "n")
        _relink(token.children or [])
    html = markdown.renderer.render(tokens, markdown.options, {})
    html = html.replace("<table>", '<div class="scroll" tabindex="0"><table>').replace("</table>", "</table></div>")
    return Topic(name, _titles()[name], Markup(html), sections)


def _relink(inline: list[Token]) -> None:
    """A link to a file that only a checkout has is left as its words."""
    opened = None
    for token in inline:
        if token.type == "link_open":
            opened, target = token, str(token.attrs["href"])
            if page := _PAGE_LINK.fullmatch(target):
                token.attrSet("href", f"/docs/{page[1]}{page[2] or ''}")
            token.hidden = not (page or target.startswith(("#", "https://")))
        elif token.type == "link_close" and opened:
            token.hidden = opened.hidden
