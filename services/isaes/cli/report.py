"""`isaes report`: the deterministic report, with no stored state."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from isaes.cli.delivery import Delivery, run_name
from isaes.document.assembly import assemble
from isaes.document.formats import render
from isaes.science.config import CONFIG_NAME, config_text, load_config, parse_config
from isaes.science.examination import examine, examine_with_tables
from isaes.science.inventory import list_run
from isaes.science.reading import read_run
from isaes.sdk.bundle import ORIGINAL, Logbook, RunRecord
from isaes.sdk.dataset import Table
from isaes.sdk.examination import Examination
from isaes.sdk.plugins import Plugins
from isaes.sdk.reader import Folder
from isaes.sdk.report import Report
from isaes.sdk.run import Manifest


def report_command(path: Path, question: str | None, config: Path | None, delivery: Delivery) -> int:
    declared, folder, plugins = config_text(path, config), list_run(path), Plugins()
    manifest = Manifest(name=run_name(path), question=question, config=declared, files=(), skipped=())
    parsed = parse_config(declared.encode(), CONFIG_NAME)
    examination = examine(read_run(folder, parsed, plugins.readers), parsed, question, plugins)
    pack = partial(
        _pack,
        RunRecord(manifest=manifest.model_copy(update={"files": examination.files}), examination=examination),
        folder,
    )
    return delivery.deliver(render(assemble(examination, manifest.name), delivery.needed_formats, pack))


def make_report(path: Path, question: str | None, config: Path | None) -> Report:
    return assemble(examine_path(path, question, config)[0], run_name(path))


def examine_path(path: Path, question: str | None, config: Path | None) -> tuple[Examination, list[Table]]:
    folder, declared, plugins = list_run(path), load_config(path, config), Plugins()
    return examine_with_tables(read_run(folder, declared, plugins.readers), declared, question, plugins)


def _pack(run: RunRecord, folder: Folder, report: Report, rendered: Mapping[str, bytes]) -> bytes:
    from isaes.document.bundle.contents import Contents
    from isaes.document.bundle.packing import pack

    paths = {each.sha256: folder.files[each.file].path for each in report.files}
    # Dated by its newest input and not by the clock, so that the same run gives the same bytes tomorrow.
    newest = datetime.fromtimestamp(max(path.stat().st_mtime for path in paths.values()), UTC)
    return pack(Contents(report, {ORIGINAL: run}, Logbook()), rendered, paths.__getitem__, newest.date().isoformat())
