"""Bundles: what they hold, that they verify and replay, and that no change to one goes unnoticed."""

import io
import json
import random
import zipfile

import pytest

from isaes.cli.delivery import Delivery
from isaes.cli.verify import verify_command
from isaes.cli.wiring import OWNER
from isaes.document import formats
from isaes.document.bundle import archive as archives
from isaes.document.bundle.archive import MANIFEST, Archive, archive, listed
from isaes.document.bundle.consistency import misquotations, unbound_numbers
from isaes.document.bundle.contents import CRATE, Contents
from isaes.document.bundle.crate import crate
from isaes.document.bundle.packing import pack
from isaes.document.bundle.references import bibtex, csl_json
from isaes.document.bundle.verifying import verify
from isaes.executor.replay import compare
from isaes.sdk.analysis import Analysis
from isaes.sdk.bundle import ORIGINAL
from isaes.sdk.errors import BadInput
from isaes.sdk.extraction import Block, Extraction
from isaes.sdk.report import Report
from isaes.sdk.source import Citation, Source, Work
from isaes_protos.investigation.v1.investigation_pb2 import EnqueueInvestigationRequest
from tests.support.commands import isaes
from tests.support.lab import PLAN, WRAP_UP, ScriptedModel, open_lab
from tests.support.runs import healthy_run
from tests.workflows.test_workflows import DELEGATED, FOLLOW_UP, SOUND_OUTPUT, workflow

pytestmark = pytest.mark.xdist_group("bundle")


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    (healthy_run(folder / "run") / "private.key").write_bytes(b"\0secret")
    done = isaes("investigate", folder / "run", "--out", folder / "out", PF_ISAES_HOME=str(folder / "home"))
    content = (folder / "out/report.zip").read_bytes()
    assert f"Manifest digest {archives.digest_of(content)}" in done.stdout
    return content


def members(content):
    with zipfile.ZipFile(io.BytesIO(content)) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def zipped(pairs, method=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as bundle:
        for name, content in pairs:
            bundle.writestr(name, content)
    return buffer.getvalue()


def verified(content, digest=None):
    return verify(Archive(zipfile.ZipFile(io.BytesIO(content))), digest)


def resealed(files):
    """With the manifest and the crate made to fit."""
    files = {name: each for name, each in files.items() if name not in (MANIFEST, CRATE)}
    report, date = Report.model_validate_json(files["report.json"]), json.loads(files["origin.json"])["date"]
    return archive(files | {CRATE: crate(report, date, listed(files), ())})


def command(tmp_path, capsys, content, inputs=None):
    (tmp_path / "bundle.zip").write_bytes(content)
    code = verify_command(tmp_path / "bundle.zip", None, inputs, replaying=True, as_json=True)
    said = json.loads(capsys.readouterr().out)
    return code, said, {each["analysis"]: each["outcome"] for each in said["replay"]}


def test_a_bundle_holds_the_evidence_and_replays(packed, tmp_path, capsys):
    names = members(packed).keys()
    assert {"inputs/run/samples.csv", "journal.jsonl", "report.pdf", "report.pptx", "figures/A2-1.csv"} <= names
    assert not any("private" in name for name in names)
    code, said, outcomes = command(tmp_path, capsys, packed)
    assert (code, said["problems"], said["notes"], set(outcomes.values())) == (0, [], [], {"identical"})
    assert not verified(packed, said["digest"]).problems
    assert "digest" in verified(packed, "0" * 64).problems[0]
    assert resealed(members(packed)) == packed


def test_changing_adding_or_removing_any_member_is_named(packed):
    files = members(packed)
    for name in files:
        assert name in verified(zipped((files | {name: files[name] + b" "}).items())).problems[0]
    for name in files.keys() - {MANIFEST}:
        assert verified(zipped(pair for pair in files.items() if pair[0] != name)).problems == [f"{name} is missing."]
    assert verified(zipped([*files.items(), ("extra", b"")])).problems == ["extra is not in the manifest."]
    assert verified(resealed(files | {"extra": b""})).problems == ["extra is no part of this report."]


@pytest.mark.parametrize("name", ["inputs/run/samples.csv", "figures/A2-1.csv", "figures/A2-1.svg", "report.html"])
def test_a_changed_file_fails_under_a_new_manifest(packed, name):
    files = members(packed)
    assert name in verified(resealed(files | {name: files[name].replace(b"4.9", b"5.9")})).problems[0]


@pytest.mark.parametrize(
    "path", ["claims.0.text", "findings.0.summary", "estimates.0.value", "analyses.1.values.mean", "summary"]
)
def test_a_changed_number_fails_under_a_new_manifest(packed, path):
    files = members(packed)
    node = report = json.loads(files["report.json"])
    *keys, last = path.split(".")
    for key in keys:
        node = node[int(key) if key.isdigit() else key]
    node[last] = node[last].replace("4.9", "5.9") if isinstance(node[last], str) else node[last] + 1
    problems = verified(resealed(files | {"report.json": json.dumps(report).encode()})).problems
    assert path.replace("analyses.1", "A2") in problems[0]


def test_a_number_or_quotation_is_checked_against_its_evidence_alone(packed):
    report = verified(packed).contents.report
    claim = report.claims[0].model_copy(update={"text": report.claims[0].text.replace("4.9", "5.9")})
    assert "C1 says '5.9" in next(unbound_numbers(report.model_copy(update={"claims": (claim,)})))
    source = Source(id="S1", kind="material", name="a.txt", sha256="a", size=1)
    cited = Citation(id="Q1", source="S1", source_sha256="a", quote="is 5.2 bar", start=2, end=12)
    text = Extraction(format="text", text="p is 5.1 bar", blocks=[Block(kind="paragraph", start=0, end=12)])
    [problem] = misquotations(report.model_copy(update={"sources": (source,), "citations": (cited,)}), {"S1": text})
    assert "but S1 has 'is 5.1 bar'" in problem


def test_only_a_replay_finds_records_that_were_all_rewritten_alike(tmp_path, capsys):
    isaes("report", healthy_run(tmp_path / "run"), "--formats", "zip", "--out", tmp_path / "out")
    contents = verified((tmp_path / "out/report.zip").read_bytes()).contents
    mean = repr(contents.report.estimates[0].value)

    def forged(record):
        return type(record).model_validate_json(record.model_dump_json().replace(mean, "4.9931"))

    forgery = Contents(forged(contents.report), {ORIGINAL: forged(contents.runs[ORIGINAL])}, contents.logbook)
    rendered = formats.render(forgery.report, formats.RENDERED)
    content = pack(forgery, rendered, lambda _: tmp_path / "run/samples.csv", "2020-01-01")
    code, said, outcomes = command(tmp_path, capsys, content)
    assert (code, said["problems"], outcomes["A1"], outcomes["A2"]) == (1, [], "identical", "different")


def test_rounding_is_within_tolerance_at_any_scale():
    def judged(value):
        stated = Analysis(id="A1", method="m", origin="read", title="t", values={"x": 1e-20})
        return compare(stated, stated.model_copy(update={"values": {"x": value}})).outcome

    assert list(map(judged, (1e-20, 1.0000000000001e-20, 2e-20))) == ["identical", "within_tolerance", "different"]


def test_a_plain_report_gives_the_same_bytes_twice(tmp_path):
    run = healthy_run(tmp_path / "run")
    for out in "ab":
        assert isaes("report", run, "--formats", "zip", "--out", tmp_path / out).returncode == 0
    assert [each.name for each in (tmp_path / "a").iterdir()] == ["report.zip"]
    assert (tmp_path / "a/report.zip").read_bytes() == (tmp_path / "b/report.zip").read_bytes()


@pytest.mark.anyio
async def test_follow_ups_and_generated_code_are_bundled_and_replayed(tmp_path, bubblewrap):
    source = 'def analyze(data, context):\n    return {"values": {"last": data["F1/e.csv"]["E"][-1]}}\n'
    model = ScriptedModel([[PLAN, FOLLOW_UP, ("science_generate", {"title": "Last", "source": source})], WRAP_UP])
    async with open_lab(model, PF_AI_API_KEY="sk-never-shared") as lab:
        folder = workflow(tmp_path, files={"e.csv": SOUND_OUTPUT})
        workflow_id, local = await lab.adopt(folder, **DELEGATED, allow_generated_code=True)
        run = await lab.client.import_run(workflow_id, local, await lab.client.register(workflow_id, local))
        job = await lab.peers.investigation.enqueue_investigation(EnqueueInvestigationRequest(run_id=run.id), OWNER)
        content = (await lab.client.reports(await lab.do("process", job)))["report.zip"]
    files, generated = members(content), model.results[2]["id"]
    assert files[f"code/{generated}.py"].decode() == source
    assert {"inputs/F1/e.csv", "inputs/F1/solve.py", f"receipts/{generated}.json"} <= files.keys()
    assert not any(b"sk-never-shared" in each for each in files.values())
    (tmp_path / "bundle.zip").write_bytes(content)
    said = json.loads(isaes("verify", tmp_path / "bundle.zip", "--replay", "--json").stdout)
    assert said["verified"], said
    assert {"analysis": generated, "outcome": "identical", "detail": ""} in said["replay"]


@pytest.mark.anyio
async def test_an_input_that_would_exhaust_the_budget_is_listed_by_hash(tmp_path):
    run = tmp_path / "run"
    run.mkdir()
    (run / "wide.csv").write_text("time,E\n" + "".join(f"{row},1.{'0' * 200}\n" for row in range(20_000)))
    async with open_lab() as lab:
        done = await lab.investigate(run, budgets={"max_artifact_bytes": 3_000_000})
        (tmp_path / "b.zip").write_bytes((await lab.client.reports(done))["report.zip"])
    assert done.status == "completed"
    alone = isaes("verify", tmp_path / "b.zip", "--replay")
    assert (alone.returncode, "listed by hash only" in alone.stdout, "not replayed" in alone.stdout) == (1, True, True)
    assert isaes("verify", tmp_path / "b.zip", "--replay", "--inputs", run).returncode == 0


@pytest.mark.anyio
async def test_one_failed_export_is_shown_and_loses_no_other(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(formats._WRITERS, "html", lambda report: 1 / 0)
    model = ScriptedModel([WRAP_UP[:3], WRAP_UP[3:]])
    async with open_lab(model) as lab:
        done = await lab.investigate(healthy_run(tmp_path / "run"), share_with_provider=True)
        files = await lab.client.reports(done)
    failure = "report.html could not be made: ZeroDivisionError: division by zero"
    assert (done.status, done.next_step, model.results[2]["failed_exports"]) == ("completed", failure, [failure])
    assert files.keys() == {"report.json", "report.html.failed.txt", "report.pdf", "report.pptx", "report.zip"}
    assert verified(files["report.zip"]).notes == ["report.html is absent: its export failed."]
    (tmp_path / "report.html").write_text("of an earlier run")
    assert Delivery(tmp_path / "run", tmp_path, formats.FORMATS, None, False).deliver(files) == 21
    assert failure in capsys.readouterr().err
    assert not (tmp_path / "report.html").exists()


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("pairs", "method", "cause"),
    [
        ([("../a", b"")], zipfile.ZIP_STORED, "lead out"),
        ([("/a", b"")], zipfile.ZIP_STORED, "lead out"),
        ([("a", b""), ("a", b"")], zipfile.ZIP_STORED, "more than one"),
        ([("a", b"")], zipfile.ZIP_BZIP2, "other than deflate"),
        ([("a", b"")], zipfile.ZIP_STORED, "manifest.json is missing"),
        ([(MANIFEST, b"[" * 100_000)], zipfile.ZIP_STORED, "not valid"),
        ([(MANIFEST, b'{"format_version": 2, "files": []}')], zipfile.ZIP_STORED, "reads version 1"),
    ],
)
def test_what_is_no_safe_bundle_is_refused(pairs, method, cause):
    with pytest.raises(BadInput, match=cause):
        verified(zipped(pairs, method))


@pytest.mark.parametrize("size", [65 << 20, 2 << 30])
def test_a_declared_size_is_refused_before_anything_is_unpacked(tmp_path, size):
    with zipfile.ZipFile(tmp_path / "large.zip", "w") as bundle:
        bundle.writestr(MANIFEST, b"{}")
        bundle.getinfo(MANIFEST).file_size = size
    done = isaes("verify", tmp_path / "large.zip")
    assert (done.returncode, "the limit of" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_damage_anywhere_in_the_directory_is_no_crash(packed, tmp_path):
    chance = random.Random(0)
    for _ in range(150):
        damaged = bytearray(packed)
        for _ in range(30):
            damaged[-chance.randrange(1, 1200)] = chance.randrange(256)
        (tmp_path / "damaged.zip").write_bytes(damaged)
        try:
            with archives.open_archive(tmp_path / "damaged.zip") as bundle:
                assert verify(bundle).problems
        except BadInput:
            continue


def test_a_sources_title_stays_text():
    work = Work(title="50% of \\input{x} }", authors=("Research and Testing",), year=2020, venue="A & B")
    sources = [Source(id="S1", kind="retrieved", name="n", sha256="ab", size=1, work=work)]
    written = bibtex(sources).decode()
    assert r"50\% of \textbackslash{}input\textbraceleft{}x" in written
    assert "author = {{Research and Testing}}" in written
    assert written.count("{") == written.count("}")
    assert json.loads(csl_json(sources))[0]["title"] == work.title
