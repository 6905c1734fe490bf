"""true quotations taken with pdftotext, and falsified ones, from the PDFs in the folder ISAES_BENCHMARK_PDFS"""

import asyncio
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from benchmarks.extraction import open_extractor, pdfs
from benchmarks.measure import print_table
from isaes.document.quotation import Missing, Span, find_quotation

COUNT = 1000
WORD = re.compile(r"\b[a-z]{3,}\b")


def main() -> None:
    if not (files := pdfs()):
        return
    chance = random.Random(0)
    texts = asyncio.run(_retained(files))
    sentences = {file: found for file in files if (found := _sentences(file))}
    # By turns, so that no long document outweighs the rest.
    for found in sentences.values():
        chance.shuffle(found)
    turns = sorted((turn, file, each) for file, found in sentences.items() for turn, each in enumerate(found))
    true = [(file, sentence) for _, file, sentence in turns]
    tried, accepted = Counter[str](), Counter[str]()
    for file, quote in true[:COUNT]:
        result = find_quotation(quote, texts[file])
        tried["true"] += 1
        accepted["true"] += isinstance(result, Span)
        if isinstance(result, Missing):
            print(f"Refused, {file.name}: {quote!r}\n  {result.reason} {result.nearest!r}", file=sys.stderr)
    for kind, share in (("digit", COUNT // 3), ("sign", COUNT // 3), ("word", COUNT - 2 * (COUNT // 3))):
        for file, quote in true:
            false = _falsify(quote, kind, chance)
            if false and tried[kind] < share and not any(false in each for each in sentences[file]):
                tried[kind] += 1
                if isinstance(find_quotation(false, texts[file]), Span):
                    accepted[kind] += 1
                    print(f"Accepted, {file.name}: {false!r}\n  for {quote!r}", file=sys.stderr)
    print(f"{len(sentences)} PDFs\n")
    rows = ((kind if kind == "true" else f"one changed {kind}", count, accepted[kind]) for kind, count in tried.items())
    print_table(("quotations", "tried", "accepted"), rows)


async def _retained(files: list[Path]) -> dict[Path, str]:
    async with open_extractor() as extractor:
        return {file: (await extractor.extract(file, ()))[0].text for file in files}


def _sentences(file: Path) -> list[str]:
    """Whole sentences of prose, each within one of pdftotext's paragraphs. The retained text has no say in this."""
    text = subprocess.run(["pdftotext", file, "-"], capture_output=True, check=True).stdout.decode(errors="replace")
    paragraphs = (" ".join(paragraph.split()) for paragraph in re.split(r"\n\n|\f", text))
    found = (each for paragraph in paragraphs for each in re.split(r"(?<=[a-z)\]][.?!]) (?=[A-Z])", paragraph))
    whole = (each for each in found if re.fullmatch(r"[A-Z].{40,300}[.?!]", each))
    return sorted({each for each in whole if len(WORD.findall(each)) >= max(6, len(each.split()) / 2)})


def _falsify(quote: str, kind: str, chance: random.Random) -> str | None:
    pattern = {"digit": r"[0-9]", "sign": r"[−+<>=]|-(?=\d)|(?<=[ (])(?=\d)", "word": WORD.pattern}[kind]
    if not (places := list(re.finditer(pattern, quote))):
        return None
    place = chance.choice(places)
    old = place.group()
    choices = {
        "digit": [*"0123456789", old + "0", ""],
        "sign": {"": ["-", "−"], "+": ["-"], "<": [">"], ">": ["<"], "=": ["≠", "<"]}.get(old, ["+", ""]),
        "word": [f"not {old}", f"un{old}", f"{old}s", old[:-1], "", chance.choice(WORD.findall(quote))],
    }[kind]
    return quote[: place.start()] + chance.choice([each for each in choices if each != old]) + quote[place.end() :]
