"""The installed command, as a user runs it."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

ISAES = str(Path(sys.executable).with_name("isaes"))


def isaes(*arguments, cwd=None, **settings):
    command = [ISAES, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=os.environ | settings, timeout=120)


def launch(*arguments, **settings):
    command = [ISAES, *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=os.environ | settings
    )


def query(sql, home=None):
    if url := os.environ.get("PF_ISAES_DATABASE_URL"):
        return rows_in(url, sql)
    with closing(sqlite3.connect(Path(home or os.environ["PF_ISAES_HOME"]) / "isaes.db", timeout=30)) as database:
        return database.execute(sql).fetchall()


def rows_in(url, sql):
    import psycopg

    with closing(psycopg.connect(url, autocommit=True)) as database:
        return database.execute(sql).fetchall()


def journal(home=None):
    return [
        json.loads(entry) for (entry,) in query("SELECT entry FROM journal ORDER BY investigation_id, sequence", home)
    ]


def provider_settings(server):
    return {"PF_AI_PROVIDER": "openai-compatible", "PF_AI_MODEL": "scripted", "PF_AI_BASE_URL": server.url}
