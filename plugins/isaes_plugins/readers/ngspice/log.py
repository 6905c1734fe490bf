"""What ngspice said, and whether it gave up."""

import re
from collections import Counter

from isaes.sdk.reading import Message, Progress, Reading

_SAID = re.compile(
    r"^(?:Trying gmin = +\S+ |Supplies reduced to +\S+ | *Reference value : +\S+\s*)?"
    r" *((?:fatal error|error|warning|doAnalyses)\b.*|.*simulation(?:\(s\))? (?:aborted|interrupted).*)",
    re.IGNORECASE,
)
_FATAL = re.compile(r"(?i)doAnalyses|fatal error|.*simulation(\(s\))? (aborted|interrupted)")
_ROUTINE = re.compile(
    r"(?i)gmin (incr|step)|source step|no DC value|has no value|dc value used|initialization file|graphics|display"
)
_MEASUREMENT = re.compile(r"(?i)error: +meas")
_ADVICE = {
    "singular matrix": "Give that node a DC path to ground, or break the loop of voltage sources and inductors.",
    "timestep too small": "Look for a discontinuous model or an ideal switch at that node, and soften it.",
}


def read_log(file: str, content: bytes) -> Reading:
    lines = content.decode(errors="replace").split("\n")
    counts: Counter[str] = Counter()
    first: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        if match := _SAID.match(line):
            text = " ".join(match[1].split())
            if text.lower().startswith("error on line"):
                text = " ".join(" ".join([text, *lines[number : number + 2]]).split())
            counts[text] += 1
            first.setdefault(text, number)
    reading = Reading()
    fatal = [text for text in counts if _FATAL.match(text)]
    if fatal:
        errors = [text for text in counts if text.lower().startswith("error")]
        cause = next((text for text in fatal if "too small" in text), [*errors, *fatal][0])
        reading.progress.append(
            Progress(file=file, solver="ngspice", ending="crashed", detail=cause, line=first[cause])
        )
    for text in (text for text in counts if text not in fatal):
        advice = next((advice for words, advice in _ADVICE.items() if words in text.lower()), None)
        is_error = text.lower().startswith("error") and not _MEASUREMENT.match(text)
        # Stepping gmin or the sources is how ngspice finds a hard operating point; it aborts if all of them fail.
        routine = _ROUTINE.search(text)
        if routine and "step" in text.lower() and "failed" not in text:
            continue
        reading.messages.append(
            Message(
                severity="note" if routine else "error" if is_error else "warning",
                text=text,
                file=file,
                line=first[text],
                count=counts[text],
                advice=advice,
            )
        )
    return reading
