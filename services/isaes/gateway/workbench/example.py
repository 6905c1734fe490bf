"""The example that an empty installation offers: a comet whose solver quietly loses energy."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from google.protobuf.message_factory import GetMessageClass

from isaes.gateway.routes import ROUTES
from isaes.gateway.workbench.visit import Visit
from isaes.science.config import CONFIG_NAME

_PACKAGED = Path(__file__).with_name("orbit")
FOLDER = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[4] / "examples/orbit/run"
"""A wheel carries a copy of the checkout's folder."""


async def install(visit: Visit, key: str) -> str:
    """Gives the workflow's id. Its policy lets the built-in rules investigate, and nothing more."""
    workflow = await visit.call("OpenWorkflow", key=key, name="Comet under the Galactic tide")
    policy = {"enabled": True}
    await visit.call("SetPolicy", workflow_id=workflow.id, expected_revision=0, policy=policy, reuse_unchanged=True)
    version = await _upload(visit, "CreateVersion", [CONFIG_NAME, "solve.py"], workflow_id=workflow.id)
    await visit.call("ActivateVersion", id=version.id)
    names = [CONFIG_NAME, "solve.py", "orbit.csv"]
    await _upload(visit, "ImportRun", names, workflow_id=workflow.id, name="orbit", version_id=version.id)
    return str(workflow.id)


async def _upload(visit: Visit, method: str, names: list[str], **header: str) -> Any:
    route = ROUTES[method]
    message: Any = GetMessageClass(route.method.input_type)

    async def messages() -> AsyncIterator[Any]:
        yield message(header=header | {"config": (FOLDER / CONFIG_NAME).read_text("utf-8")})
        for name in names:
            yield message(part={"name": name, "data": (FOLDER / name).read_bytes()})

    return await visit.door.call(route, messages(), visit.caller)
