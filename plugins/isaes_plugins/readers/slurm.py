"""The output of a Slurm job: how the job ended, and whatever the solver printed into it."""

import contextlib
import functools
import re
from dataclasses import dataclass
from typing import Literal

from isaes.sdk.errors import Unreadable
from isaes.sdk.plugins import Plugins
from isaes.sdk.reader import HEAD_BYTES, MAX_FILE_BYTES, Folder, Reader, RunFile
from isaes.sdk.reading import Message, Progress, Reading
from isaes.sdk.rows import plain_lines
from isaes_plugins.readers.restarts import beside

_DEFAULT_NAME = re.compile(r"slurm[-_.]\d+(_\d+)?\.(out|err|log)")
_ASK_HOW_JOBS_ENDED = ("lammps-log", "gromacs-log")
_JOB_NUMBER = re.compile(r"(.*?)(\d{3,})(_\d+)?\.\w+")
_ENDINGS: dict[bytes, Literal["cut_short", "crashed"]] = {
    # The cause comes first: a kill by the scheduler also makes tasks die of signals and exit with errors.
    rb"\*\*\* (?:JOB|STEP) \S+ .*CANCELLED AT .* DUE TO ": "cut_short",
    rb"[Dd]etected \d+ oom[-_]kill event|task\S* [\d,-]+: Out Of Memory|[Ee]xceeded (?:job |step )?memory limit": (
        "cut_short"
    ),
    rb"error: Node failure on|\*\*\* (?:JOB|STEP) .*UNCORRECTABLE MEMORY ERROR": "cut_short",
    rb"Segmentation fault|Bus error|Illegal instruction|Floating point exception(?! trapping)|Aborted +\(core dumped\)"
    rb"|exited on signal (?:4|6|7|8|11)\b": "crashed",
    rb"srun: error: .*Exited with exit code [1-9]|\*\*\* (?:JOB|STEP) .*FAILED \(non-zero exit code": "crashed",
    rb"\*\*\* (?:JOB|STEP) \S+ .*CANCELLED AT": "cut_short",
    rb"line \d+: +\d+ Killed|srun: error: .*: (?:Killed|Terminated)|exited on signal (?:9|15)\b": "cut_short",
}
# Not tied to the start of a line, since the scheduler writes into the middle of the solver's last one.
_SCHEDULER = re.compile(
    rb"(?:slurmstepd[\w.-]*: |srun: |\[\d{4}-\d\d-\d\dT[\d:.]+\] error: |/\S*slurm_script: line ).*\n?"
)


@dataclass(frozen=True)
class _SolverOutput(RunFile):
    """The job's output without the scheduler's words."""

    text: bytes = b""

    def head(self) -> bytes:
        return self.text[:HEAD_BYTES]

    def content(self, limit: int = MAX_FILE_BYTES) -> bytes:
        return self.text


def _read(file: RunFile, folder: Folder) -> Reading:
    content = plain_lines(file.content())
    ending = _ending(file.name, content)
    output = _SolverOutput(file.name, file.path, file.size, file.witness, _without_scheduler(content))
    reader = _reader_of(output)
    try:
        reading = _read_solver_output(output, reader, folder)
    except Unreadable:
        if ending is None:
            raise
        reading = Reading()
    if ending is None or any(each.ending == "crashed" for each in reading.progress):
        return reading  # The solver's own error says more than its exit code.
    unfinished = [each for each in reading.progress if each.ending == "cut_short" and each.file == file.name]
    reading.progress = [each for each in reading.progress if each.file != file.name]
    if later := _later_jobs(file, folder):
        resumed = reader and reader.priority > 0 and any(map(reader.recognises, later)) and ending.ending == "cut_short"
        advice = f"A later job, {later[-1].name}, ran in this folder; make sure that it took up the work."
        severity: Literal["note", "warning"] = "note" if resumed else "warning"
        reading.messages.append(
            Message(severity=severity, text=ending.detail or "", file=file.name, line=ending.line, advice=advice)
        )
    elif not _told_by_a_log(file, folder):
        extent = (
            unfinished[0].model_dump(include={"solver", "done", "requested", "unit"}, exclude_none=True)
            if unfinished
            else {}
        )
        reading.progress.append(ending.model_copy(update=extent))
    return reading


def ended_by_job(progress: Progress, log: RunFile, folder: Folder) -> Progress:
    """For a solver's reader: where its log just stops, the last job beside it may say why."""
    if not stops_silently(progress) or isinstance(log, _SolverOutput):
        return progress
    jobs = [each for each in beside(log, folder, _recognises) if not _later_jobs(each, folder)]
    endings = [ending for each in jobs if (ending := _ending(each.name, plain_lines(each.content())))]
    if len(endings) != 1:
        return progress
    job = endings[0]
    if job.ending == "crashed":  # An error is quoted verbatim, from the file that holds it.
        return progress.model_copy(update=job.model_dump(include={"file", "ending", "detail", "line"}))
    return progress.model_copy(update={"detail": f"{job.detail} ({job.file} line {job.line})"})


def stops_silently(progress: Progress) -> bool:
    return progress.ending == "cut_short" and " stops with no " in (progress.detail or "")


def _told_by_a_log(file: RunFile, folder: Folder) -> bool:
    """Whether a log beside it already gives this job's end as its own."""
    for reader in (each for each in _other_readers() if each.name in _ASK_HOW_JOBS_ENDED):
        for log in beside(file, folder, reader.recognises):
            with contextlib.suppress(Unreadable):
                told = () if _recognises(log) else reader.read(log, folder).progress
                if any(each.file == file.name or f"({file.name} line " in (each.detail or "") for each in told):
                    return True
    return False


def _ending(file: str, content: bytes) -> Progress | None:
    # Whatever ends a job is among the last things in its output, though every task may add a stack trace.
    start = max(len(content) - 2**22, 0)
    for pattern, ending in _ENDINGS.items():
        if found := re.compile(pattern).search(content, start):
            line = content[content.rfind(b"\n", 0, found.start()) + 1 : found.end() + 200].partition(b"\n")[0]
            words = said[0] if (said := _SCHEDULER.search(line)) else line
            detail, number = (
                " ".join(words.decode(errors="replace").split()),
                content.count(b"\n", 0, found.start()) + 1,
            )
            return Progress(file=file, solver="The job", ending=ending, detail=detail, line=number)
    return None


def _without_scheduler(content: bytes) -> bytes:
    """Lines keep their numbers, and a row that the scheduler broke into stays unfinished."""
    if not any(mark in content for mark in (b"slurm", b"srun: ", b"] error: ")):
        return content
    pieces, at = [], 0
    for found in _SCHEDULER.finditer(content):
        pieces.append(content[at : found.start()])
        at = found.end()
    last = max((index for index, piece in enumerate([*pieces, content[at:]]) if piece.strip()), default=0)
    return b"\n".join([*pieces, content[at:]][: last + 1])


def _read_solver_output(output: RunFile, reader: Reader | None, folder: Folder) -> Reading:
    if reader is None:
        raise Unreadable("the output of a job, with no results and no sign of trouble")
    for other in beside(output, folder, lambda each: not _recognises(each) and reader.recognises(each)):
        head = plain_lines(other.head())
        if len(head) > 200 and head in output.content() and other.size >= 0.9 * len(output.content()):
            raise Unreadable(f"a job's copy of {other.name}")
    return reader.read(output, folder)


def _reader_of(output: RunFile) -> Reader | None:
    return next((reader for reader in _other_readers() if output.head() and reader.recognises(output)), None)


@functools.cache
def _other_readers() -> list[Reader]:
    return sorted((each for each in Plugins().readers if each is not READER), key=lambda each: -each.priority)


def _later_jobs(file: RunFile, folder: Folder) -> list[RunFile]:
    """Those with the same name and array index, and a higher job number."""
    own = _JOB_NUMBER.fullmatch(file.plain_name.name)

    def is_later(other: RunFile) -> bool:
        job = _JOB_NUMBER.fullmatch(other.plain_name.name)
        return bool(own and job and job.group(1, 3) == own.group(1, 3) and int(job[2]) > int(own[2]))

    return beside(file, folder, is_later)


def _recognises(file: RunFile) -> bool:
    """By its default name, or by the scheduler's words at its end, since `--output` may give it any name."""
    name = file.plain_name
    if _DEFAULT_NAME.fullmatch(name.name):
        return True
    if not re.fullmatch(r"\.(out|err|log|txt|stdout|stderr|[oe]?\d*)|", name.suffix):
        return False
    with file.path.open("rb") as stream:
        stream.seek(max(file.size - 4096, 0))
        return _SCHEDULER.search(stream.read(min(file.size, 4096))) is not None


READER = Reader("slurm", _recognises, _read, priority=50)
