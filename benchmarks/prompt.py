"""Tokens of the instructions, every tool and the first briefing, by a real tokenizer and by ISAES's own estimate."""

import asyncio
import json
import random
import string
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.measure import ROOT, print_table
from isaes.cli.client import Client, LocalRun
from isaes.cli.wiring import OWNER, embedded
from isaes.investigation.outline import compact
from isaes.investigation.tokens import estimate
from isaes.investigation.tools import TOOLS
from isaes.runtime.settings import Settings
from isaes_protos.investigation.v1.investigation_pb2 import EnqueueInvestigationRequest, InvestigationId
from isaes_protos.policy.v1.policy_pb2 import Policy

# A small vocabulary and a token for each digit, so it counts more than the tokenizers of large models do.
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
COUNT = f"""
import json, sys, tokenizers
tokenizer = tokenizers.Tokenizer.from_pretrained({TOKENIZER!r})
print(json.dumps([len(tokenizer.encode(text)) for text in json.load(sys.stdin)]))
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sent = {name: asyncio.run(first_request(path, asked, folder / "home")) for name, path, asked in runs(folder)}
    texts = [text for parts in sent.values() for text in parts]
    command = [str(peers.python("tokenizers==0.22.1")), "-c", COUNT]
    counts = json.loads(
        subprocess.run(command, input=json.dumps(texts), text=True, check=True, stdout=subprocess.PIPE).stdout
    )
    rows = [
        [name, *counts[3 * index : 3 * index + 3], sum(counts[3 * index : 3 * index + 3]), estimate("".join(parts))]
        for index, (name, parts) in enumerate(sent.items())
    ]
    print_table(["run", "instructions", "tools", "briefing", "total", "estimate"], rows)


async def first_request(path: Path, question: str, home: Path) -> tuple[str, str, str]:
    """The instructions, every tool of the registry, and the briefing."""
    async with embedded(Settings(home=home)) as services:
        client, run = Client(services.runtime.peers, OWNER), LocalRun.at(path, question)
        workflow = await client.open_workflow(run)
        await client.adopt_policy(workflow, Policy(enabled=True, share_with_provider=True, external_client=True))
        request = EnqueueInvestigationRequest(run_id=(await client.import_run(workflow, run)).id)
        investigation = await client.peers.investigation.enqueue_investigation(request, OWNER)
        told = await client.peers.investigation.brief_client(InvestigationId(id=investigation.id), OWNER)
    return told.instructions, compact([tool.spec.model_dump() for tool in TOOLS]), told.briefing_json


def runs(folder: Path, members: int = 1000) -> Iterator[tuple[str, Path, str]]:
    """A name, a run and a question: the example, then ever more awkward sweeps."""
    rng = random.Random(0)
    yield "orbit example", ROOT / "examples" / "orbit" / "run", ""
    for name, letters, length, count in (
        ("sweep", "aeiourstnl", 8, members),
        ("long random names", string.ascii_letters, 200, 30),
        ("hashes for names", "0123456789abcdef", 64, 30),
        ("Chinese names", "温度压力能量密度粘性扩散系数", 40, 30),
    ):
        stem, *columns = ("".join(rng.choices(letters, k=length)) for _ in range(5))
        for member in range(count):
            file = folder / name / f"T_{1 + member / 100:.2f}" / f"{stem}.csv"
            file.parent.mkdir(parents=True)
            rows = (",".join([str(row), *(f"{rng.gauss(member, 1):.5f}" for _ in columns)]) for row in range(100))
            file.write_text("\n".join([",".join(["time", *columns]), *rows, ""]), encoding="utf-8")
        yield f"{name}, {count:,} runs, long question", folder / name, "".join(rng.choices(letters + " ", k=3900))
