"""Plain text, Markdown and delimited tables. Prose is kept as written, so no asterisk or underscore is lost."""

import csv
import io
import re

from .extract_answer import Answer

HEADING = re.compile(r"^(#{1,6} .*)$", re.MULTILINE)
RULE = re.compile(r"^ *\|? *:?-+:? *(?:\| *:?-+:? *)+\|? *$", re.MULTILINE)
LINK = re.compile(r"(!?)\[([^\]\[\n]{0,200})\]\(([^\s)]{1,2000})[^)\n]{0,200}\)|(https?://[^\s<>\"]*[^\s<>\".,;:)\]])")
NUMBER = re.compile(r"[-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?")


def read_text(text: str, answer: Answer) -> None:
    text = re.sub(r"\r\n?", "\n", text)
    if rows := delimited(text):
        answer.facts["format"] = "csv"
        answer.add_table(" ".join(re.findall(r"^#(.*)", text, re.MULTILINE)).strip(), rows)
        return
    heading = HEADING.search(text)
    answer.facts["format"] = "markdown" if heading or RULE.search(text) or "](" in text else "text"
    answer.identify(heading.group().lstrip("#") if heading else "", "")
    for paragraph in re.split(r"\n\s*\n", HEADING.sub(r"\n\1\n", text)):
        lines = paragraph.strip().split("\n")
        if len(lines) > 2 and RULE.match(lines[1]):
            cells = (re.split(r"(?<!\\)\|", re.sub(r"^\s*\||\|\s*$", "", line)) for line in [lines[0], *lines[2:]])
            answer.add_table("", [[cell.strip() for cell in row] for row in cells])
        else:
            answer.add("heading" if HEADING.match(lines[0]) else "paragraph", paragraph)
    for picture, label, url, bare in LINK.findall(text):
        answer.add_link(url or bare, label, "figure" if picture else "")


def delimited(text: str) -> list[list[str]]:
    """Rows of equal length with a number among them. Commas are tried last, since they may be decimal."""
    body = re.sub(r"^#.*\n", "", text, flags=re.MULTILINE)
    for delimiter in "\t;,":
        try:
            rows = [row for row in csv.reader(io.StringIO(body), delimiter=delimiter) if "".join(row).strip()]
        except csv.Error:
            continue
        if len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows):
            rows = [[" ".join(cell.split()) for cell in row] for row in rows]
            if any(NUMBER.fullmatch(cell) for row in rows for cell in row):
                return rows
    return []
