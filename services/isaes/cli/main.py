"""The commands and their options. Each imports its work only when it runs, so that `--help` is instant."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="Check and investigate finished simulation runs.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

RunPath = Annotated[Path, typer.Argument(metavar="PATH", help="The run's folder, or one file.", readable=False)]
Id = Annotated[str, typer.Argument(metavar="ID", help="An investigation's id, as `isaes list` shows it.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where to write; by default a new folder.", readable=False)
]
Formats = Annotated[str | None, typer.Option(metavar="LIST", help="Which reports to write, such as json,html.")]
Question = Annotated[str | None, typer.Option(metavar="TEXT", help="What you want to know about the run.")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="An isaes.toml; by default the one in PATH.", readable=False)
]
FailOn = Annotated[str | None, typer.Option(metavar="VERDICT", help="Exit with 1 on this verdict or a worse one.")]
Allow = Annotated[
    str, typer.Option(metavar="LIST", help="What else the investigator may use: literature, code, followups.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a summary.")]


@app.command()
def report(
    path: RunPath,
    out: Out = None,
    formats: Formats = None,
    question: Question = None,
    config: Config = None,
    fail_on: FailOn = None,
    as_json: AsJson = False,
) -> None:
    """Check a run and write its report. Needs no key, network or stored state."""
    from isaes.cli.delivery import Delivery
    from isaes.cli.report import report_command

    delivery = Delivery.plan(path, out, formats or "json,html", fail_on, as_json)
    raise typer.Exit(report_command(path, question, config, delivery))


@app.command()
def investigate(
    path: RunPath,
    out: Out = None,
    formats: Formats = None,
    question: Question = None,
    config: Config = None,
    fail_on: FailOn = None,
    as_json: AsJson = False,
    share: Annotated[
        bool, typer.Option("--share", help="Send evidence to the configured model. Without it, rules investigate.")
    ] = False,
    allow: Allow = "",
    budget: Annotated[
        list[str] | None, typer.Option(metavar="NAME=N", help="Change a budget, such as max_tool_calls=50.")
    ] = None,
) -> None:
    """Retain a run and investigate it to the end. Repeat the command to resume."""
    from isaes.cli.delivery import Delivery
    from isaes.cli.investigate import investigate_command, policy_from_flags

    delivery = Delivery.plan(path, out, formats, fail_on, as_json)
    policy = policy_from_flags(share, budget or [], allow)
    raise typer.Exit(investigate_command(path, question, config, policy, delivery))


@app.command()
def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="A run's folder, or one file.", readable=False)],
    b: Annotated[Path, typer.Argument(metavar="B", help="The run to compare it with.", readable=False)],
    config: Config = None,
    as_json: AsJson = False,
) -> None:
    """Say which inputs, verdicts and results of two runs differ beyond their uncertainty."""
    from isaes.cli.compare import compare_command

    compare_command(a, b, config, as_json)


@app.command()
def init(path: Annotated[Path, typer.Argument(metavar="PATH", help="The run's folder.", readable=False)]) -> None:
    """Write a commented isaes.toml into a run's folder, from what ISAES infers. Never overwrites one."""
    from isaes.cli.init import init_command

    init_command(path)


@app.command("list")
def list_(as_json: AsJson = False) -> None:
    """List the retained investigations, newest first."""
    from isaes.cli.inspect import list_command

    list_command(as_json)


@app.command()
def show(investigation: Id, as_json: AsJson = False, out: Out = None) -> None:
    """Show an investigation; with --out, also write its reports."""
    from isaes.cli.inspect import show_command

    show_command(investigation, as_json, out)


@app.command()
def service(name: Annotated[str, typer.Argument(help="Which service, such as policy.")]) -> None:
    """Run one service of a cluster, over gRPC and NATS."""
    from isaes.cli.cluster import service_command

    service_command(name)


def main() -> None:
    # Imports make many objects that never die, and collecting among them costs a tenth of a short command.
    gc.set_threshold(200_000, 50, 100)
    atexit.register(gc.freeze)
    try:
        app(prog_name="isaes")
    except Exception as error:
        from isaes.cli.terminal import complain
        from isaes.sdk.errors import IsaesError

        if not isinstance(error, IsaesError):
            raise
        complain(str(error))
        sys.exit(2)
