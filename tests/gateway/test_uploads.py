import io
import random
import stat
import time
import zipfile

import grpc
import pytest

from isaes_protos.workflow.v1.workflow_pb2 import ImportRunRequest
from isaes_protos.workflow.v1.workflow_pb2_grpc import WorkflowServiceStub
from tests.support.server import WORKFLOWS, ok, open_workflow, samples, upload

pytestmark = pytest.mark.xdist_group("gateway")

HOLDOUT = '[datasets."data/test é.csv"]\nrole = "holdout"\n'
RUN = {"train.csv": samples(1), "data/test é.csv": samples(2), "dump.lammpstrj": b"x", "isaes.toml": HOLDOUT.encode()}


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def send_zip(client, workflow, content):
    return client.post(f"{WORKFLOWS}/{workflow}/runs", content=content, headers={"Content-Type": "application/zip"})


def runs(client, workflow):
    return ok(client.get(f"{WORKFLOWS}/runs", params={"workflow_id": workflow}))["runs"]


def test_every_way_of_packing_gives_the_same_run(owner):
    workflow = open_workflow(owner, "packed")
    run = ok(upload(owner, workflow, RUN))
    manifest = ok(owner.get(f"{WORKFLOWS}/runs/{run['id']}/contents"))["manifest"]
    assert (manifest["config"], [each["file"] for each in manifest["skipped"]]) == (HOLDOUT, ["dump.lammpstrj"])
    from_mac = {f"run/{name}": it for name, it in RUN.items()} | {"__MACOSX/run/._train.csv": b"", "run/.DS_Store": b""}
    from_windows = {name.replace("/", "\\"): content for name, content in RUN.items()}
    for files in (RUN, from_mac, from_windows):
        assert ok(send_zip(owner, workflow, zipped(files))) == run
    assert ok(upload(owner, workflow, {"run.zip": zipped(RUN)})) == run


def test_materials_and_fields_go_with_a_run(owner):
    parts = [("file", ("a.csv", samples())), ("material.method", ("notes.md", b"Method."))]
    run = ok(
        owner.post(f"{WORKFLOWS}/{open_workflow(owner, 'notes')}/runs?name=N", files=parts, data={"question": "é?"})
    )
    manifest = ok(owner.get(f"{WORKFLOWS}/runs/{run['id']}/contents"))["manifest"]
    assert (manifest["name"], manifest["question"], manifest["materials"][0]["role"]) == ("N", "é?", "method")
    notes = f"{WORKFLOWS}/runs/{run['id']}/files/notes.md"
    assert owner.get(notes, params={"material_role": "method"}).content == b"Method."
    assert f"{notes}?material_role=method" in owner.get(f"/runs/{run['id']}").text
    assert [owner.get(notes, params={"material_role": role}).status_code for role in ("", "holdout")] == [404, 404]


def test_a_version_is_uploaded_and_executed(owner, program):
    program("bwrap", "bubblewrap")
    workflow = open_workflow(owner, "executed")
    config = b'program = ["python", "solve.py"]\n[parameters.n]\nvalue = 1\nmin = 1\nmax = 9\n'
    solver = b"import json\nopen('out.csv', 'w').write('n\\n%d\\n' % json.load(open('parameters.json'))['n'])"
    version = ok(upload(owner, workflow, {"isaes.toml": config, "solve.py": solver}, "versions"))
    ok(owner.post(f"{WORKFLOWS}/versions/{version['id']}/activate"))
    run = ok(owner.post(f"{WORKFLOWS}/{workflow}/executions", files={"parameters": (None, '{"n": 3}')}))
    assert ok(owner.post(f"{WORKFLOWS}/runs/{run['id']}/process"))["status"] == "completed"
    assert owner.get(f"{WORKFLOWS}/runs/{run['id']}/files/out.csv").text == "n\n3\n"


def test_names_cannot_leave_the_run(owner, tmp_path):
    workflow, outside = open_workflow(owner, "names"), tmp_path / "outside.csv"
    for name in (str(outside), "../outside.csv", "a/../../b.csv", "..\\b.csv", "x" * 300, "a/" * 40 + "b"):
        for response in (upload(owner, workflow, {name: b"1"}), send_zip(owner, workflow, zipped({name: b"1"}))):
            assert (response.status_code, "File name" in response.text) == (400, True), name
    link = zipfile.ZipInfo("link.csv")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert "is a link" in send_zip(owner, workflow, zipped({link: str(outside)})).text
    assert "two things" in upload(owner, workflow, {"a": b"1", "a/b": b"2"}).text
    assert (runs(owner, workflow), outside.exists()) == ([], False)


@pytest.mark.parametrize(("mib", "cause"), [(70, "500 times"), (101, "100 MiB")])
def test_a_zip_that_swells_is_refused(owner, mib, cause):
    response = send_zip(owner, open_workflow(owner, "swollen"), zipped({"zeros.csv": bytes(mib << 20)}))
    assert (response.status_code, cause in response.text) == (413, True)


def test_a_damaged_zip_is_refused_or_read_but_never_a_failure(owner):
    workflow, whole, rng = (
        open_workflow(owner, "damaged"),
        zipped({"a.txt": b"abc" * 9, "b/c.txt": b"d"}),
        random.Random(0),
    )
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] = rng.randrange(256)
        response = send_zip(owner, workflow, bytes(damaged[rng.choice([0, 0, 0, 5]) :]))
        assert response.status_code in (200, 400, 413), response.text


def test_refusals_name_no_folder_of_the_server(owner):
    workflow = open_workflow(owner, "refusals")
    assert upload(owner, workflow, {"isaes.toml": b"=", "a.csv": b"1"}).json()["detail"].startswith("isaes.toml")
    assert send_zip(owner, workflow, zipped({})).json()["detail"].startswith("The upload")


def test_an_upload_that_is_cut_short_keeps_nothing(server, owner):
    workflow = open_workflow(owner, "cut")
    form = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\nt,x\n1,2'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert "cut short" in owner.post(f"{WORKFLOWS}/{workflow}/runs", content=form, headers=headers).text

    def messages():
        yield ImportRunRequest(header={"workflow_id": workflow})
        yield ImportRunRequest(part={"name": "a.csv", "data": b"t,x\n1,2"})
        time.sleep(0.2)
        raise OSError("The client's disk failed.")

    with grpc.insecure_channel(server.grpc) as channel, pytest.raises(grpc.RpcError):
        WorkflowServiceStub(channel).ImportRun(messages(), metadata=[("authorization", f"Bearer {server.token}")])
    time.sleep(0.5)
    assert runs(owner, workflow) == []
