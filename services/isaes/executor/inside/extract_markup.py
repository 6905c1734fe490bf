"""HTML, JATS and other XML as blocks, tables and links. No DTD or external entity is loaded."""

import html
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from .extract_answer import Answer

HTML = re.compile(r"<(?:!doctype html|html|head|body|meta|title|div|p|h1|table)[\s>]", re.IGNORECASE)
UNSEEN = {"script", "style", "template", "noscript", "head", "nav", "svg", "annotation", "annotation-xml"}
INLINE = {
    *("a", "abbr", "b", "cite", "code", "del", "em", "font", "i", "ins", "kbd", "mark", "q", "s", "samp", "small"),
    *("span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr", "br", "img", "math", "bold", "italic", "sc"),
    *("underline", "monospace", "xref", "ext-link", "uri", "email", "named-content", "styled-content", "break"),
    *("inline-formula", "inline-graphic", "roman", "overline", "sans-serif"),
}
KINDS = {
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6", "title", "article-title"), "heading"),
    **dict.fromkeys(("caption", "figcaption"), "caption"),
    "abstract": "abstract",
    "ref": "reference",
}
WHOLE = {"ref", "contrib", "aff", "pub-date", "disp-formula"}
"""One block each, whatever elements they hold."""
LINK_KINDS = {
    **dict.fromkeys(("img", "graphic", "inline-graphic"), "figure"),
    **dict.fromkeys(("supplementary-material", "inline-supplementary-material", "media"), "supplement"),
}
FORMULAS = {"msup": "{}^{}", "msub": "{}_{}", "msubsup": "{}_{}^{}", "mfrac": "({})/({})"}
RAISED = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
MAX_SPAN, MAX_CELLS = 100, 200_000


def read_markup(content: bytes, opening: str, encoding: str, answer: Answer) -> bool:
    """False if the content is not markup."""
    root: Any
    if not re.match(r"<[?!A-Za-z]", opening):
        return False
    is_xml = re.match(r"<\?xml|<!DOCTYPE (?!html)|<article[^>]*(?:xmlns|-type=)|<article>\s*<front", opening)
    if re.search(r"<html[\s>]", opening, re.IGNORECASE) or (not is_xml and HTML.search(opening)):
        declared = encoding == "utf-16" or re.search(r"<meta[^>]+charset", opening, re.IGNORECASE)
        parser: Any = etree.HTMLParser(encoding=None if declared else "utf-8", no_network=True)
        answer.facts["format"] = "html"
        if "<html" in opening.lower() and not re.search(rb"(?i)</(?:html|body)", content.replace(b"\0", b"")):
            answer.omit("The page has no closing tag, so it may be truncated.")
    elif is_xml or content.rstrip().endswith(b">"):
        parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True, recover=True)
        answer.facts["format"] = "xml"
    else:
        return False
    answer.facts["extractor"] = f"lxml {etree.__version__}"
    root = etree.fromstring(content, parser)
    if root is None or any(error.level_name == "FATAL" for error in parser.error_log):
        answer.omit("The markup is truncated or malformed, so some of it may be missing.")
    if root is not None:
        for element in root.iter(etree.Element):
            element.tag = re.sub(r"[^\w-]", "", re.split("[}:]", element.tag)[-1]).lower() or "span"
        describe(root, answer)
        read_blocks(root, "paragraph", answer)
        abstract = any(block["kind"] == "abstract" for block in answer.blocks)
        prose = (block["end"] - block["start"] for block in answer.blocks if block["kind"] == "paragraph")
        # A landing page has menus and notices beside its abstract, but no long paragraphs to speak of.
        landing = sum(size for size in prose if size > 200) < 1500
        answer.facts["abstract_only"] = abstract and (root.find(".//body") is None if is_xml else landing)
    return True


def describe(root: Any, answer: Answer) -> None:
    meta = {each.get("name", "").lower(): each.get("content", "") for each in root.iter("meta")}
    titles = root.xpath("//front//article-title") or root.xpath("//title")
    title = meta.get("citation_title") or meta.get("dc.title") or (words(titles[0]) if titles else "")
    doi = root.xpath("string(//article-meta/article-id[@pub-id-type='doi'])")
    answer.identify(title, doi or meta.get("citation_doi") or meta.get("dc.identifier", ""))
    answer.add_link(meta.get("citation_pdf_url", ""), "PDF", "full_text")
    for element in root.iter("a", "ext-link", "self-uri", *LINK_KINDS):
        for name, url in element.items():
            if name.endswith("href") or name == "src":
                answer.add_link(url, element.get("alt") or words(element), LINK_KINDS.get(element.tag, ""))
    if any(html.unescape(entity.text) == entity.text for entity in root.iter(etree.Entity)):
        answer.omit("The XML's own entities were not expanded.")


def read_blocks(element: Any, kind: str, answer: Answer) -> None:
    if answer.full or is_unseen(element):
        return
    if {"abstract", "ltx_abstract"} & {*element.get("class", "").lower().split(), element.get("id", "").lower()}:
        kind = "abstract"
    kind = KINDS.get(element.tag, kind)
    if element.tag == "table" and element.find(".//table") is None:
        captions = element.xpath("caption | ancestor::table-wrap/label | ancestor::table-wrap/caption | ../figcaption")
        answer.add_table(" ".join(map(words, captions)), rows_of(element, answer))
    elif element.tag in WHOLE:
        answer.add(kind, words(element))
    else:
        run = [element.text or ""]
        for child in element:
            if isinstance(child.tag, str) and (child.tag not in INLINE or child.xpath(".//p | .//table")):
                answer.add(kind, " ".join("".join(run).split()))
                run = []
                if not captions_a_table(child):
                    read_blocks(child, kind, answer)
            else:
                run += pieces(child)
            run.append(child.tail or "")
        answer.add(kind, " ".join("".join(run).split()))


def captions_a_table(element: Any) -> bool:
    if element.tag == "figcaption":
        return bool(element.xpath("../table[not(.//table)]"))
    return element.tag in ("label", "caption") and bool(element.xpath("parent::table-wrap//table"))


def rows_of(table: Any, answer: Answer) -> list[list[str]]:
    """A cell that spans is repeated, so that every value stays under its heading."""
    grid: dict[int, dict[int, str]] = {}
    lines, cells = list(table.iter("tr")), 0
    for top, line in enumerate(lines):
        left, row = 0, grid.setdefault(top, {})
        for cell in line.iterchildren("td", "th"):
            while left in row:
                left += 1
            text, height, width = words(cell), span(cell, "rowspan"), span(cell, "colspan")
            for below in range(top, min(top + height, len(lines))):
                grid.setdefault(below, {}).update(dict.fromkeys(range(left, left + width), text))
            cells += height * width
        if cells > MAX_CELLS:
            answer.omit(f"A table was cut at {MAX_CELLS:,} cells.")
            break
    return [[row.get(column, "") for column in range(max(row) + 1)] for row in grid.values() if row]


def span(cell: Any, name: str) -> int:
    written = re.match(r"\s*([1-9]\d{0,3})", cell.get(name, ""))
    return min(int(written[1]), MAX_SPAN) if written else 1


def words(element: Any) -> str:
    return " ".join("".join(pieces(element)).split())


def pieces(element: Any) -> Iterator[str]:
    """An element's text, with exponents and fractions kept apart from the digits beside them."""
    if element.tag is etree.Entity:
        yield html.unescape(element.text)
    elif not isinstance(element.tag, str) or is_unseen(element):
        return
    elif element.tag in FORMULAS and len(element) == FORMULAS[element.tag].count("{}"):
        yield FORMULAS[element.tag].format(*map(words, element))
    elif element.tag == "alternatives" and (formula := element.find("math")) is not None:
        yield from pieces(formula)
    else:
        text = (element.text or "") + "".join("".join(pieces(child)) + (child.tail or "") for child in element)
        if element.tag == "sup" and text.strip():
            yield text.translate(RAISED) if re.fullmatch(r"[-+−–\d\s]+", text) else f"^{text}"
        elif element.tag == "msqrt":
            yield f"√({text})"
        elif element.tag in ("br", "break") or not (element.tag in INLINE or element.tag in ("mi", "mn", "mo")):
            yield f" {text} "
        else:
            yield text


def is_unseen(element: Any) -> bool:
    hidden = re.search(r"display\s*:\s*none", element.get("style", ""))
    return element.tag in UNSEEN or "hidden" in element.attrib or bool(hidden)
