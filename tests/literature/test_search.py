import asyncio
import json
import subprocess
import sys
from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from isaes.cli.client import LocalRun
from isaes.cli.wiring import OWNER
from isaes.literature.asking import understand
from isaes.literature.discovery import look_up
from isaes.sdk.discovery import Search, without_markup
from isaes.sdk.plugins import Plugins
from isaes_protos.investigation.v1.investigation_pb2 import EnqueueInvestigationRequest
from isaes_protos.literature.v1.literature_pb2 import SearchRequest
from tests.support.lab import WRAP_UP, ScriptedModel, open_lab
from tests.support.runs import drifting_run, healthy_run
from tests.support.scholarly import (
    ABSTRACT,
    CROSSREF,
    DATACITE,
    DOI,
    OPENALEX,
    TITLE,
    as_json,
    crossref_work,
    scholarly_pages,
)
from tests.support.tls_server import Page, serve_web

SERVICES = Plugins().discovery
SEARCH = ("literature_search", {"query": "energy drift", "purpose": "challenge", "services": ["openalex"]})


async def search(lab, key="one", **fields):
    request = SearchRequest(key=key, query="energy drift", purpose="challenge", max_download_bytes=1 << 24, **fields)
    receipt = await lab.peers.literature.search(request, OWNER)
    return await lab.services.runtime.blobs.load(OWNER.project, receipt.search_sha256, Search)


def on_web(pages, scenario, *plugins, **options):
    async def run():
        async with serve_web(pages) as web, open_lab(*plugins, egress=web.egress, **options) as lab:
            return await scenario(lab), web

    return asyncio.run(run())


def test_versions_of_one_work_merge_and_a_repeat_sends_nothing():
    async def twice(lab):
        return await search(lab), await search(lab)

    (found, again), web = on_web(scholarly_pages(), twice)
    work, other = found.leads
    assert (work.id, work.doi, work.title, work.preprint) == ("L1", DOI, TITLE, False)
    assert work.found_by == found.recipients == ("arxiv", "crossref", "datacite", "openalex")
    assert work.versions == ("10.48550/arxiv.2001.00001",)
    assert work.open_access_url.startswith("https://arxiv.org/pdf/2001.00001")
    assert (work.passage, other.title) == (ABSTRACT, "Lichen growth")
    assert again == found
    assert len(web.requests) == 4


def test_unlisted_throttled_and_broken_services_are_gaps_and_the_rest_go_on():
    pages = scholarly_pages() | {OPENALEX: Page(status=429, headers={"Retry-After": 9000}), DATACITE: Page(b"<html>")}
    listed = ["crossref.org", "openalex.org", "datacite.org"]

    async def twice(lab):
        return await search(lab, domain_allowlist=listed), await search(lab, "two", services=["openalex"])

    (found, later), web = on_web(pages, twice)
    reasons = {gap.service: gap.reason for gap in found.gaps}
    assert reasons == {"arxiv": "unlisted", "openalex": "throttled", "datacite": "unreadable"}
    assert found.leads[0].doi == DOI
    assert "arxiv" not in found.recipients
    assert (later.recipients, later.gaps[0].reason, len(web.dialled)) == ((), "throttled", 3)


def test_a_key_goes_to_openalex_alone_and_is_not_kept():
    pages = scholarly_pages() | {OPENALEX: as_json({"error": "Bad key sesame"}, status=401)}
    found, web = on_web(pages, search, openalex_key="sesame")
    assert [each.url.host for each in web.requests if "sesame" in str(each.headers.raw)] == ["api.openalex.org"]
    assert b"sesame" not in found.canonical()


def test_look_up_finds_a_retraction_behind_a_correction_and_obeys_the_allowlist():
    updates = [{"DOI": "10.5555/c", "type": "correction"}, {"DOI": "10.5555/r", "type": "retraction"}]
    pages = {f"{CROSSREF}/10.5555%2Fdrift": as_json({"message": crossref_work(**{"updated-by": updates})})}

    async def both(lab):
        url = f"https://doi.org/{DOI}"
        return [(await look_up(lab.services.runtime, url, listed, 1 << 20))[0] for listed in ([], ["arxiv.org"])]

    (standing, unchecked), web = on_web(pages, both)
    assert standing.retracted
    assert ([each.kind for each in standing.notices], standing.checked_by) == (
        ["correction", "retraction"],
        ("crossref",),
    )
    assert (unchecked.checked_by, {gap.reason for gap in unchecked.gaps}, len(web.dialled)) == ((), {"unlisted"}, 1)


def test_processes_that_share_a_home_never_share_a_slot(tmp_path):
    program = """if True:
        import asyncio, pathlib, sys
        from isaes.literature.pacing import reserve
        from isaes.runtime.home import Home
        database = Home(pathlib.Path(sys.argv[1])).open_database()
        print(*(asyncio.run(reserve(database, {"arxiv": 30}, 1e6))["arxiv"] for _ in range(10)))"""
    command = [sys.executable, "-c", program, tmp_path / "shared"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    slots = sorted(float(slot) for process in processes for slot in process.communicate()[0].split())
    assert [round(later - earlier, 3) for earlier, later in pairwise(slots)] == [30] * 19


def investigated(folder, *plugins, **policy):
    async def scenario(lab):
        return await lab.report(await lab.investigate(folder, online_research=True, **policy))

    return on_web(scholarly_pages(), scenario, *plugins)


def test_a_model_sees_compact_leads_and_the_report_records_the_query(tmp_path):
    model = ScriptedModel([[SEARCH, SEARCH], WRAP_UP])
    report, _ = investigated(healthy_run(tmp_path / "run"), model, share_with_provider=True)
    assert [result["leads"][0]["id"] for result in model.results] == ["L1", "L2"]
    assert "e-mail" not in model.seen[-1]
    recorded = report["decisions"][0]["search"]
    assert (recorded["query"], recorded["purpose"], recorded["recipients"]) == (
        "energy drift",
        "challenge",
        ["openalex"],
    )
    assert report["usage"]["searches"] == 2
    assert report["usage"]["download_bytes"] == 2 * len(scholarly_pages()[OPENALEX].content)


@pytest.mark.parametrize("budget", [{"max_searches": 1}, {"max_download_bytes": 1100}])
def test_a_spent_budget_stops_before_the_next_query_is_sent(tmp_path, budget):
    model = ScriptedModel([[SEARCH, SEARCH], WRAP_UP])
    report, web = investigated(healthy_run(tmp_path / "run"), model, share_with_provider=True, budgets=budget)
    assert (report["status"], len(web.requests)) == ("budget_exhausted", 1)
    assert next(iter(budget)) in report["next_step"]


def test_the_rules_list_leads_disclose_nothing_of_the_run_and_cite_nothing(tmp_path):
    report, web = investigated(drifting_run(tmp_path / "run"), domain_allowlist=["openalex.org"])
    lead = next(each["search"] for each in report["decisions"] if each["kind"] == "search")["leads"][0]
    assert (report["status"], lead["passage"]) == ("completed", ABSTRACT)
    assert not any(word in str(each.url) for each in web.requests for word in ("pressure", "csv"))
    assert not any(claim["citations"] or TITLE in json.dumps(claim) for claim in report["claims"])


def test_with_no_network_the_investigation_completes_and_states_the_gap(tmp_path):
    async def offline():
        async with open_lab() as lab:
            return await lab.report(await lab.investigate(drifting_run(tmp_path / "run"), online_research=True))

    report = asyncio.run(offline())
    (decision,) = [each for each in report["decisions"] if each["kind"] == "search"]
    assert (report["status"], len(decision["gaps"]), decision["search"]["recipients"]) == ("completed", 4, [])
    assert any("no answer from arxiv, crossref, datacite and openalex" in each for each in report["limitations"])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([*'*?~:()[]{}"\\/&|+-!^#=% ', " AND ", " NOT ", " OR ", "ti", "é"])).map("".join))
def test_no_query_becomes_an_operator(noise):
    for name, field in {
        "crossref": "query",
        "openalex": "search",
        "datacite": "query",
        "arxiv": "search_query",
    }.items():
        (sent,) = parse_qs(urlsplit(SERVICES[name].search(f"drift {noise}", 5).url).query)[field]
        terms = [each.removeprefix("all:") for each in sent.split(" AND ")] if name == "arxiv" else sent.split()
        assert all(term.strip('"').replace("-", "").isalnum() and term.islower() and term[0] != "-" for term in terms)


def test_markup_goes_and_mathematics_stays():
    fragment = "<jats:title>Abstract</jats:title><jats:p>For T<Tc and L>4, 10<jats:sup>2</jats:sup> &amp; more</jats:p>"
    assert without_markup(fragment).strip() == "For T<Tc and L>4, 10^2 & more"


LEADS = {
    "crossref": {"empty": 0, "search": 2, "search_cursor": 20, "search_select": 20},
    "openalex": {"list_sample": 5, "search": 2},
    "datacite": {"empty": 0, "list_page": 5, "search": 2},
    "arxiv": {"empty": 0, "search": 10, "search_page2": 10},
}
FACTS = {
    "crossref/record_preprint": {"preprint": True, "versions": ("10.1016/j.xgen.2025.100814",), "year": 2024},
    "crossref/record_retracted": {"retracted": True, "open_access_url": ""},
    "crossref/record_corrected": {"retracted": False, "doi": "10.1371/journal.pone.0033693"},
    "crossref/retraction_notice": {"retracted": False},
    "openalex/retracted": {"retracted": True},
    "openalex/record_preprint": {"preprint": True, "doi": "10.1101/097196"},
    "datacite/record_arxiv": {"arxiv_id": "2311.16162", "open_access_url": "https://arxiv.org/pdf/2311.16162"},
    "datacite/record_versioned": {"versions": ("10.5281/zenodo.1039580",), "venue": "Zenodo"},
    "arxiv/record_old_id": {"arxiv_id": "astro-ph/0601001", "year": 2006},
}
ERRORS = {
    "error_validation": (400, "does not support field query"),
    "error_cursor": (404, "Cursor specified"),
    "error_not_found": (404, "404"),
    "error_bad_id": (400, "incorrect id format"),
}


@pytest.mark.parametrize("name", LEADS)
def test_every_recording_gives_its_leads_or_its_error(shared, name):
    files = sorted((shared / "recordings" / name).iterdir())
    assert len(files) >= 6
    for file in files:
        status, complaint = ERRORS.get(file.stem, (200, None))
        outcome = understand(SERVICES[name], status, file.read_bytes())
        if complaint:
            assert complaint in outcome.message
            assert understand(SERVICES[name], 200, file.read_bytes()).reason == "unreadable"
            continue
        assert len(outcome) == LEADS[name].get(file.stem, 1), file
        assert all(lead.title and lead.url and "jats:" not in lead.abstract for lead in outcome), file
        for fact, value in FACTS.get(f"{name}/{file.stem}", {}).items():
            assert getattr(outcome[0], fact) == value, file


def test_the_rules_quote_the_best_passage_of_a_material_and_claim_nothing_of_it(tmp_path, bubblewrap):
    notes = tmp_path / "notes.md"
    notes.write_text(f"Lichens grow slowly on granite.\n\n{ABSTRACT}\n")
    run = LocalRun.at(drifting_run(tmp_path / "run"), materials=[str(notes)])

    async def offline():
        async with open_lab(sandbox="bubblewrap") as lab:
            workflow, _ = await lab.adopt(run.path, online_research=True)
            request = EnqueueInvestigationRequest(run_id=(await lab.client.import_run(workflow, run)).id)
            queued = await lab.peers.investigation.enqueue_investigation(request, OWNER)
            return await lab.report(await lab.do("process", queued))

    report = asyncio.run(offline())
    (citation,) = report["citations"]
    assert ABSTRACT.removesuffix(".") in citation["quote"]
    assert report["status"] == "completed"
    assert not any(claim["citations"] for claim in report["claims"])
