"""What the deployment's files promise. real_compose.py and real_kubernetes.py run them."""

import json
import subprocess
import sys
import tomllib

import pytest
import yaml

from isaes.runtime.channel import SERVICES
from tests.conftest import ROOT

EVERY = {*SERVICES, "gateway"}


@pytest.fixture(scope="module")
def compose():
    return yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


@pytest.fixture(scope="module")
def manifests():
    files = sorted((ROOT / "deploy/kubernetes").glob("*/*.yaml"))
    parts = [file for file in files if not file.name.startswith(("every-", "kustomization"))]
    for file in parts:
        assert file.name in yaml.safe_load(file.with_name("kustomization.yaml").read_text())["resources"]
    return [thing for file in parts for thing in yaml.safe_load_all(file.read_text())]


def test_compose_runs_every_service_confined_and_checked(compose):
    for name in EVERY:
        assert compose[name]["command"] == ["service", name]
        assert json.loads(compose[name]["environment"]["PF_ISAES_PEERS"]).keys() == SERVICES.keys()
    for name in (*EVERY, "postgres", "nats", "storage"):
        assert (compose[name]["read_only"], compose[name]["cap_drop"]) == (True, ["ALL"])
        assert compose[name]["healthcheck"]["test"]


def test_only_the_gateway_is_published_and_only_the_executor_has_the_engine(compose):
    def having(test):
        return {name for name, service in compose.items() if test(service)}

    assert having(lambda each: "ports" in each) == {"gateway"}
    assert having(lambda each: "docker.sock" in str(each)) == {"executor"}
    assert having(lambda each: "outside" in each.get("networks", ())) == {"gateway", "investigation", "literature"}
    assert compose["gateway"]["secrets"] == ["actor-secret"]


@pytest.mark.parametrize("kind", ["Deployment", "Service", "PodDisruptionBudget", "HorizontalPodAutoscaler"])
def test_kubernetes_has_these_for_every_service(manifests, kind):
    assert {each["metadata"]["name"] for each in manifests if each["kind"] == kind} == EVERY


def test_kubernetes_knows_every_peer_and_gives_only_the_executor_a_token(manifests):
    settings = (ROOT / "deploy/kubernetes/services/settings.env").read_text().splitlines()
    assert json.loads(dict(line.split("=", 1) for line in settings)["PF_ISAES_PEERS"]).keys() == SERVICES.keys()
    pods = [each["spec"]["template"] for each in manifests if each["kind"] in ("Deployment", "Job")]
    given = [pod["metadata"]["labels"]["app"] for pod in pods if pod["spec"].get("automountServiceAccountToken", True)]
    assert given == ["executor"]


@pytest.mark.skipif(sys.platform != "linux", reason="pods run Linux")
def test_a_pods_filter_leaves_only_local_sockets():
    program = (
        "import socket; from isaes_plugins.sandboxes.in_pod import forbid_sockets; forbid_sockets();"
        "print(socket.socket(socket.AF_UNIX).family.name); socket.socket()"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "AF_UNIX\n"
    assert "PermissionError" in done.stderr


def test_the_service_image_is_given_all_that_the_wheel_holds():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    for path in (*wheel["packages"], *wheel["force-include"]):
        assert f"COPY {path.partition('/')[0]} " in (ROOT / "deploy/service.Dockerfile").read_text()
