"""A real Kubernetes of one node, inside the tests' own network, mount and process namespaces."""

import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.deploy.story import ADDRESS, run
from tests.support.cluster import process
from tests.support.server import eventually

CONTAINERD = """version = 2
root = "{folder}/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/library/pause:latest"
restrict_oom_score_adj = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{folder}/cni" }}
"""
NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "type": "bridge",
    "isDefaultGateway": True,
    "ipam": {"type": "host-local", "subnet": "10.91.0.0/24", "dataDir": "/run/addresses"},
}
# The kubelet sets these for the whole machine unless they hold these values already, so it is shown copies that do.
KERNEL = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}


@contextmanager
def kubernetes(find, folder, images):
    """Yields the administrator's kubeconfig. The network has no policy controller: it enforces no NetworkPolicy."""
    key, certificate, config, token = folder / "key", folder / "ca.crt", folder / "config", secrets.token_hex()
    new = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=tests -addext"
    run(*new.split(), f"subjectAltName=IP:{ADDRESS}", "-keyout", key, "-out", certificate)
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    kubectl = [find("kubectl"), "--kubeconfig", config]
    server = f"--server=https://{ADDRESS}:6443"
    run(*kubectl, "config", "set-cluster", "tests", server, f"--certificate-authority={certificate}")
    run(*kubectl, "config", "set-credentials", "admin", f"--token={token}")
    run(*kubectl, "config", "set-context", "tests", "--cluster=tests", "--user=admin")
    run(*kubectl, "config", "use-context", "tests")
    _prepare_node(folder)
    with ExitStack() as stack:

        def start(name, options):
            stack.enter_context(process([find(name), *options.split()], folder / f"{name}.log"))

        def works(*command):
            return eventually(lambda: subprocess.run(command, capture_output=True).returncode == 0, 180)

        start("containerd", f"--config {folder}/containerd.toml")
        start("etcd", f"--data-dir {folder}/etcd --unsafe-no-fsync")
        start(
            "kube-apiserver",
            f"--etcd-servers http://127.0.0.1:2379 --advertise-address {ADDRESS} --authorization-mode RBAC"
            f" --tls-cert-file {certificate} --tls-private-key-file {key} --token-auth-file {folder}/tokens"
            f" --service-account-key-file {key} --service-account-signing-key-file {key}"
            " --service-account-issuer tests --service-cluster-ip-range 10.92.0.0/24"
            " --kubelet-preferred-address-types InternalIP",
        )
        works("ctr", "version")
        run("ctr", "--namespace", "k8s.io", "images", "import", images)
        works(*kubectl, "get", "--raw", "/readyz")
        alone = f"--kubeconfig {config} --leader-elect=false --secure-port 0"
        start("kube-controller-manager", f"{alone} --root-ca-file {certificate} --flex-volume-plugin-dir {folder}/flex")
        start("kube-scheduler", alone)
        node = f"--kubeconfig {config} --hostname-override node"
        start("kubelet", f"{node} --config {folder}/kubelet.json --node-ip {ADDRESS}")
        start("kube-proxy", f"{node} --conntrack-max-per-core 0 --oom-score-adj 0 --masquerade-all")
        works(*kubectl, "wait", "--for=condition=Ready", "node/node")
        yield config


def _prepare_node(folder):
    for place in ("/var/lib", "/var/log"):
        run("mount", "-t", "tmpfs", "none", place)
    for name, value in KERNEL.items():
        copy = folder / Path(name).name
        copy.write_text(f"{value}\n")
        run("mount", "--bind", copy, f"/proc/sys/{name}")
    (folder / "containerd.toml").write_text(CONTAINERD.format(folder=folder))
    (folder / "cni").mkdir()
    (folder / "cni" / "pods.conf").write_text(json.dumps(NETWORK))
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "protectKernelDefaults": True,
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "failCgroupV1": False,
        "evictionHard": {"memory.available": "100Mi"},
        "imageGCHighThresholdPercent": 100,
        "oomScoreAdj": 0,
        "resolvConf": "",
        "volumePluginDir": f"{folder}/flex",
    }
    (folder / "kubelet.json").write_text(json.dumps(kubelet))
