"""Markov chains, quoted error bars and changes of level."""

from isaes_plugins.investigators.replay import Steps
from isaes_plugins.investigators.rules.desk import Claim, Desk, Evidence, Lead


def chains(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    desk.settled.add((lead.dataset, lead.column))
    column, result = lead.column, base.get("result")
    r_hat = base["r_hat"] if base.get("r_hat") else "unbounded"
    facts = f"R-hat is {r_hat}, and the bulk effective sample size {base['bulk_ess']}."
    text = f"The chains of {column} have mixed."
    if result == "mixed":
        desk.limit("Chains that agree may all have missed the same mode.")
        headline = f"The pooled mean of {column} is {base['mean']}."
        warm_up = f" The first {base['first_row']} draws of each are left out." if base.get("first_row") else ""
        return [Claim(text, "supports", f"{facts} Their mean is {base['mean']}.{warm_up}", (base,), headline)]
    if result == "too_short":
        headline = f"The chains are too short to give {column} an error bar."
        return [Claim(text, "mixed", f"{facts} That is too few to tell.", (base,), headline)]
    rationale = f"{facts} Chain means run from {base['lowest_chain_mean']} to {base['highest_chain_mean']}."
    claims = [Claim(text, "challenges", rationale, (base,), f"The chains of {column} disagree, so it has no mean.")]
    halves = base.parameters | {"first_row": base.get("draws_per_chain") // 2}
    if later := (yield from desk.analyze(f"whether a longer warm-up cures {column}", "chains", lead, **halves)):
        cured = later.get("result") == "mixed"
        rationale = f"In the later half of each chain, the bulk effective sample size is {later['bulk_ess']}"
        rationale += " and the chains agree." if cured else " and the chains have still not mixed."
        headline = f"A longer warm-up {'cures' if cured else 'does not cure'} it."
        text = f"A longer warm-up would cure {column}."
        claims.append(Claim(text, "supports" if cured else "challenges", rationale, (later,), headline))
    return claims


def hamiltonian(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    rationale = f"Of {base['draws']} transitions, {base['divergent']} diverged."
    if base.get("at_max_depth"):
        rationale += f" The limit on tree depth stopped {base['at_max_depth']}."
    if base.get("lowest_e_bfmi"):
        rationale += f" The lowest E-BFMI of a chain is {base['lowest_e_bfmi']}."
    headline = f"The sampler had trouble exploring the posterior. {rationale}"
    return [Claim("The sampler explored the posterior freely.", "challenges", rationale, (base,), headline)]


def error_bars(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    if base.get("ratio"):
        rationale = f"Replicas scatter {base['ratio']} times as widely as their quoted errors allow."
    else:
        rationale = f"The series gives a standard error of {base['standard_error']}, not {base['expected.error']}."
    headline = f"The error quoted for {lead.subject} is too small."
    return [Claim(f"The error quoted for {lead.subject} is large enough.", "challenges", rationale, (base,), headline)]


def change_points(desk: Desk, lead: Lead, base: Evidence) -> Steps[list[Claim]]:
    yield from ()
    axis = base.get("axis")
    told = [f"by {base[f'{path}.change']} from {axis} {base[f'{path}.at']}" for path in base.entries("changes")]
    headline = f"{lead.subject} changes level {told[0]}."
    return [Claim(f"{lead.subject} keeps one level.", "challenges", f"It moves {'; '.join(told)}.", (base,), headline)]
