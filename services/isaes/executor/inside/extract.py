"""Reads the file `source` as `order.json` asks, and writes `answer.json` and page images."""

import json
from pathlib import Path

from .extract_answer import Answer
from .extract_pdf import read_pdf


def main() -> None:
    order, content = json.loads(Path("order.json").read_bytes()), Path("source").read_bytes()
    answer = Answer(order["max_characters"])
    text = content[:4096].decode(encoding(content), errors="replace").lstrip()
    if b"%PDF-" in content[:1024] and not text.startswith(("<", "#")):
        read_pdf(content, answer, order)
    elif order["images_only"]:
        answer.omit("Only a PDF has page images.")
    elif "\0" in text or text.count("\ufffd") > len(text) / 5:
        answer.omit("The file is not a PDF, HTML, XML or text. If it is an archive or office file, export it as one.")
    else:
        # The code travels as source, and compiling these would take as long as reading a short PDF.
        from .extract_markup import read_markup
        from .extract_text import read_text

        if not read_markup(content, text, encoding(content), answer):
            read_text(content.decode(encoding(content), errors="replace"), answer)
    Path("answer.json").write_bytes(answer.finish(expects_text=not order["images_only"]))


def encoding(content: bytes) -> str:
    return "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
