"""Where a command's reports go, what it prints of them, and how it exits."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isaes.cli.terminal import complain, print_report
from isaes.document.formats import FAILED, FORMATS, failures
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import VERDICTS

VERDICT_REACHED = 1
PENDING = 19
INCOMPLETE = 21
DEFAULT_FOLDER = "isaes-reports"


@dataclass(frozen=True)
class Delivery:
    run: Path
    out: Path | None
    formats: tuple[str, ...]
    fail_on: str | None
    as_json: bool

    @classmethod
    def plan(cls, run: Path, out: Path | None, formats: str | None, fail_on: str | None, as_json: bool) -> "Delivery":
        """Checks the options first, so that no work is done for a report that cannot be delivered."""
        names = tuple(name.strip().lower() for name in formats.split(",")) if formats else FORMATS
        if unknown := [name for name in names if name not in FORMATS]:
            raise BadInput(f"There is no format {unknown[0]!r}; the formats are {', '.join(FORMATS)}.")
        if fail_on not in (None, *VERDICTS):
            raise BadInput(f"There is no verdict {fail_on!r}; from best to worst they are {', '.join(VERDICTS)}.")
        if out and inside(out, run):
            raise BadInput(f"--out {out} lies inside the run, which ISAES never writes to; choose a folder outside it.")
        check_writable(out or _default_parent(run))
        return cls(run, out, names, fail_on, as_json)

    @property
    def needed_formats(self) -> list[str]:
        """JSON always, since the summary and the exit code come from it. A bundle holds all the others."""
        return list(FORMATS if "zip" in self.formats else dict.fromkeys(["json", *self.formats]))

    def deliver(self, files: Mapping[str, bytes]) -> int:
        """Writes the formats that were asked for, prints the summary, and returns the exit code."""
        written = self.write(files)
        report = json.loads(files["report.json"])
        if self.as_json:
            sys.stdout.buffer.write(files["report.json"])
        else:
            print_report(report, written)
        print_exports(self._wanted(files), aside=self.as_json)
        if code := shortfall(self._wanted(files), report):
            return code
        order: tuple[str, ...] = VERDICTS
        return VERDICT_REACHED if self.fail_on and order.index(report["verdict"]) >= order.index(self.fail_on) else 0

    def write(self, files: Mapping[str, bytes]) -> list[Path]:
        return write_files(self.out or self._new_folder(), self._wanted(files))

    def _wanted(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        return {name: each for name, each in files.items() if name.split(".")[1] in self.formats}

    def _new_folder(self) -> Path:
        parent = _default_parent(self.run)
        with _writing(parent):
            parent.mkdir(exist_ok=True)
            stem = f"{run_name(self.run)[:80]}-{time.strftime('%Y%m%d-%H%M%S')}"
            try:
                (parent / stem).mkdir()
            except FileExistsError:
                return Path(tempfile.mkdtemp(prefix=f"{stem}-", dir=parent))
        return parent / stem


def shortfall(files: Mapping[str, bytes], report: Mapping[str, Any]) -> int:
    """The exit code of work that is not whole, and otherwise 0."""
    if report["stop_reason"] == "gate_pending":
        return PENDING
    unmet = report["job"] and any(gate["status"] != "met" for gate in report["job"]["gates"])
    return INCOMPLETE if report["status"] != "completed" or unmet or failures(files) else 0


def print_exports(files: Mapping[str, bytes], *, aside: bool) -> None:
    """The bundle's digest, and each export that failed. `aside` keeps standard output for JSON."""
    if "report.zip" in files:
        from isaes.document.bundle.archive import digest_of

        print(f"Manifest digest {digest_of(files['report.zip'])}", file=sys.stderr if aside else sys.stdout)
    for failure in failures(files):
        complain(failure)


def write_files(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Each file appears whole or not at all, and replaces a link of its name instead of writing through it."""
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            draft = folder / f".{name}.{os.getpid()}"
            try:
                draft.write_bytes(content)
                draft.replace(folder / name)
                if name.startswith("report."):
                    # An earlier run's file must not pass for one that failed now, nor its note outlive the failure.
                    (folder / (name.removesuffix(FAILED) if name.endswith(FAILED) else name + FAILED)).unlink(
                        missing_ok=True
                    )
            finally:
                draft.unlink(missing_ok=True)
    return [folder / name for name in files]


def inside(path: Path, run: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(run))


def run_name(path: Path) -> str:
    return os.fsencode(Path(os.path.normpath(path.absolute())).name or "run").decode(errors="replace")


def _default_parent(run: Path) -> Path:
    """Under the working folder, unless that is inside the run or read-only."""
    for place in (Path(), Path(os.path.realpath(run)).parent, Path.home()):
        if not inside(place / DEFAULT_FOLDER, run) and os.access(place, os.W_OK):
            return place / DEFAULT_FOLDER
    raise BadInput("There is no writable folder nearby that is outside the run; name one with --out.")


def check_writable(folder: Path) -> None:
    with _writing(folder):
        existing = next(each for each in (folder.absolute(), *folder.absolute().parents) if each.exists())
        tempfile.TemporaryFile(dir=existing).close()


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"The reports cannot be written to {folder}: {error.strerror}.") from error
