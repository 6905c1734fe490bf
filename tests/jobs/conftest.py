from pathlib import Path

import pytest

from isaes.cli.wiring import OWNER
from isaes.runtime.messages import from_json
from isaes_protos.investigation.v1.investigation_pb2 import StartJobRequest


@pytest.fixture
def orbit():
    """A run that fails its check of energy, A2."""
    return Path(__file__).parents[2] / "examples/orbit/run"


@pytest.fixture
def job():
    """Starts a job on an investigation, and sees it through."""

    async def run(lab, subject, purpose, **brief):
        request = from_json({"id": subject.id, "purpose": purpose, "formats": ["json"]} | brief, StartJobRequest)
        return await lab.do("process", await lab.peers.investigation.start_job(request, OWNER))

    return run
