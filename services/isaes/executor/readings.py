"""Reads a retained run: whole, and again as an investigator may see it if it has holdouts."""

from collections.abc import Iterator
from dataclasses import dataclass

from isaes.executor.executed import as_run, ending_of
from isaes.science.config import CONFIG_NAME, Config, parse_config
from isaes.science.examination import examine_with_tables
from isaes.science.holdout import has_holdouts, protected_files, read_for_investigator
from isaes.science.reading import read_files, read_run
from isaes.sdk.dataset import Table
from isaes.sdk.errors import BadInput
from isaes.sdk.examination import Examination
from isaes.sdk.plugins import Plugins
from isaes.sdk.reader import Folder
from isaes.sdk.reading import Reading
from isaes.sdk.run import Manifest, ProgramReceipt


@dataclass(frozen=True)
class Seen:
    examination: Examination
    tables: list[Table]
    config: Config
    withholds: bool


def views_of(
    manifest: Manifest, receipt: ProgramReceipt | None, folder: Folder, plugins: Plugins, *, investigated: bool = True
) -> Iterator[Seen]:
    """The first is the researcher's and the last the investigator's. Blocks."""
    config = as_run(parse_config(manifest.config.encode(), CONFIG_NAME), manifest.parameters)

    def seen(reading: Reading, config: Config, prefix: str, *, withholds: bool) -> Seen:
        reading.progress += ending_of(receipt, reading, withheld=withholds)
        examination, tables = examine_with_tables(reading, config, manifest.question, plugins, prefix)
        history = {"executed": receipt is not None, "revised": manifest.revised}
        return Seen(examination.model_copy(update=history), tables, config, withholds)

    try:
        reading = read_run(folder, config, plugins.readers)
    except BadInput:
        if not (receipt and receipt.failure):
            raise
        # The program failed before it wrote what was declared, and that failure is what there is to report.
        reading = read_files(folder, plugins.readers)
    withholds = investigated and has_holdouts(manifest, config)
    # The investigator's analyses are always A1, A2, ...; where it may not see these, they take another letter.
    yield seen(reading, config, "R" if withholds else "A", withholds=False)
    if withholds:
        reading = read_for_investigator(folder, config, plugins.readers, protected_files(manifest, config, reading))
        # A target or a reason may quote a holdout.
        yield seen(reading, config.model_copy(update={"overrides": [], "accepted": []}), "A", withholds=True)
