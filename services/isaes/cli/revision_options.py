"""The options of `isaes proposal` and `isaes revision`. Each command imports its work only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from isaes.cli.options import AsJson, Server

proposal = typer.Typer(help="Propose a change to a report, review it and apply it.", no_args_is_help=True)
revision = typer.Typer(help="Run, compare and export the revisions of a report.", no_args_is_help=True)

_REPORT = "The id of a report, or of the investigation or completed revision that has it."
Report = Annotated[str, typer.Argument(help=_REPORT)]
Id = Annotated[str, typer.Argument(metavar="ID")]
Hash = Annotated[str, typer.Option("--hash", metavar="SHA256", help="Refuse unless the report has this hash.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why; kept with the decision.")]


@proposal.command()
def add(
    report: Report,
    kind: Annotated[str, typer.Argument(help="interpretation, analysis or view.")],
    commentary: Annotated[str, typer.Argument(help="The interpretation, or the reason for the change.")],
    change: Annotated[Path | None, typer.Option(metavar="FILE", help="TOML or JSON.", readable=False)] = None,
    evidence: Annotated[list[str] | None, typer.Option(metavar="NAME", help="An analysis, dataset or file.")] = None,
    attribution: Annotated[str, typer.Option(metavar="TEXT", help="Who you say wrote it.")] = "",
    sha256: Hash = "",
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Validate and retain a proposal. Computes nothing."""
    from isaes.cli.revisions import add_command
    from isaes_protos.revisions.v1.revisions_pb2 import ProposeRequest

    request = ProposeRequest(
        report_id=report,
        report_sha256=sha256,
        kind=kind,
        commentary=commentary.encode(errors="replace").decode(),
        evidence=evidence,
        declared_attribution=attribution,
    )
    add_command(request, change, server, as_json)


def _listing(app: typer.Typer, what: str) -> None:
    @app.command("list", help=f"List the {what} of one report, or of all.")
    def command(
        report: Annotated[str, typer.Argument(help=_REPORT)] = "", as_json: AsJson = False, server: Server = None
    ) -> None:
        from isaes.cli.revisions import list_command

        list_command(what, report, server, as_json)


def _action(app: typer.Typer, name: str, method: str, request: str, summary: str) -> None:
    @app.command(name, help=summary)
    def command(target: Id, as_json: AsJson = False, server: Server = None) -> None:
        _act(method, request, server, as_json, id=target)


_listing(proposal, "proposals")
_listing(revision, "revisions")
_action(proposal, "show", "get_proposal", "ProposalId", "Show a proposal and all that it would change.")
_action(revision, "show", "get_revision", "RevisionId", "Show a revision.")
_action(revision, "run", "run_revision", "RevisionId", "Carry out a queued or interrupted revision.")
_action(revision, "cancel", "cancel_revision", "RevisionId", "Stop a revision that has not ended.")
_action(revision, "retry", "retry_revision", "RevisionId", "Queue a failed or cancelled revision again.")
_action(revision, "regenerate", "regenerate_report", "ReportId", "Queue a report to be computed with today's software.")


@proposal.command()
def approve(target: Id, note: Note = "", sha256: Hash = "", as_json: AsJson = False, server: Server = None) -> None:
    """Approve a proposal, for good. Runs nothing."""
    _act("approve_proposal", "DecideRequest", server, as_json, id=target, note=note, report_sha256=sha256)


@proposal.command()
def reject(target: Id, note: Note = "", sha256: Hash = "", as_json: AsJson = False, server: Server = None) -> None:
    """Reject a proposal, for good."""
    _act("reject_proposal", "DecideRequest", server, as_json, id=target, note=note, report_sha256=sha256)


@proposal.command()
def apply(target: Id, sha256: Hash = "", as_json: AsJson = False, server: Server = None) -> None:
    """Queue the revision of an approved proposal. Every repeat gives the same one."""
    _act("apply_proposal", "ApplyRequest", server, as_json, id=target, report_sha256=sha256)


@revision.command()
def compare(a: Report, b: Report, as_json: AsJson = False, server: Server = None) -> None:
    """Say how the plans, findings and results of two reports differ."""
    from isaes.cli.revisions import compare_command

    compare_command(a, b, server, as_json)


@revision.command()
def export(
    report: Report,
    file: Annotated[Path, typer.Argument(help="Ends in .json, .html, .pdf, .pptx or .zip.", readable=False)],
    server: Server = None,
) -> None:
    """Write a report to a new file."""
    from isaes.cli.revisions import export_command

    export_command(report, file, server)


def _act(method: str, request: str, server: str | None, as_json: bool, **fields: str) -> None:
    from isaes.cli.revisions import act_command
    from isaes_protos.revisions.v1 import revisions_pb2

    raise typer.Exit(act_command(method, getattr(revisions_pb2, request)(**fields), server, as_json))
