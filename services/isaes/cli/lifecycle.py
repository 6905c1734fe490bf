"""`isaes dependents`, `archive`, `unarchive`, `delete`, `sweep`, `backup`, `restore` and `migrate`."""

import asyncio
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from isaes.cli.connection import connect, settings_at
from isaes.cli.terminal import print_rows, print_table
from isaes.lifecycle.backup import Contents, back_up, restore
from isaes.runtime.blobs import Blobs
from isaes.runtime.messages import to_json
from isaes.runtime.records import open_records
from isaes.runtime.settings import load_settings
from isaes.sdk.errors import BadInput
from isaes_protos.lifecycle.v1 import lifecycle_pb2 as pb


def dependents_command(record_id: str, as_json: bool, server: str | None) -> None:
    if found := _ask("get_dependents", pb.RecordId(id=record_id), as_json, server):
        rows = ((r.id, r.kind, r.state, r.needs, r.obstacle) for r in (found.record, *found.dependents))
        print_table(("ID", "Kind", "State", "Needs", "Blocks deletion because it"), rows)
        print("Nothing blocks its deletion." if found.deletable else "It cannot be deleted by itself.")


def archive_command(record_id: str, *, archived: bool, cascade: bool, as_json: bool, server: str | None) -> None:
    request = pb.ChangeRecordRequest(id=record_id, cascade=cascade)
    if changed := _ask("archive_record" if archived else "unarchive_record", request, as_json, server):
        _print_records(changed.records)


def delete_command(record_id: str, *, cascade: bool, as_json: bool, server: str | None) -> None:
    if deletion := _ask("delete_record", pb.ChangeRecordRequest(id=record_id, cascade=cascade), as_json, server):
        _print_records(deletion.records)
        _print_erased(deletion)


def sweep_command(as_json: bool, server: str | None) -> None:
    if deletion := _ask("sweep_storage", pb.SweepStorageRequest(), as_json, server):
        _print_erased(deletion)


def backup_command(target: Path) -> None:
    settings = load_settings()
    if not settings.database_url and not (settings.home / "isaes.db").exists():
        raise BadInput(f"{settings.home} holds nothing to back up; check PF_ISAES_HOME.")
    with open_records(settings) as (database, _):
        _print_contents("Written", target, asyncio.run(back_up(database, Blobs(settings, database), target)))


def restore_command(source: Path) -> None:
    settings = load_settings()
    place = "PF_ISAES_DATABASE_URL" if settings.database_url else settings.home
    _print_contents("Restored to", place, asyncio.run(restore(source, settings)))


def migrate_command() -> None:
    with open_records(load_settings()):
        print("The database has the current schema.")


def _ask(method: str, request: Any, as_json: bool, server: str | None) -> Any:
    """The answer, or None if it has been printed as JSON."""

    async def call() -> Any:
        async with connect(settings_at(server)) as client:
            return await getattr(client.peers.lifecycle, method)(request, client.actor)

    answer = asyncio.run(call())
    if not as_json:
        return answer
    print(json.dumps(to_json(answer), indent=2))
    return None


def _print_records(records: Iterable[pb.Record]) -> None:
    print_table(("ID", "Kind", "State"), ((each.id, each.kind, each.state) for each in records))


def _print_erased(deletion: pb.Deletion) -> None:
    print(f"Erased {deletion.erased_bytes:,} bytes.")
    if deletion.waiting_files:
        print(f"A writer or a backup still holds {deletion.waiting_files:,} files; `isaes sweep` erases them later.")


def _print_contents(label: str, place: Path | str, contents: Contents) -> None:
    print_rows([(label, str(place)), ("As of", contents.created_at), ("Files verified", f"{len(contents.blobs):,}")])
