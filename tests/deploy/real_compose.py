"""`make test-compose`: deploy/up on a real engine, in a network namespace."""

import json
import shutil
import subprocess
from functools import partial

import psutil
import pytest

from tests.conftest import ROOT
from tests.deploy.story import check_bundle, first_user, run, scripted_model, submit_by_grpc, submit_by_rest
from tests.support.cluster import process
from tests.support.server import eventually


@pytest.fixture(scope="module")
def stack(apart, program, tmp_path_factory):
    """Yields a copy of the project, a way to run Compose on it, and a user's token."""
    folder = tmp_path_factory.mktemp("compose")
    project = folder / "project"
    shutil.copytree(
        ROOT, project, ignore=shutil.ignore_patterns(".git", ".venv", ".env", ".*_cache", "build", "private")
    )
    (folder / "cli-plugins").mkdir()
    (folder / "cli-plugins" / "docker-compose").symlink_to(program("docker-compose", "conda-forge's docker-compose"))
    engine = [program("dockerd", "docker.io"), "--data-root", apart / "data"]
    command = ("docker", "compose", "--project-directory", project)
    compose = partial(run, *command)
    with pytest.MonkeyPatch.context() as patch, process(engine, folder / "engine.log"), scripted_model() as model:
        patch.setenv("DOCKER_CONFIG", str(folder))
        patch.setenv("DOCKER_BUILDKIT", "0")
        patch.delenv("DOCKER_HOST", raising=False)
        eventually(lambda: subprocess.run(["docker", "info"], capture_output=True).returncode == 0, 60)
        (project / "deploy/private").mkdir()
        (project / "deploy/private/model.env").write_text("".join(f"{name}={model[name]}\n" for name in model))
        try:
            run(project / "deploy/up")
            yield project, compose, first_user(*command, "run", "--rm", "--no-deps", "-T", "admin")
        finally:
            (folder / "stack.log").write_text(compose("logs"))
            compose("down", "--volumes", "--timeout", 20)


def test_isaes_submit_leads_through_generated_code_to_a_verified_bundle(stack, tmp_path):
    check_bundle(submit_by_rest("http://127.0.0.1:8040", stack[2], tmp_path), "docker")


def test_so_does_a_grpc_client(stack, tmp_path):
    check_bundle(submit_by_grpc("127.0.0.1:8041", stack[2], tmp_path), "docker")


def test_running_it_again_keeps_the_secrets_and_the_users(stack):
    project, compose, _ = stack
    private = project / "deploy/private"
    before = {file.name: file.read_text() for file in private.iterdir()}
    run(project / "deploy/up")
    assert {file.name: file.read_text() for file in private.iterdir()} == before
    assert private.stat().st_mode & 0o077 == 0
    assert "analyst" in compose("run", "--rm", "--no-deps", "-T", "admin", "list")


def test_nothing_runs_as_root_and_no_secret_is_in_a_variable_or_a_log(stack):
    project, compose, _ = stack
    inspected = run("docker", "inspect", *compose("ps", "--quiet").split())
    containers = json.loads(inspected)
    assert len(containers) == 11
    assert all(psutil.Process(each["State"]["Pid"]).uids().real for each in containers)
    said = inspected + compose("logs")
    for name in ("actor-secret", "encryption-keys", "database-password", "nats-password", "storage-password"):
        assert (project / "deploy/private" / name).read_text().strip() not in said
