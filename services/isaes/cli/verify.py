"""`isaes verify`: checks a bundle, with no network and no stored state."""

import asyncio
import hashlib
import json
import re
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

from isaes.cli.terminal import print_rows
from isaes.document.bundle.archive import Archive, open_archive
from isaes.document.bundle.contents import Contents
from isaes.document.bundle.verifying import Verification, verify
from isaes.sdk.bundle import Replayed
from isaes.sdk.errors import BadInput
from isaes.sdk.reader import RunFile

FAILED = 1
SHOWN = 50


def verify_command(path: Path, digest: str | None, inputs: Path | None, *, replaying: bool, as_json: bool) -> int:
    if digest is not None and not re.fullmatch(r"[0-9a-f]{64}", digest := digest.strip().lower()):
        raise BadInput("--digest takes a SHA-256 as 64 hexadecimal digits.")
    if inputs and not replaying:
        raise BadInput("--inputs is for --replay; give both.")
    replayed: list[Replayed] = []
    with open_archive(path) as bundle:
        found = verify(bundle, digest)

        def replay() -> list[str]:
            assert found.contents
            with tempfile.TemporaryDirectory() as scratch:
                replayed.extend(asyncio.run(_replay(bundle, found.contents, Path(scratch), inputs)))
            return []

        if replaying and found.problems:
            found.notes.append("Nothing was replayed, since the bundle does not verify.")
        elif replaying:
            found.attempt("The replay", replay)
    holds = not found.problems and all(each.holds for each in replayed)
    if as_json:
        said = {key: getattr(found, key) for key in ("digest", "checked", "problems", "notes")}
        print(json.dumps({"verified": holds, **said, "replay": [each.model_dump() for each in replayed]}, indent=2))
    else:
        _print(found, replayed, holds=holds)
    return 0 if holds else FAILED


async def _replay(bundle: Archive, contents: Contents, scratch: Path, inputs: Path | None) -> list[Replayed]:
    from isaes.executor.pool import Pool
    from isaes.executor.replay import replay
    from isaes.runtime.settings import load_settings
    from isaes.science.inventory import list_run
    from isaes.sdk.plugins import Plugins

    kept = contents.kept()
    carried = {each.sha256: name for name, each in kept.items() if name in bundle.sizes}
    sizes = {each.sha256: each.size for each in kept.values()}
    offered = list_run(inputs).files.values() if inputs else ()

    @cache
    def locate(digest: str) -> Path | None:
        if digest not in carried:
            return next((each.path for each in offered if each.size == sizes[digest] and _has(each, digest)), None)
        with (scratch / digest).open("wb") as file:
            file.writelines(bundle.chunks(carried[digest]))
        return scratch / digest

    settings, plugins = load_settings(), Plugins()
    pool = Pool(plugins.sandboxes, settings.sandbox, settings.sandbox_jobs)
    try:
        return await replay(
            contents.report, contents.runs, contents.logbook, locate, plugins=plugins, pool=pool, settings=settings
        )
    finally:
        await pool.aclose()


def _has(file: RunFile, digest: str) -> bool:
    with file.path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == digest


def _print(found: Verification, replayed: list[Replayed], *, holds: bool) -> None:
    rows = [("Bundle", "verified" if holds else "failed"), ("Digest", found.digest)]
    rows.append(("Checked", ", ".join(f"{name} {count:,}" for name, count in found.checked.items())))
    for label, lines in (("Problem", found.problems), ("Note", found.notes)):
        rows += [(label, line) for line in lines[:SHOWN]]
        rows.append((label, f"and {len(lines) - SHOWN:,} more; --json lists them all" if lines[SHOWN:] else ""))
    outcomes = Counter(each.outcome.replace("_", " ") for each in replayed)
    rows.append(("Replay", ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())))
    for each in replayed:
        rows.append((each.analysis, ": ".join(filter(None, [each.outcome.replace("_", " "), each.detail]))))
    print_rows(rows)
