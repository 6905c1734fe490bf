"""Throughput of a cluster at one and two investigation replicas, and the CPU time that each part spends."""

import asyncio
import tempfile
import time
from collections import Counter
from importlib import import_module
from typing import Any, NamedTuple

from benchmarks.measure import print_table
from isaes.runtime.messages import from_json
from isaes_protos.policy.v1.policy_pb2 import Policy

fleets, script = import_module("tests.support.fleet"), import_module("tests.support.recovery")

INVESTIGATIONS = 6
EXTRA_STEPS = 24
POLICY = {"enabled": True, "share_with_provider": True, "budgets": {"max_provider_calls": 64}}


class Batch(NamedTuple):
    seconds: float
    cpu_seconds: Counter[str]


def main() -> None:
    (_, one), (short, two) = (_measure(replicas) for replicas in (1, 2))
    steps = INVESTIGATIONS * (len(script.ROUNDS) + EXTRA_STEPS)
    print_table(
        ("Replicas", "Investigations a minute", "Steps a second", "Cores in use"),
        (
            (count, f"{60 * INVESTIGATIONS / took:.0f}", f"{steps / took:.0f}", f"{cpu.total() / took:.1f}")
            for count, (took, cpu) in enumerate((one, two), 1)
        ),
    )
    print()
    # Long and short investigations differ only in their steps, which separates the cost of a step from the rest.
    rows = []
    for part in sorted(two.cpu_seconds):
        step = (two.cpu_seconds[part] - short.cpu_seconds[part]) / INVESTIGATIONS / EXTRA_STEPS
        rest = short.cpu_seconds[part] / INVESTIGATIONS - len(script.ROUNDS) * step
        rows.append((part, f"{1000 * step:.1f}", f"{1000 * rest:.0f}"))
    print_table(("Part", "CPU ms a step", "CPU ms once an investigation"), rows)


def _measure(replicas: int) -> tuple[Batch, Batch]:
    """A batch of short investigations and one of long ones, after one that warms every process."""
    rounds = list(script.ROUNDS)

    async def batches(cluster: Any) -> tuple[Batch, Batch]:
        await cluster.listening()
        await _batch(cluster, range(4))
        short = await _batch(cluster, range(100, 100 + INVESTIGATIONS))
        rounds[1:1] = [[_step(number)] for number in range(EXTRA_STEPS)]
        return short, await _batch(cluster, range(200, 200 + INVESTIGATIONS))

    with (
        tempfile.TemporaryDirectory(prefix="scaling-") as folder,
        fleets.Provider(rounds, seconds=0) as provider,
        fleets.fleet(provider, replicas, folder) as cluster,
    ):
        return asyncio.run(batches(cluster))


def _step(number: int) -> tuple[str, object]:
    """One step in four is an analysis, which the executor computes."""
    name, arguments = script.MEAN
    if number % 4:
        return "investigate_plan", {"steps": [f"Check part {chr(97 + number)} of the run."]}
    return name, arguments | {"parameters": {"column": "pressure", "first_row": number + 1}}


async def _batch(cluster: Any, numbers: range) -> Batch:
    runs = [fleets.case(cluster.folder, number) for number in numbers]
    async with cluster.client() as client:
        workflow = await client.open_workflow(runs[0])
        await client.adopt_policy(workflow, from_json(POLICY, Policy))
        began, before = time.monotonic(), cluster.cpu_seconds()
        await asyncio.gather(*(client.import_run(workflow, run) for run in runs))
    statuses = f"SELECT status, next_step FROM investigations WHERE workflow_id = '{workflow}'"
    while len(ended := [row for row in cluster.query(statuses) if row[0] not in ("queued", "running")]) < len(runs):  # noqa: ASYNC110
        await asyncio.sleep(0.25)
    assert all(status == "completed" for status, _ in ended), ended
    used = cluster.cpu_seconds()
    used.subtract(before)
    return Batch(time.monotonic() - began, used)
