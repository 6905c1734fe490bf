"""A store and a bundle written by version 0.1.0 open whole. Never rewrite them: add a migration instead."""

import json
import os
import zipfile
from pathlib import Path

from tests.support.commands import isaes

STORE, BUNDLE = (Path(__file__).with_name(name) for name in ("store.zip", "bundle.zip"))


def test_the_store_opens_with_its_journal_and_every_blob(tmp_path):
    with zipfile.ZipFile(STORE) as store:
        store.extractall(os.environ["PF_ISAES_HOME"])
    [listed] = json.loads(isaes("list", "--json").stdout)
    shown = json.loads(isaes("show", listed["id"], "--json", "--out", tmp_path).stdout)
    assert (shown["status"], shown["verdict"]) == ("completed", "defective")
    assert shown["conclusions"]["claims"][0]["assessment"] == "challenges"
    assert (tmp_path / "report.zip").read_bytes() == BUNDLE.read_bytes()
    # A backup reads every blob and checks its hash.
    assert isaes("backup", tmp_path / "backup.zip").returncode == 0


def test_the_bundle_verifies():
    verified = isaes("verify", BUNDLE)
    assert verified.returncode == 0, verified.stdout
