"""Performs one task inside a sandbox."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from isaes.executor.examining.answer import ANSWER, ORDER, READING, VALUES, Answer, Order, write_answer
from isaes.executor.examining.tasks import Analyse, Store
from isaes.sdk.errors import BadInput, Unreadable
from isaes.sdk.plugins import Plugins
from isaes.sdk.reader import Folder, Reader, RunFile
from isaes.sdk.reading import Reading


def main() -> None:
    order, plugins = Order.model_validate_json(Path(ORDER).read_bytes()), Plugins()
    if not isinstance(order.task, Analyse):
        marker = os.open(READING, os.O_WRONLY | os.O_CREAT)
        plugins.readers = [_watched(reader, order, marker) for reader in plugins.readers]
    with Path(VALUES).open("wb") as values:
        try:
            done = order.task.perform(Store(Path, lambda digest: Path(digest).read_bytes()), plugins)
            answer = write_answer(done, values)
        except BadInput as error:
            answer = Answer(refusal=str(error))
    Path(ANSWER).write_bytes(answer.canonical())


def _watched(reader: Reader, order: Order, marker: int) -> Reader:
    @contextmanager
    def at(file: RunFile) -> Iterator[None]:
        if file.name in order.crashed:
            raise Unreadable(order.crashed[file.name])
        os.pwrite(marker, file.name.encode(), 0)
        # With no handler the alarm ends the process, even in a loop that never returns to Python.
        signal.setitimer(signal.ITIMER_REAL, order.seconds_a_file)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            os.ftruncate(marker, 0)

    def recognises(file: RunFile) -> bool:
        with at(file):
            return reader.recognises(file)

    def read(file: RunFile, folder: Folder) -> Reading:
        with at(file):
            return reader.read(file, folder)

    return Reader(reader.name, recognises, read, reader.priority)
