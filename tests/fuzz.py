"""Fuzzes our own parsers: `make fuzz`. A finding is an unexplained error, a hang, or memory past the cap.

An input's first byte chooses the target. Each distinct finding is kept in the given folder; the search goes on.
"""

import contextlib
import gzip
import os
import random
import re
import resource
import signal
import sys
import traceback
from functools import partial
from pathlib import Path

import atheris

TESTS = Path(__file__).parent
MEMORY_BYTES = 2 << 30
CPU_SECONDS_AN_INPUT = 2
MAX_BYTES = 2**16
WORD = re.compile(rb"[-+]?\d[\d.]*(?:e[-+]?\d+)?|\w+")
AWKWARD = [
    b"",
    b"0",
    b"-1",
    b"nan",
    b"inf",
    b"1e999",
    b"1e-320",
    b"1e308",
    b"9" * 12,
    b"9" * 5000,
    b"1.2.3",
    b".",
    b"x",
]
AWKWARD += [each.encode() for each in ("²", "٣", "${T}", "(", "{", "[", '"', "\n")]

os.environ |= {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
with atheris.instrument_imports(include=["isaes", "isaes_plugins"]):
    from isaes.document.binding import bind
    from isaes.science.config import parse_config
    from isaes.sdk.analysis import Analysis, Quantity
    from isaes.sdk.conformance import check_reading
    from isaes.sdk.errors import BadInput, Unreadable
    from isaes.sdk.reader import Folder, RunFile
    from isaes.sdk.reading import Parameter
    from isaes_plugins.methods.expression import parse
    from isaes_plugins.readers import isaes_readers

    READERS = sorted(isaes_readers(), key=lambda reader: -reader.priority)

ANALYSIS = Analysis(
    id="A1",
    method="order",
    title="Order",
    origin="read",
    values={"order": 2.003, "mean": 301.2, "se": 0.4, "pairs": [{"gap": -0.00123}], "steps": 20000, "drift": 0.125},
    quantities={"mean": Quantity(unit="K", error="se"), "drift": Quantity(percent=True)},
)
CLAIM = "At {{A1.mean}} K, {{A1.pairs[0].gap}} is −1.23×10⁻³: second-order, 12.5% over twenty thousand, or 20,000."


class Hang(BaseException):
    """Passes through a parser's own handlers."""


def main(out, seconds):
    for name in ("corpus", "findings"):
        (out / name).mkdir(parents=True, exist_ok=True)
    targets = [
        ("formula", formula, b"a*exp(-x/tau)^2 + 1e-3*sin(2*pi*x)"),
        ("claim", claim, CLAIM.encode()),
        ("isaes.toml", config, (TESTS.parent / "examples/melt/isaes.toml").read_bytes()),
        ("isaes.toml", config, (TESTS.parent / "examples/orbit/run/isaes.toml").read_bytes()),
        *file_targets(out / "input"),
    ]
    for number, (_, _, seed) in enumerate(targets):
        (out / "corpus" / f"seed-{number}").write_bytes(bytes([number]) + seed)

    def attempt(data):
        if not data:
            return
        name, target, _ = targets[data[0] % len(targets)]
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS_AN_INPUT)
            try:
                target(data[1:])
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except (Exception, Hang) as error:  # noqa: BLE001 (whatever escapes a parser is a finding)
            keep(error, name, data[1:], out / "findings")

    signal.signal(signal.SIGVTALRM, hang)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    options = [f"-max_total_time={seconds}", f"-max_len={MAX_BYTES}", f"-artifact_prefix={out}/findings/"]
    options += ["-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(out / "corpus"), *options], attempt, custom_mutator=mutate)
    atheris.Fuzz()


def formula(data):
    with contextlib.suppress(BadInput):
        parse(data.decode(errors="replace"))({"a": 1.0, "x": 2.0, "tau": 3.0})


def claim(data):
    with contextlib.suppress(BadInput):
        bind(data.decode(errors="replace"), "text", analyses=[ANALYSIS], parameters=[Parameter(name="dt", value=0.005)])


def config(data):
    with contextlib.suppress(BadInput):
        parse_config(data, "isaes.toml")


def file_targets(scratch):
    """One for each file of each sample run: the input takes that file's place."""
    for run in [*sorted((TESTS / "fuzz_samples").iterdir()), TESTS / "readers/openfoam/restart"]:
        paths = {path.relative_to(run).as_posix(): path for path in sorted(run.rglob("*")) if path.is_file()}
        files = {name: RunFile(name, path, path.stat().st_size) for name, path in paths.items()}
        for name, file in files.items():
            yield name, partial(read, name, files, scratch), file.content()
    for name in ("exploded", "unconverged", "nve", "screen"):
        seed = gzip.decompress((TESTS / f"readers/gromacs/{name}.log.gz").read_bytes())
        yield "md.log", partial(read, "md.log", {}, scratch), seed


def read(name, neighbours, scratch, data):
    folder = Folder(neighbours | {name: RunFile(name, scratch, scratch.write_bytes(data))})
    # A deck is parsed only on behalf of the output beside it.
    is_deck = name in ("in.melt", "rc.cir", "system/controlDict")
    for file in folder.files.values() if is_deck else [folder.files[name]]:
        with contextlib.suppress(Unreadable):
            if file.size and (reader := next((each for each in READERS if each.recognises(file)), None)):
                check_reading(reader.read(file, folder))


def mutate(data, limit, seed):
    """Beside libFuzzer's edits of bytes: an awkward word, a lost line, a cut, or a stretch that shows slow patterns."""
    chance, target, text = random.Random(seed), data[:1], data[1:]
    at = chance.randrange(len(text) + 1)
    match chance.choices(["bytes", "word", "line", "cut", "stretch"], [8, 12, 3, 1, 1])[0]:
        case "word" if word := WORD.search(text, at):
            text = text[: word.start()] + chance.choice(AWKWARD) + text[word.end() :]
        case "line":
            text = text[:at] + text[at:].partition(b"\n")[2]
        case "cut":
            text = text[:at]
        case "stretch":
            text = text[:at] + text[at : at + chance.randint(1, 2)] * 12_000 + text[at:]
        case _:
            text = atheris.Mutate(text or b" ", limit - 1)
    return (target + text)[:limit]


def hang(*_):
    raise Hang


def keep(error, name, data, findings):
    ours = [
        frame for frame in traceback.extract_tb(error.__traceback__) if re.search(r"isaes(_plugins)?/", frame.filename)
    ]
    place = f"{Path(ours[-1].filename).stem}-{ours[-1].lineno}" if ours else "outside"
    folder = findings / f"{type(error).__name__}-{place}"
    if not folder.exists():
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_bytes(data)
        (folder / "traceback").write_text("".join(traceback.format_exception(error)))
        print(f"Finding: {folder}", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
