"""The materials attached to a run, which are an investigation's first sources."""

from isaes.runtime.service import Runtime
from isaes.sdk.examination import Examination
from isaes.sdk.run import Manifest, View
from isaes.sdk.source import Source
from isaes_protos.common.v1.common_pb2 import Actor
from isaes_protos.workflow.v1.workflow_pb2 import GetRunRequest


async def materials_of(
    runtime: Runtime, run_id: str, view: View, examination: Examination, actor: Actor
) -> dict[str, Source]:
    """A holdout is no source, and neither is a copy of one or of a file that this view withholds."""
    contents = await runtime.peers.workflow.get_run_contents(GetRunRequest(id=run_id), actor)
    manifest = Manifest.model_validate_json(contents.manifest_json)
    withheld = {each.sha256 for each in manifest.materials if each.role == "holdout"}
    if view.withholds:
        withheld |= {each.sha256 for each in manifest.files} - {each.sha256 for each in examination.files}
    permitted = (each for each in manifest.materials if each.sha256 not in withheld)
    sources = [
        Source(id=f"S{number}", kind="material", name=each.file, role=each.role, sha256=each.sha256, size=each.size)
        for number, each in enumerate(permitted, 1)
    ]
    return {source.id: source for source in sources}
