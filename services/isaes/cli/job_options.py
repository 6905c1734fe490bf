"""The options of `isaes review` and `isaes formalize`. Each imports its work only when it runs."""

from typing import Annotated

import typer

from isaes.cli.options import AlsoOut, AsJson, Budget, Formats, Id, Server

app = typer.Typer()

Gates = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Require this validator to accept the work.")]
Attempts = Annotated[int | None, typer.Option(metavar="N", help="The most processing attempts; by default 3.")]
JobName = Annotated[str | None, typer.Option(metavar="TEXT", help="Start a new job, where the same brief had one.")]


@app.command()
def review(
    investigation: Id,
    executor: Annotated[
        str | None, typer.Option(metavar="WHO", help="rules or model; by default the policy's.")
    ] = None,
    allow: Annotated[str | None, typer.Option(metavar="LIST", help="code, or '' to forbid it.")] = None,
    gate: Gates = None,
    attempts: Attempts = None,
    name: JobName = None,
    budget: Budget = None,
    out: AlsoOut = None,
    formats: Formats = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Have a fresh investigator try to refute each claim. Repeat the command to resume."""
    from isaes.cli.connection import settings_at
    from isaes.cli.jobs import job_command

    brief: dict[str, object] = {"id": investigation, "gates": gate, "max_attempts": attempts, "name": name}
    brief |= {"purpose": "review", "executor": executor, "allow": allow}
    raise typer.Exit(job_command(brief, formats, budget or [], settings_at(server), out, as_json))


@app.command()
def formalize(
    investigation: Id,
    claim: Annotated[str | None, typer.Option(metavar="TEXT", help="What to prove: words, or a claim's id.")] = None,
    statement: Annotated[str | None, typer.Option(metavar="LEAN", help="Fix the exact statement.")] = None,
    artifact: Annotated[str | None, typer.Option(metavar="FORMAT", help="The proof's format; by default lean.")] = None,
    gate: Gates = None,
    attempts: Attempts = None,
    name: JobName = None,
    budget: Budget = None,
    out: AlsoOut = None,
    formats: Formats = None,
    as_json: AsJson = False,
    server: Server = None,
) -> None:
    """Have the model state and prove a mathematical claim in Lean 4. Repeat the command to resume."""
    from isaes.cli.connection import settings_at
    from isaes.cli.jobs import job_command

    brief: dict[str, object] = {"id": investigation, "gates": gate, "max_attempts": attempts, "name": name}
    brief |= {"purpose": "lean-formalize", "claim": claim, "statement": statement, "artifact": artifact}
    raise typer.Exit(job_command(brief, formats, budget or [], settings_at(server), out, as_json))
