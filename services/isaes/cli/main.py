"""The commands and their options. Each imports its work only when it runs, so that `--help` is instant."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from isaes.cli import admin, job_options, revision_options, store_options
from isaes.cli.options import (
    Allow,
    AlsoOut,
    Archived,
    AsJson,
    Budget,
    Config,
    FailOn,
    Formats,
    Id,
    Material,
    Out,
    Question,
    RunPath,
    Server,
    Share,
    Workflow,
)

app = typer.Typer(
    help="Check and investigate finished simulation runs.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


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
    share: Share = False,
    allow: Allow = "",
    budget: Budget = None,
    material: Material = None,
    server: Server = None,
) -> None:
    """Retain a run and investigate it to the end. Repeat the command to resume."""
    from isaes.cli.client import LocalRun
    from isaes.cli.connection import settings_at
    from isaes.cli.delivery import Delivery
    from isaes.cli.investigate import investigate_command, policy_from_flags

    delivery = Delivery.plan(path, out, formats, fail_on, as_json)
    policy = policy_from_flags(share, budget or [], allow)
    raise typer.Exit(
        investigate_command(LocalRun.at(path, question, config, material or ()), policy, settings_at(server), delivery)
    )


@app.command()
def submit(
    path: RunPath,
    workflow: Workflow = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the investigation, and write its reports.")] = False,
    out: Out = None,
    formats: Formats = None,
    question: Question = None,
    config: Config = None,
    fail_on: FailOn = None,
    as_json: AsJson = False,
    material: Material = None,
    server: Server = None,
) -> None:
    """Hand a run over to its workflow's standing policy. Repeating the command adds nothing."""
    from isaes.cli.client import LocalRun
    from isaes.cli.connection import settings_at
    from isaes.cli.delivery import Delivery
    from isaes.cli.submit import submit_command
    from isaes.sdk.errors import BadInput

    if not wait and (out or formats or fail_on):
        raise BadInput("--out, --formats and --fail-on concern the reports, so they need --wait.")
    delivery = Delivery.plan(path, out, formats, fail_on, as_json) if wait else None
    local, settings = LocalRun.at(path, question, config, material or (), workflow), settings_at(server)
    local.check_apart_from(settings)
    raise typer.Exit(submit_command(local, settings, delivery, as_json))


@app.command()
def policy(
    action: Annotated[str, typer.Argument(help="show, set or off.")],
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="The folder whose workflow is meant.", readable=False)
    ] = None,
    workflow: Workflow = None,
    share: Share = False,
    allow: Allow = "",
    budget: Budget = None,
    domain: Annotated[list[str] | None, typer.Option(metavar="HOST", help="Limit retrieval to these hosts.")] = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Show a workflow's standing policy, replace it with that of the options, or turn it off."""
    from isaes.cli.connection import settings_at
    from isaes.cli.investigate import policy_from_flags
    from isaes.cli.policy import policy_command
    from isaes.sdk.errors import BadInput

    if action not in ("show", "set", "off"):
        raise BadInput(f"There is no action {action!r}; the actions are show, set, off.")
    if action != "set" and (share or allow or budget or domain):
        raise BadInput("--share, --allow, --budget and --domain belong to `isaes policy set`.")
    new = policy_from_flags(share, budget or [], allow, domain or ()) if action == "set" else None
    policy_command(path, workflow, new, off=action == "off", settings=settings_at(server), as_json=as_json)


@app.command()
def run(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="The workflow's folder.", readable=False)],
    values: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set a parameter.")] = None,
    inputs: Annotated[
        list[str] | None, typer.Option("--input", metavar="NAME=FILE", help="Add or replace an input file.")
    ] = None,
    validate: Annotated[
        bool, typer.Option("--validate", help="A trial: report on it, and do not investigate.")
    ] = False,
    out: Out = None,
    formats: Formats = None,
    question: Question = None,
    config: Config = None,
    fail_on: FailOn = None,
    as_json: AsJson = False,
    share: Share = False,
    allow: Allow = "",
    budget: Budget = None,
    material: Material = None,
    server: Server = None,
) -> None:
    """Run the program of isaes.toml in a sandbox, then investigate what it wrote."""
    from isaes.cli.client import LocalRun
    from isaes.cli.connection import settings_at
    from isaes.cli.delivery import Delivery
    from isaes.cli.investigate import policy_from_flags
    from isaes.cli.run import run_command

    delivery = Delivery.plan(path, out, formats, fail_on, as_json)
    policy = policy_from_flags(share, budget or [], allow)
    local = LocalRun.at(path, question, config, material or ())
    raise typer.Exit(
        run_command(local, values or [], inputs or [], None if validate else policy, settings_at(server), delivery)
    )


@app.command()
def workflow(
    action: Annotated[str, typer.Argument(help="list, runs, versions, pause, unpause, activate or export.")] = "list",
    target: Annotated[
        str, typer.Argument(metavar="ID", help="Of a workflow; for activate, a version; for export, a run.")
    ] = "",
    out: Out = None,
    as_json: AsJson = False,
    archived: Archived = False,
    server: Server = None,
) -> None:
    """List and control workflows, their versions and their runs."""
    from isaes.cli.connection import settings_at
    from isaes.cli.workflows import workflow_command

    workflow_command(action, target, settings_at(server), out, as_json, archived)


@app.command()
def mcp(
    path: RunPath,
    out: Out = None,
    formats: Formats = None,
    question: Question = None,
    config: Config = None,
    share: Annotated[bool, typer.Option("--share", help="Let the client and its model read the evidence.")] = False,
    allow: Allow = "",
    budget: Budget = None,
    material: Material = None,
    server: Server = None,
) -> None:
    """Let your own assistant investigate a run, over MCP. Needs no API key."""
    from isaes.sdk.errors import BadInput

    if not share:
        raise BadInput("An MCP client sends what it reads of the run to its model; add --share to consent to that.")

    from isaes.cli.client import LocalRun
    from isaes.cli.connection import settings_at
    from isaes.cli.delivery import Delivery
    from isaes.cli.investigate import policy_from_flags
    from isaes.cli.mcp import mcp_command

    delivery = Delivery.plan(path, out, formats, None, False)
    policy = policy_from_flags(share, budget or [], allow)
    mcp_command(LocalRun.at(path, question, config, material or ()), policy, settings_at(server), delivery)


@app.command()
def discuss(
    subject: Annotated[
        str | None, typer.Argument(help="A run's folder, or the id of a run, report, investigation or discussion.")
    ] = None,
    message: Annotated[str | None, typer.Argument(help="Your question; without one, a terminal asks.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on after a pause or a failure.")] = False,
    pause: Annotated[bool, typer.Option("--pause", help="Stop at the next call.")] = False,
    invocations: Annotated[bool, typer.Option("--invocations", help="List the requests to the provider.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Remove the conversation; its proposals stay.")] = False,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Discuss a report with the configured model. Alone, lists your discussions."""
    from isaes.cli.connection import settings_at
    from isaes.cli.discuss import discuss_command

    acts = {"resume": resume, "pause": pause, "invocations": invocations, "delete": delete}
    asked = [act for act, wanted in acts.items() if wanted]
    raise typer.Exit(discuss_command(subject, message, asked, settings_at(server), as_json))


@app.command()
def doctor(
    probe: Annotated[bool, typer.Option("--probe", help="Also make one real tool call with the model.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what is configured and what works. Spends nothing without --probe."""
    from isaes.cli.doctor import doctor_command

    raise typer.Exit(doctor_command(probe, as_json))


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
def list_(as_json: AsJson = False, archived: Archived = False, server: Server = None) -> None:
    """List the retained investigations, newest first."""
    from isaes.cli.connection import settings_at
    from isaes.cli.inspect import list_command

    list_command(settings_at(server), as_json, archived)


@app.command()
def show(investigation: Id, as_json: AsJson = False, out: AlsoOut = None, server: Server = None) -> None:
    """Show an investigation; with --out, also write its reports."""
    from isaes.cli.connection import settings_at
    from isaes.cli.inspect import show_command

    show_command(investigation, settings_at(server), as_json, out)


@app.command()
def pause(investigation: Id, as_json: AsJson = False, server: Server = None) -> None:
    """Stop an investigation when its current call ends, keeping everything for a resume."""
    from isaes.cli.connection import settings_at
    from isaes.cli.control import stop_command

    stop_command(investigation, settings_at(server), cancel=False, as_json=as_json)


@app.command()
def resume(investigation: Id, as_json: AsJson = False, out: AlsoOut = None, server: Server = None) -> None:
    """Carry a paused or interrupted investigation on to its end."""
    from isaes.cli.connection import settings_at
    from isaes.cli.control import continue_command

    raise typer.Exit(continue_command(investigation, settings_at(server), retry=False, out=out, as_json=as_json))


@app.command()
def retry(investigation: Id, as_json: AsJson = False, out: AlsoOut = None, server: Server = None) -> None:
    """Carry a blocked or failed investigation on to its end. What it has spent stays spent."""
    from isaes.cli.connection import settings_at
    from isaes.cli.control import continue_command

    raise typer.Exit(continue_command(investigation, settings_at(server), retry=True, out=out, as_json=as_json))


@app.command()
def cancel(investigation: Id, as_json: AsJson = False, server: Server = None) -> None:
    """Stop an investigation for good, with a partial report."""
    from isaes.cli.connection import settings_at
    from isaes.cli.control import stop_command

    stop_command(investigation, settings_at(server), cancel=True, as_json=as_json)


@app.command()
def verify(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE.zip", help="A report.zip.", readable=False)],
    replay: Annotated[bool, typer.Option("--replay", help="Also compute the analyses again.")] = False,
    digest: Annotated[str | None, typer.Option(metavar="SHA256", help="The manifest digest that it must have.")] = None,
    inputs: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The run, for inputs listed only by hash.", readable=False)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check a bundle offline: its hashes, numbers, quotations and rendered files."""
    from isaes.cli.verify import verify_command

    raise typer.Exit(verify_command(bundle, digest, inputs, replaying=replay, as_json=as_json))


@app.command()
def serve(
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="For REST; 0 takes any free port.")] = 8040,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    grpc_port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="For gRPC; by default the port after REST's.")
    ] = None,
) -> None:
    """Serve REST and gRPC, and investigate runs as they arrive. The token is in $PF_ISAES_HOME/token."""
    from isaes.cli.serve import serve_command

    serve_command(host, port, grpc_port)


@app.command()
def service(name: Annotated[str, typer.Argument(help="Which service, such as policy.")]) -> None:
    """Run one service of a cluster, over gRPC and NATS."""
    from isaes.cli.cluster import service_command

    service_command(name)


app.add_typer(job_options.app)
app.add_typer(store_options.app)
app.add_typer(revision_options.proposal, name="proposal")
app.add_typer(revision_options.revision, name="revision")
app.add_typer(admin.app, name="admin")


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
