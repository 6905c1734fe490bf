"""`make test-kubernetes`: the manifests and the sandbox on a real API server and kubelet, in a network namespace."""

import json
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack, aclosing

import pytest
from cryptography.fernet import Fernet

from isaes.executor.pool import Pool
from isaes.runtime.channel import SERVICES
from isaes.sdk.errors import NoSandbox
from isaes_plugins.sandboxes.kubernetes import job_for
from isaes_plugins.sandboxes.kubernetes_api import ACCOUNT
from tests.conftest import ROOT
from tests.deploy.node import kubernetes
from tests.deploy.story import ADDRESS, check_bundle, first_user, run, scripted_model, submit_by_grpc
from tests.sandboxes.test_contract import (  # noqa: F401 - what every sandbox must do
    job,
    test_a_broken_limit_is_named_and_the_next_job_succeeds,
    test_a_cancelled_worker_is_gone_when_the_cancellation_ends,
    test_a_job_reads_its_inputs_and_returns_what_it_made,
    test_a_spare_that_died_while_waiting_is_replaced,
    test_an_orphaned_worker_ends_itself,
    test_nothing_of_the_host_is_within_reach,
    test_nothing_outlives_its_job,
)
from tests.support.server import eventually

pytestmark = pytest.mark.anyio
MANIFESTS = ROOT / "deploy/kubernetes"
EXECUTOR = "--as=system:serviceaccount:isaes:executor"
WORKERS = "--namespace=isaes-workers"


@pytest.fixture(scope="module")
def cluster(apart, program, tmp_path_factory):
    """The workers' namespace is in place, and this process has the executor's account as a pod would."""
    folder = tmp_path_factory.mktemp("kubernetes")

    def find(name):
        return program(name, "what docs/cluster.md lists")

    with kubernetes(find, folder, apart / "images.tar") as config, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(config))
        patch.setenv("KUBECACHEDIR", str(folder / "cache"))
        patch.setenv("KUBERNETES_SERVICE_HOST", ADDRESS)
        patch.setenv("KUBERNETES_SERVICE_PORT", "6443")
        run("kubectl", "apply", "--kustomize", MANIFESTS / "workers")
        run("kubectl", "apply", "--namespace=isaes", "--filename", MANIFESTS / "services/namespace.yaml")
        ACCOUNT.mkdir(parents=True)
        (ACCOUNT / "token").write_text(run("kubectl", "create", "token", "--namespace=isaes", "executor"))
        shutil.copy(folder / "ca.crt", ACCOUNT)
        yield folder


@pytest.fixture
def each_sandbox(cluster, monkeypatch):
    monkeypatch.setenv("PF_ISAES_SANDBOX", "kubernetes")


@pytest.fixture
async def pool(each_sandbox, plugins):
    async with aclosing(Pool(plugins.sandboxes, "kubernetes", concurrency=1)) as pool:
        yield pool


def admit(thing, *options):
    command = ["kubectl", "create", "--dry-run=server", "--warnings-as-errors", "--filename=-", *options]
    return subprocess.run(command, input=json.dumps(thing), capture_output=True, text=True)


def test_the_manifests_and_a_workers_job_are_admitted_as_restricted(cluster):
    run("kubectl", "apply", "--dry-run=server", "--warnings-as-errors", "--validate=strict", "--kustomize", MANIFESTS)
    worker = job_for(job("").profile, None)
    assert admit(worker, WORKERS, EXECUTOR).returncode == 0
    del worker["spec"]["template"]["spec"]["securityContext"]
    assert "PodSecurity" in admit(worker, WORKERS, EXECUTOR).stderr


@pytest.mark.parametrize(
    "deed",
    [
        "create jobs --namespace=isaes",
        "get secrets --namespace=isaes",
        "create pods --subresource=exec --namespace=isaes",
        f"get secrets {WORKERS}",
        f"create pods {WORKERS}",
        f"delete networkpolicies {WORKERS}",
    ],
)
def test_the_executor_may_do_no_more_than_it_needs(cluster, deed):
    said = subprocess.run(["kubectl", "auth", "can-i", EXECUTOR, *deed.split()], capture_output=True, text=True)
    assert said.stdout == "no\n"


async def test_a_worker_reaches_nothing_though_this_network_enforces_no_policy(pool):
    with socket.create_server((ADDRESS, 0)) as listener:
        result = await pool.run(job(f"import socket; socket.create_connection({listener.getsockname()}, 2)"))
    assert "PermissionError" in result.outcome.stderr


async def test_large_inputs_and_outputs_arrive_whole_and_stay_out_of_the_nodes_logs(pool):
    given = bytes(range(256)) * (1 << 15)
    result = await pool.run(job("open('out', 'wb').write(open('in', 'rb').read()[-900_000:])", inputs={"in": given}))
    assert result.files == {"out": given[-900_000:]}
    assert run("find", "/var/log/pods", "-path", "*isaes-workers*", "-type", "f", "-size", "+0") == ""


async def test_work_is_refused_unless_the_namespace_denies_all_traffic(pool):
    policy = {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "open"}}
    run("kubectl", "create", WORKERS, "--filename=-", input=json.dumps(policy | {"spec": {"egress": [{}]}}))
    try:
        with pytest.raises(NoSandbox, match="open allows traffic"):
            await pool.run(job(""))
        run("kubectl", "delete", WORKERS, "networkpolicies", "--all")
        with pytest.raises(NoSandbox, match="No NetworkPolicy denies"):
            await pool.run(job(""))
    finally:
        run("kubectl", "apply", "--kustomize", MANIFESTS / "workers")


async def test_a_runtime_class_is_asked_for_and_no_job_is_left(pool, monkeypatch):
    kind = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "firm"}, "handler": "runc"}
    run("kubectl", "create", "--filename=-", input=json.dumps(kind))
    monkeypatch.setenv("PF_ISAES_KUBERNETES_RUNTIME_CLASS", "firm")
    await pool.ready(job("").profile)
    classes = ("kubectl", "get", "jobs", WORKERS, "--output=jsonpath={..runtimeClassName}")
    assert run(*classes) == "firm"
    await pool.aclose()
    assert eventually(lambda: run(*classes) == "")


def test_the_manifests_run_and_lead_to_a_verified_bundle(cluster, tmp_path):
    """The overlay of docs/cluster.md, changed for one small node that has no DNS."""
    addresses = {name: f"10.92.0.{number}" for number, name in enumerate((*SERVICES, "gateway"), 10)}
    peers = json.dumps({name: f"{addresses[name]}:50051" for name in SERVICES})

    def change(target, path, value):
        return {"target": target, "patch": json.dumps([{"op": "add", "path": path, "value": value}])}

    def secret(name, settings):
        return {"name": name, "namespace": "isaes", "literals": [f"{key}={settings[key]}" for key in settings]}

    shutil.copytree(MANIFESTS, tmp_path / "base")
    with ExitStack() as stack:
        keys = stack.enter_context(scripted_model()) | {"PF_ISAES_ENCRYPTION_KEYS": Fernet.generate_key().decode()}
        overlay = {
            "resources": ["base", "stores.json"],
            "configMapGenerator": [secret("isaes", {"PF_ISAES_PEERS": peers}) | {"behavior": "merge"}],
            "secretGenerator": [
                secret("isaes-actor", {"PF_ISAES_ACTOR_SECRET": secrets.token_hex()}),
                secret("isaes-stores", write_stores(tmp_path / "stores.json")),
                secret("isaes-keys", keys),
            ],
            "patches": [
                *(change({"kind": "Service", "name": name}, "/spec/clusterIP", addresses[name]) for name in addresses),
                change({"kind": "HorizontalPodAutoscaler"}, "/spec/minReplicas", 1),
                change({"kind": "Deployment"}, "/spec/template/spec/containers/0/resources/requests/cpu", "100m"),
            ],
        }
        (tmp_path / "kustomization.yaml").write_text(json.dumps(overlay))
        kubectl = ("kubectl", "--namespace=isaes")
        run("kubectl", "apply", "--kustomize", tmp_path)
        stack.callback(lambda: print(run(*kubectl, "get", "pods"), run(*kubectl, "logs", "--selector=app", "--prefix")))
        run(*kubectl, "wait", "--for=condition=Available", "deployments", "--all", "--timeout=420s")
        token = first_user(*kubectl, "exec", "--stdin", "deployment/policy", "--", "isaes", "admin")
        gateway = run(*kubectl, "get", "pods", "--selector=app=gateway", "--output=jsonpath={.items[0].status.podIP}")
        check_bundle(submit_by_grpc(f"{gateway}:50051", token, tmp_path), "kubernetes")


def write_stores(file):
    """PostgreSQL, NATS and S3 in one pod, at the node's address. Gives their settings."""
    password = secrets.token_hex()
    keys = [{"accessKey": "isaes", "secretKey": password}]
    s3 = json.dumps({"identities": [{"name": "isaes", "actions": ["Admin"], "credentials": keys}]})
    script = f"""PATH=/usr/local/bin:/usr/sbin:/usr/bin
        cd /tmp; echo {password} >password; echo '{s3}' >s3.json; mkdir s3
        nats-server --jetstream --store_dir nats --auth {password} &
        weed server -dir=s3 -ip=127.0.0.1 -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=256 \
            -volume.max=32 -s3 -s3.ip.bind={ADDRESS} -s3.port.iceberg=0 -s3.config=s3.json &
        (until wget -qO- {ADDRESS}:8333/healthz; do sleep 1; done
            echo s3.bucket.create -name evidence | weed shell -master 127.0.0.1:9333) &
        initdb --encoding UTF8 --auth scram-sha-256 --pwfile password data
        echo host all all all scram-sha-256 >>data/pg_hba.conf
        exec postgres -D data -h {ADDRESS} -k /tmp -c max_connections=300"""
    # The stand-in for every public image lies beneath this one.
    container = {"name": "stores", "image": "pause", "imagePullPolicy": "Never"}
    container |= {
        "command": ["/sbin/runuser", "-u", "postgres", "--", "sh", "-c", script],
        "securityContext": {"runAsUser": 0},
    }
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "stores", "namespace": "default"}}
    file.write_text(json.dumps(pod | {"spec": {"hostNetwork": True, "containers": [container]}}))
    bucket = {"endpoint": f"http://{ADDRESS}:8333", "bucket": "evidence", "access_key_id": "isaes"}
    return {
        "PF_ISAES_DATABASE_URL": f"postgresql://postgres:{password}@{ADDRESS}/postgres",
        "PF_ISAES_NATS_URL": f"nats://{password}@{ADDRESS}:4222",
        "PF_ISAES_BUCKET": json.dumps(bucket | {"secret_access_key": password}),
    }
