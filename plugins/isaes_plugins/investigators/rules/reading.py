"""Points the researcher to literature on what was found. The rules cannot judge a text, and claim nothing of one."""

from collections.abc import Sequence

from isaes_plugins.investigators.replay import Result, Steps
from isaes_plugins.investigators.rules.desk import Desk, Lead, listed

MOST_SEARCHES = 3
LEADS_PER_SEARCH = 4
MOST_MATERIALS = 5

# A query is one of these and nothing else, so it discloses no name, value or question of the researcher's.
TOPICS = {
    "conserved": "energy drift numerical integration time step",
    "stationary": "initial transient equilibration detection simulation",
    "estimate": "statistical error correlated simulation data",
    "error_bars": "statistical error correlated simulation data",
    "fluctuation": "thermostat ensemble fluctuations validation",
    "ramp": "heating cooling rate effects molecular dynamics",
    "finite": "numerical instability time step simulation",
    "residuals": "iterative convergence error estimation",
    "steady": "iterative convergence error estimation",
    "order": "observed order of accuracy grid convergence",
    "chains": "MCMC convergence diagnostics",
    "hamiltonian": "divergent transitions Hamiltonian Monte Carlo",
    "change_points": "change point detection autocorrelated time series",
    "replicas": "replicas reproducibility simulation uncertainty",
    "sensitivity": "sensitivity analysis simulation parameters",
    "fit": "least squares uncertainty correlated residuals",
}
GENERAL_TOPIC = "verification validation numerical simulation"


def search(desk: Desk, leads: Sequence[Lead], searches_left: int) -> Steps[None]:
    """One search for each kind of finding, worst first. Each result is listed in the report's decisions."""
    silent: list[str] = []
    found = False
    for query in _topics(leads)[: min(MOST_SEARCHES, searches_left)]:
        if desk.spare_calls < 1:
            desk.limit("The budget ran out before the literature search was done.")
            return
        result = yield from desk.call("literature_search", query=query, limit=LEADS_PER_SEARCH)
        silent += [gap.partition(" ")[0] for gap in result.get("gaps", ())]
        found |= bool(result.get("leads"))
        if not result.get("recipients"):
            break
    outcome = "Literature leads are listed under the decisions, unread and unassessed"
    gaps = f"; there was no answer from {listed(list(dict.fromkeys(silent)))}" if silent else ""
    desk.limitations.insert(0, f"{outcome if found else 'The literature search found no leads'}{gaps}.")


def quote_materials(desk: Desk, leads: Sequence[Lead], question: str, sources: Sequence[Result]) -> Steps[None]:
    """Keeps each attachment's best passage as a citation that no claim uses. This query never leaves ISAES."""
    query = " ".join([question[:150], *_topics(leads)])[:300]
    for source in sources[:MOST_MATERIALS]:
        if desk.spare_calls < 2:
            desk.limit("The budget ran out before every attached material was read.")
            return
        result = yield from desk.call("literature_read", source=source["id"], query=query)
        for passage in result.get("passages", ())[:1]:
            yield from desk.call("literature_cite", source=source["id"], quote=passage["text"])
            desk.limit("Passages of the attached materials were chosen by their words alone, and are not assessed.")
    if len(sources) > MOST_MATERIALS:
        desk.limit("The rules read only the first few attached materials.")


def _topics(leads: Sequence[Lead]) -> list[str]:
    return list(dict.fromkeys(TOPICS[lead.kind] for lead in leads if lead.kind in TOPICS)) or [GENERAL_TOPIC]
