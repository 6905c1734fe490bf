"""`isaes doctor`: what is configured and what works, found by trying it. Only `--probe` spends anything."""

import asyncio
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import aclosing, closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from isaes.cli.probe import probe
from isaes.cli.report import make_report
from isaes.cli.terminal import print_rows
from isaes.document.formats import RENDERED, render_one
from isaes.executor.pool import Pool
from isaes.executor.profiles import profile
from isaes.investigation.model import installation_model
from isaes.investigation.stops import Stop
from isaes.runtime.home import Home
from isaes.runtime.records import open_records
from isaes.runtime.settings import Settings, load_settings
from isaes.sdk.errors import IsaesError, NoSandbox
from isaes.sdk.plugins import Plugins
from isaes.sdk.provider import ProviderError

PLUGIN_KINDS = ("readers", "methods", "guessers", "providers", "investigators", "sandboxes")
LIBRARIES = ("numpy", "scipy", "matplotlib")
REINSTALL = "Reinstall ISAES, or uninstall the plugin at fault."
PROBE_REMEDIES = {
    "provider_key": "Correct PF_AI_API_KEY.",
    "provider_quota": "Add credit, or wait for the quota to renew.",
    "provider_throttled": "Wait for the provider's limit to clear.",
    "provider_capacity": "Give the model a larger context.",
    "provider_unreachable": "Check PF_AI_BASE_URL and the network.",
    "uncertain_request": "Check the server's log, or raise PF_ISAES_PROVIDER_TIMEOUT_SECONDS.",
}


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["pass", "absent", "fail"]
    """`absent` is something optional that is not set up."""
    detail: str
    remedy: str = ""


def doctor_command(probing: bool, as_json: bool) -> int:
    checks = _examine(probing)
    ready = all(check.status != "fail" for check in checks)
    if as_json:
        print(json.dumps({"ready": ready, "checks": [asdict(check) for check in checks]}, indent=2))
    else:
        print_rows((check.status, f"{check.name}: {check.detail} {check.remedy}".strip()) for check in checks)
    return 0 if ready else 1


def _examine(probing: bool) -> list[Check]:
    plugins, installed = _plugins()
    try:
        settings = load_settings()
    except IsaesError as error:
        remedy = "Correct it; the store, sandboxes and provider cannot be checked until then."
        return [Check("settings", "fail", str(error), remedy), installed, *(_exports() if plugins else ())]
    checks = [_settings_file(settings), _store(settings), installed]
    if plugins:
        checks += [*_exports(), *asyncio.run(_sandboxes(settings, plugins))]
        checks += asyncio.run(_provider(settings, plugins, probing))
    if key := settings.api_key and settings.api_key.get_secret_value().strip():
        # A key that was pasted into the wrong setting as well would be quoted with that setting.
        return [replace(check, detail=check.detail.replace(key, "[key]")) for check in checks]
    return checks


def _settings_file(settings: Settings) -> Check:
    file = Path(os.environ.get("PF_ISAES_SETTINGS") or settings.home / "settings.env")
    if not os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises where the folder cannot be entered
        return Check("settings", "pass", f"From the environment alone; there is no {file}.")
    return Check("settings", "pass", f"From the environment, then {file}.")


def _store(settings: Settings) -> Check:
    if settings.database_url:
        try:
            with open_records(settings):
                return Check("store", "pass", "PostgreSQL answers, and has the current schema.")
        except IsaesError as error:
            return Check("store", "fail", str(error), "Start the server, or correct the setting.")
    try:
        with (
            closing(Home(settings.home).open_database()) as database,
            tempfile.TemporaryFile(dir=settings.home) as file,
        ):
            file.write(bytes(1 << 20))
            file.flush()
            verdict = asyncio.run(database.read(lambda db: db.exec_driver_sql("PRAGMA quick_check(1)").scalar()))
    except (IsaesError, OSError) as error:
        return Check("store", "fail", str(error), "Free space, or set PF_ISAES_HOME to a folder that you can write.")
    if verdict != "ok":
        return Check("store", "fail", f"The database is damaged: {verdict}.", f"Restore {settings.home} from a backup.")
    return Check("store", "pass", f"{settings.home} is sound and can be written.")


def _plugins() -> tuple[Plugins | None, Check]:
    try:
        plugins = Plugins()
        counts = ", ".join(f"{kind} {len(getattr(plugins, kind))}" for kind in PLUGIN_KINDS)
    except Exception as error:  # noqa: BLE001 - a plugin may raise anything as it loads
        return None, Check("plugins", "fail", f"{type(error).__name__}: {error}", REINSTALL)
    return plugins, Check("plugins", "pass", f"Loaded {counts}.")


def _exports() -> Iterator[Check]:
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder) / "sample.csv"
        sample.write_text("time,energy\n" + "".join(f"{row},{row**3 % 101}\n" for row in range(500)))
        report = None
        for name in RENDERED:
            try:
                report = report or make_report(sample, None, None)
                size = len(render_one(report, name))
            except Exception as error:  # noqa: BLE001 - each library fails in its own way
                yield Check(f"export {name}", "fail", f"{type(error).__name__}: {error}", REINSTALL)
            else:
                yield Check(f"export {name}", "pass", f"Rendered a sample of {size:,} bytes.")


async def _sandboxes(settings: Settings, plugins: Plugins) -> list[Check]:
    """Only a sandbox that is chosen by name has to work."""

    async def start(name: str, solver: str | None = None) -> Check:
        title = f"solver image {solver}" if solver else f"sandbox {name}"
        async with aclosing(Pool(plugins.sandboxes, name, 1)) as pool:
            try:
                isolation = await pool.ready(profile(settings, () if solver else LIBRARIES, solver))
            except NoSandbox as error:
                status: Literal["fail", "absent"] = "fail" if solver or name == settings.sandbox else "absent"
                return Check(title, status, "No worker started.", str(error).removeprefix("No sandbox is available. "))
        return Check(title, "pass", f"A {isolation.sandbox} worker started.")

    automatic = [name for name, kind in plugins.sandboxes.items() if kind.preference is not None]
    names = [name for name in dict.fromkeys([*automatic, settings.sandbox]) if name != "auto"]
    solvers = [start(settings.sandbox, solver) for solver in settings.solver_images]
    return await asyncio.gather(*map(start, names), *solvers)


async def _provider(settings: Settings, plugins: Plugins, probing: bool) -> list[Check]:
    remedy = "Set PF_AI_PROVIDER, PF_AI_MODEL and what that provider needs."
    if not settings.provider and not settings.model:
        detail = "None is configured; `isaes mcp`, and `isaes investigate` without --share, need none."
        return [Check("provider", "fail" if probing else "absent", detail, remedy)]
    try:
        model = installation_model(settings).connect(plugins)
    except Stop as stop:
        return [Check("provider", "fail", f"{str(stop).rstrip('.')}.", remedy)]
    detail = f"{settings.provider}/{settings.model}, with {'a' if settings.api_key else 'no'} key."
    async with aclosing(model):
        if not probing:
            return [Check("provider", "pass", f"{detail} Nothing was sent; --probe makes one request.")]
        try:
            probed = Check("probe", "pass", await probe(model))
        except ProviderError as error:
            remedy = PROBE_REMEDIES.get(error.reason, "Check PF_AI_MODEL, and that it and its server support tools.")
            probed = Check("probe", "fail", str(error), remedy)
    return [Check("provider", "pass", detail), probed]
