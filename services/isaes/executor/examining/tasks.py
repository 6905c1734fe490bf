"""The work that touches a run's bytes. The same `perform` runs in the service's process and in a sandbox."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from isaes.executor.examining.subjects import subject_of
from isaes.executor.executed import as_run
from isaes.executor.readings import views_of
from isaes.science.analysis import analyse
from isaes.science.config import CONFIG_NAME, Config, parse_config
from isaes.science.holdout import has_holdouts
from isaes.science.reading import read_files
from isaes.sdk.analysis import Analysis
from isaes.sdk.dataset import Table
from isaes.sdk.examination import Examination
from isaes.sdk.expectation import Expectation
from isaes.sdk.plugins import Plugins
from isaes.sdk.reader import Folder, RunFile
from isaes.sdk.reading import RetainedFile, Skipped
from isaes.sdk.record import Record
from isaes.sdk.run import Manifest, ProgramReceipt, View


@dataclass(frozen=True)
class Store:
    """Blobs by their hash."""

    path: Callable[[str], Path]
    read: Callable[[str], bytes]


@dataclass
class Done:
    examinations: list[Examination] = field(default_factory=list)
    tables: list[list[Table]] = field(default_factory=list)
    """For each examination, the values of its datasets."""
    analysis: Analysis | None = None
    results: list[str] = field(default_factory=list)


class Examine(Record):
    """The researcher's view of a run and, if it has holdouts, the investigator's."""

    kind: Literal["examine"] = "examine"
    manifest: Manifest
    receipt: ProgramReceipt | None

    @property
    def config(self) -> Config:
        return as_run(parse_config(self.manifest.config.encode(), CONFIG_NAME), self.manifest.parameters)

    @property
    def withholds(self) -> bool:
        return has_holdouts(self.manifest, self.config)

    def blobs(self) -> list[str]:
        return [each.sha256 for each in self.manifest.files]

    def perform(self, store: Store, plugins: Plugins) -> Done:
        folder = _folder(self.manifest.files, store, self.manifest.skipped)
        views = list(views_of(self.manifest, self.receipt, folder, plugins))
        return Done([each.examination for each in views], [each.tables for each in views])


class FindResults(Record):
    """Which of these files read as results, and not as decks or scripts."""

    kind: Literal["find_results"] = "find_results"
    files: tuple[RetainedFile, ...]

    def blobs(self) -> list[str]:
        return [each.sha256 for each in self.files]

    def perform(self, store: Store, plugins: Plugins) -> Done:
        found = read_files(_folder(self.files, store), plugins.readers)
        results = {table.dataset.file for table in found.tables} | {each.file for each in found.progress}
        return Done(results=sorted(results | {each.file for each in found.messages}))


class Analyse(Record):
    kind: Literal["analyse"] = "analyse"
    view: View
    expectation: Expectation
    analysis_id: str
    prerequisites: tuple[Analysis, ...]

    def blobs(self) -> list[str]:
        return self.view.blobs()

    def perform(self, store: Store, plugins: Plugins) -> Done:
        examination = Examination.model_validate_json(store.read(self.view.examination_sha256))
        subject = subject_of(examination, self.expectation.dataset, lambda name: store.read(self.view.tables[name]))
        earlier = {each.id: [each] for each in self.prerequisites}
        return Done(analysis=analyse(self.expectation, subject, plugins, self.analysis_id, earlier))


Task = Examine | FindResults | Analyse


def _folder(files: Iterable[RetainedFile], store: Store, skipped: tuple[Skipped, ...] = ()) -> Folder:
    return Folder({each.file: RunFile(each.file, store.path(each.sha256), each.size) for each in files}, skipped)
