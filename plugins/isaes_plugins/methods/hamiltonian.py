"""The diagnostics that a Hamiltonian sampler records with each draw."""

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Finding, FindingStatus, Outcome, Quantity
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_percent
from isaes.sdk.record import Json
from isaes_plugins.methods.chain_sets import MIN_DRAWS, ChainSet, gather

MANY_DIVERGENT = 0.01
MANY_SATURATED = 0.1
LOW_E_BFMI = 0.3


class Hamiltonian(ChainSet):
    divergent_column: str = Field(description="Not zero where a transition diverged.")
    energy_column: str | None = None
    depth_column: str | None = None
    max_depth: int = Field(10, gt=0)


def run(subject: Subject, request: Hamiltonian) -> Outcome:
    chains = gather(subject, request, request.divergent_column)
    draws = sum(len(chain.rows) for chain in chains)
    findings = []

    def say(topic: str, status: FindingStatus, at: int, text: str, advice: str | None = None) -> None:
        dataset = chains[at].table.dataset.name
        # A smooth integration says nothing about whether the chains have mixed.
        finding = Finding(kind="hamiltonian", topic=topic, status=status, summary=text, numerical=status != "pass")
        findings.append(finding.model_copy(update={"dataset": dataset, "advice": advice}))

    divergent = [int((chain[request.divergent_column] > 0).sum()) for chain in chains]
    share = sum(divergent) / draws
    values: Json = {"draws": draws, "divergent": sum(divergent), "divergent_share": share}
    if share:
        text = f"{sum(divergent)} of {draws} transitions diverged ({format_percent(share)}), which can bias every mean."
        advice = "Raise the target acceptance rate; if they persist, reparameterise, as by non-centring a hierarchy."
        status: FindingStatus = "fail" if share >= MANY_DIVERGENT and sum(divergent) >= 10 else "warn"
        say("divergent", status, int(np.argmax(divergent)), text, advice)
    else:
        say("divergent", "pass", 0, f"None of {draws} transitions diverged.")
    if request.depth_column:
        saturated = [int((chain[request.depth_column] >= request.max_depth).sum()) for chain in chains]
        values["at_max_depth"] = total = sum(saturated)
        if total:
            text = f"{total} of {draws} transitions stopped at the largest tree depth, {request.max_depth}."
            advice = "This costs efficiency, not validity. Rescale the parameters, or allow deeper trees."
            say("depth", "warn" if total >= MANY_SATURATED * draws else "note", int(np.argmax(saturated)), text, advice)
    if request.energy_column:
        fractions = {
            at: float(np.sum(np.diff(energy) ** 2) / np.sum((energy - energy.mean()) ** 2))
            for at, chain in enumerate(chains)
            if len(energy := chain[request.energy_column]) >= MIN_DRAWS and energy.std() > 0
        }
        values["lowest_e_bfmi"] = lowest = min(fractions.values(), default=None)
        if lowest is not None and lowest < LOW_E_BFMI:
            worst = min(fractions, key=fractions.__getitem__)
            text = f"E-BFMI is {lowest:.2f} in {chains[worst].name}, below {LOW_E_BFMI}: the tails may be unexplored."
            say("energy", "warn", worst, text, "Reparameterise heavy tails and funnels.")
    names = tuple(filter(None, (request.divergent_column, request.energy_column, request.depth_column)))
    return Outcome(
        title="Hamiltonian sampler diagnostics",
        values=values,
        quantities={"divergent_share": Quantity(percent=True)},
        used=tuple(chain.used(*names) for chain in chains),
        findings=tuple(findings),
        procedure=(
            "Transitions after warm-up were checked for divergences, saturated tree depth and a low energy fraction "
            "of missing information (Betancourt 2017)."
        ),
        references=("M. Betancourt, A conceptual introduction to Hamiltonian Monte Carlo, arXiv:1701.02434 (2017).",),
    )


HAMILTONIAN = Method(
    "hamiltonian",
    "Counts a Hamiltonian sampler's divergences and saturated trees, and computes E-BFMI.",
    Hamiltonian,
    run,
)
