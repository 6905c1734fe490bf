"""`isaes report`: the deterministic report, with no stored state."""

from pathlib import Path

from isaes.cli.delivery import Delivery, run_name
from isaes.document.assembly import assemble
from isaes.document.formats import render
from isaes.science.config import load_config
from isaes.science.examination import examine_with_tables
from isaes.science.inventory import list_run
from isaes.science.reading import read_run
from isaes.sdk.dataset import Table
from isaes.sdk.examination import Examination
from isaes.sdk.plugins import Plugins
from isaes.sdk.report import Report


def report_command(path: Path, question: str | None, config: Path | None, delivery: Delivery) -> int:
    return delivery.deliver(render(make_report(path, question, config), delivery.needed_formats))


def make_report(path: Path, question: str | None, config: Path | None) -> Report:
    return assemble(examine_path(path, question, config)[0], run_name(path))


def examine_path(path: Path, question: str | None, config: Path | None) -> tuple[Examination, list[Table]]:
    folder, declared, plugins = list_run(path), load_config(path, config), Plugins()
    return examine_with_tables(read_run(folder, declared, plugins.readers), declared, question, plugins)
