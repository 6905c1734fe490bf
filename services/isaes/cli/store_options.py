"""The options of the commands that look after retained evidence. Each imports its work only when it runs."""

from pathlib import Path
from typing import Annotated

import typer

from isaes.cli.options import (
    AsJson,
    Server,
)

app = typer.Typer()

RecordId = Annotated[str, typer.Argument(metavar="ID", help="Of a workflow, version, run or investigation.")]
Cascade = Annotated[bool, typer.Option("--cascade", help="Also everything that depends on it.")]
BackupFile = Annotated[Path, typer.Argument(metavar="FILE.zip", readable=False)]


@app.command()
def dependents(record: RecordId, as_json: AsJson = False, server: Server = None) -> None:
    """Show what depends on a record, and what blocks its deletion."""
    from isaes.cli.lifecycle import dependents_command

    dependents_command(record, as_json, server)


@app.command()
def archive(record: RecordId, cascade: Cascade = False, as_json: AsJson = False, server: Server = None) -> None:
    """Hide a record from lists. It stays readable."""
    from isaes.cli.lifecycle import archive_command

    archive_command(record, archived=True, cascade=cascade, as_json=as_json, server=server)


@app.command()
def unarchive(record: RecordId, cascade: Cascade = False, as_json: AsJson = False, server: Server = None) -> None:
    """Bring an archived record back into lists."""
    from isaes.cli.lifecycle import archive_command

    archive_command(record, archived=False, cascade=cascade, as_json=as_json, server=server)


@app.command()
def delete(record: RecordId, cascade: Cascade = False, as_json: AsJson = False, server: Server = None) -> None:
    """Delete a record for good, unless retained evidence needs it."""
    from isaes.cli.lifecycle import delete_command

    delete_command(record, cascade=cascade, as_json=as_json, server=server)


@app.command()
def sweep(as_json: AsJson = False, server: Server = None) -> None:
    """Erase stored bytes that no record needs, such as those of abandoned uploads."""
    from isaes.cli.lifecycle import sweep_command

    sweep_command(as_json, server)


@app.command()
def backup(file: BackupFile) -> None:
    """Write every record and retained file into one new file. Work may go on meanwhile."""
    from isaes.cli.lifecycle import backup_command

    backup_command(file)


@app.command()
def restore(file: BackupFile) -> None:
    """Verify a backup and make a new state folder from it. Never overwrites one."""
    from isaes.cli.lifecycle import restore_command

    restore_command(file)


@app.command()
def migrate() -> None:
    """Bring the database to the current schema, and exit."""
    from isaes.cli.lifecycle import migrate_command

    migrate_command()
