"""true quotations taken with pdftotext, and falsified ones, from the PDFs in the folder ISAES_BENCHMARK_PDFS"""

import asyncio
import random
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.extraction import open_extractor, pdfs
from benchmarks.measure import print_table
from isaes.document.quotation import Span, find_quotation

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
    # pdftotext sometimes interleaves columns, and what it then gives is no quotation. Its other reading order tells.
    second = {file: _letters(_pdftotext(file, "-raw")) for file in sentences}
    confirmed = [(file, quote) for file, quote in true if _letters(quote) in second[file]]
    trials = {"any sentence of pdftotext's": true[:COUNT], "the same in both its reading orders": confirmed[:COUNT]}
    for kind, share in (("digit", COUNT // 3), ("sign", COUNT // 3), ("word", COUNT - 2 * (COUNT // 3))):
        falsified = ((file, _falsify(quote, kind, chance)) for file, quote in confirmed * 10)
        fresh = {(file, false): None for file, false in falsified if false and false not in sentences[file]}
        trials[f"one changed {kind}"] = list(fresh)[:share]
    rows = []
    for name, quotes in trials.items():
        results = [
            (file, quote, isinstance(find_quotation(quote, texts[file]), Span)) for file, quote in sorted(quotes)
        ]
        rows.append((name, len(quotes), sum(accepted for _, _, accepted in results)))
        for file, quote, accepted in results:
            if accepted == name.startswith("one changed"):
                print(f"{'Accepted' if accepted else 'Refused'} ({name}), {file.name}: {quote!r}", file=sys.stderr)
    print(f"{len(sentences)} PDFs\n")
    print_table(("quotations", "tried", "accepted"), rows)


def _pdftotext(file: Path, *options: str) -> str:
    return subprocess.run(["pdftotext", *options, file, "-"], capture_output=True, check=True).stdout.decode()


def _letters(text: str) -> str:
    return re.sub(r"[\s-]", "", text)


async def _retained(files: list[Path]) -> dict[Path, str]:
    async with open_extractor() as extractor:
        return {file: (await extractor.extract(file, ()))[0].text for file in files}


def _sentences(file: Path) -> list[str]:
    """Whole sentences of prose, each within one of pdftotext's paragraphs. The retained text has no say in this."""
    text = _pdftotext(file)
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
    choices: list[str] = {
        "digit": [*"0123456789", old + "0", ""],
        "sign": {"": ["-", "−"], "+": ["-"], "<": [">"], ">": ["<"], "=": ["≠", "<"]}.get(old, ["+", ""]),
        "word": [f"not {old}", f"un{old}", f"{old}s", old[:-1], "", chance.choice(WORD.findall(quote))],
    }[kind]
    return quote[: place.start()] + chance.choice([each for each in choices if each != old]) + quote[place.end() :]
