"""Have Markov chains mixed, and what is their pooled mean worth?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from isaes.sdk.analysis import Estimate, Finding, FindingStatus, Outcome, Quantity
from isaes.sdk.dataset import Array
from isaes.sdk.figure import Axis, Figure, Region
from isaes.sdk.method import Method, Subject
from isaes.sdk.numbers import format_measurement, format_number
from isaes_plugins.methods import statistics
from isaes_plugins.methods.chain_sets import MIN_DRAWS, Chain, ChainSet, describe, gather
from isaes_plugins.methods.followups.shared import too_little
from isaes_plugins.methods.mixing import Mixing, mixing
from isaes_plugins.methods.series import OVERFLOW, curve, with_unit
from isaes_plugins.methods.stationary import MATERIAL_BIAS

ADVISED_R_HAT, ADVISED_ESS = 1.01, 400
"""Sound chains miss these now and then, so by themselves they earn only a note."""
UNMIXED_R_HAT, HOPELESS_R_HAT, MIN_ESS = 1.1, 1.3, 100
_MOST_DRAWN = 6


class Chains(ChainSet):
    column: str
    first_row: int | None = Field(None, ge=0, description="Discard this many draws of each chain, and detect none.")


@dataclass(frozen=True)
class _Pool:
    draws: Array
    discarded: int
    mixing: Mixing

    @property
    def mean(self) -> float:
        return float(self.draws[:, self.discarded :].mean())

    @property
    def result(self) -> Literal["unmixed", "disagree", "too_short", "mixed"]:
        found = self.mixing
        clear = found.sigmas > statistics.ALARM_SIGMAS + 1
        if found.r_hat > (UNMIXED_R_HAT if clear else HOPELESS_R_HAT):
            return "unmixed"
        if found.r_hat > ADVISED_R_HAT and clear:
            return "disagree"
        return "too_short" if found.bulk_ess < MIN_ESS or found.r_hat > UNMIXED_R_HAT else "mixed"


def run(subject: Subject, request: Chains) -> Outcome:
    column, start = request.column, request.first_row or 0
    conditions = ", ".join(f"{name} = {describe(value)}" for name, value in request.where.items())
    label = f"{column} ({conditions})" if conditions and request.chain_column else column
    title = f"Mixing of {label}"
    chains = gather(subject, request, column)
    # A chain that died early must not shorten the others to nothing.
    longest = max(len(chain.rows) for chain in chains)
    chains = [chain for chain in chains if 2 * len(chain.rows) >= longest]
    count = min(len(chain.rows) for chain in chains)
    if count - start < MIN_DRAWS:
        return too_little("chains", title, column, f"it needs {MIN_DRAWS} draws in each chain")
    chains = [Chain(chain.name, chain.table, chain.rows[:count]) for chain in chains]
    draws = np.stack([chain[column] for chain in chains])
    if not (np.abs(draws[:, start:]) < OVERFLOW).all():
        return too_little("chains", title, column, "some draws are missing or infinite")
    if statistics.is_constant(draws[:, start:]):
        return Outcome(title=title, values={"constant": True})

    pool = _Pool(draws, start, mixing(draws[:, start:]))
    if request.first_row is None:
        pool = _after_warm_up(pool)
    found, kept, first = pool.mixing, draws[:, pool.discarded :], chains[0].table
    unit, mixed = first.unit(column), pool.result == "mixed"
    error = found.standard_error if mixed else None
    estimate = Estimate(
        dataset=first.dataset.name,
        column=label,
        value=pool.mean,
        standard_error=error,
        unit=unit,
        effective_samples=found.bulk_ess,
        first_row=pool.discarded,
    )
    # Chains that are merely short still give a mean, though no error bar.
    pooled = mixed or (pool.result == "too_short" and found.r_hat <= UNMIXED_R_HAT)
    means = kept.mean(axis=1).tolist()
    window = {"first_row": pool.discarded}
    plain = ("standard_error", "sd", "chain_means.*", "lowest_chain_mean", "highest_chain_mean")
    return Outcome(
        title=title,
        values={
            "result": pool.result,
            "chains": len(chains),
            "draws_per_chain": kept.shape[1],
            "r_hat": found.r_hat,
            "bulk_ess": found.bulk_ess,
            "tail_ess": found.tail_ess,
            "mean": pool.mean if pooled else None,
            "standard_error": error,
            "sd": float(kept.std(ddof=1)) if pooled else None,
            "chain_means": means,
            "lowest_chain_mean": min(means),
            "highest_chain_mean": max(means),
            **(window if request.first_row is None else {"expected": window}),
        },
        quantities=dict.fromkeys(plain, Quantity(unit=unit)) | {"mean": Quantity(unit=unit, error="standard_error")},
        used=tuple(Chain(each.name, each.table, each.rows[pool.discarded :]).used(column) for each in chains),
        findings=tuple(_findings(pool, label, estimate, request.first_row is None)),
        estimates=(estimate,) if pooled else (),
        figures=(_figure(title, pool, chains, Axis(label=column, unit=unit)),),
        procedure=(
            "Markov chains were assessed by rank-normalised split R-hat and bulk and tail effective sample sizes "
            "(Vehtari et al. 2021), and pooled only where they had mixed; errors are Monte Carlo standard errors."
        ),
        references=(
            "A. Vehtari, A. Gelman, D. Simpson, B. Carpenter and P.-C. Bürkner, Rank-normalization, folding, and "
            "localization: an improved R-hat for assessing convergence of MCMC, Bayesian Analysis 16, 667-718 (2021).",
        ),
    )


def _after_warm_up(pool: _Pool) -> _Pool:
    """Without the longest clear warm-up of any chain, unless the chains disagree even then."""
    warm_ups = map(statistics.warm_up, pool.draws)
    rows = max((each.rows for each in warm_ups if each.sigmas > statistics.ALARM_SIGMAS), default=0)
    if not rows:
        return pool
    later = _Pool(pool.draws, rows, mixing(pool.draws[:, rows:]))
    return pool if later.result == "unmixed" else later


def _findings(pool: _Pool, label: str, estimate: Estimate, detected: bool) -> list[Finding]:
    found, unit, means = pool.mixing, estimate.unit, pool.draws[:, pool.discarded :].mean(axis=1)
    chains = f"{len(means)} chains" if len(means) > 1 else "one chain"
    facts = f"R-hat {found.r_hat:.3f}, bulk ESS {found.bulk_ess:.0f} and tail ESS {found.tail_ess:.0f} over {chains}"

    def finding(topic: str, status: FindingStatus, size: float, text: str, advice: str | None = None) -> Finding:
        return Finding(
            kind="chains",
            topic=topic,
            status=status,
            size=size,
            dataset=estimate.dataset,
            column=label,
            summary=text,
            advice=advice,
        )

    if pool.result in ("unmixed", "disagree"):
        span = f" Chain means run from {format_number(float(means.min()))} to {with_unit(means.max(), unit)}."
        text = f"{label} has not mixed: {facts}.{span if len(means) > 1 else ''} A pooled mean would be no result."
        advice = (
            "Look at the traces. Chains that stay apart need another parameterisation or a sampler that crosses "
            "between modes, such as tempering; chains that wander need many more draws."
        )
        return [finding("unmixed", "fail" if pool.result == "unmixed" else "warn", min(found.r_hat, 1e9), text, advice)]
    findings = []
    bias = abs(float(pool.draws.mean()) - pool.mean) / found.standard_error
    if detected and bias > MATERIAL_BIAS:
        text = (
            f"The first {pool.discarded} draws of {label} in each chain are a warm-up. Keeping them would move its "
            f"mean by {format_number(bias, 2)} standard errors."
        )
        advice = "Leave them out of your own averages; the estimate here already does."
        findings.append(finding("transient", "warn", pool.discarded, text, advice))
    advice = f"Draw until both effective sample sizes pass {ADVISED_ESS} and R-hat is below {ADVISED_R_HAT}."
    least = min(found.bulk_ess, found.tail_ess)
    if pool.result == "too_short":
        text = f"The chains are too short to give {label} an error bar: {facts}."
        return [*findings, finding("too_short", "warn", -least, text, advice)]
    if least < ADVISED_ESS or found.r_hat > ADVISED_R_HAT:
        text = f"{label} has enough draws for its mean, but few for its quantiles: {facts}."
        findings.append(finding("few_draws", "note", -least, text, advice))
    mean = format_measurement(pool.mean, found.standard_error, unit)
    return [*findings, finding("mixed", "pass", found.r_hat, f"{label} has mixed, with pooled mean {mean}: {facts}.")]


def _figure(title: str, pool: _Pool, chains: list[Chain], axis: Axis) -> Figure:
    order = np.argsort(pool.draws.mean(axis=1))
    shown = sorted({*order[: _MOST_DRAWN // 2].tolist(), *order[-_MOST_DRAWN // 2 :].tolist()})
    x = np.arange(float(pool.draws.shape[1]))
    return Figure(
        title=title,
        caption="Chains that have mixed overlap."
        + (" Those with the lowest and highest means are drawn." if len(shown) < len(chains) else ""),
        x=Axis(label="draw"),
        y=axis,
        series=tuple(curve(chains[at].name, x, pool.draws[at], 200) for at in shown),
        regions=(Region(label="discarded", start=0, end=pool.discarded),) if pool.discarded else (),
    )


CHAINS = Method(
    "chains",
    "Judges Markov chains by split R-hat and effective sample size, and pools their mean where they have mixed.",
    Chains,
    run,
)
