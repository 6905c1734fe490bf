"""The acceptance page names only tests that exist, and one for every behaviour."""

import re

from tests.conftest import ROOT

PAGE = (ROOT / "docs/acceptance.md").read_text()
NAMED = re.compile(r"`(tests/[\w/]+\.py)::(\w+)`")


def test_every_named_test_exists():
    named = NAMED.findall(PAGE)
    assert len(named) == PAGE.count("::") > 0
    assert [(file, name) for file, name in named if f"def {name}(" not in (ROOT / file).read_text()] == []


def test_every_behaviour_names_a_test():
    tables = re.findall(r"^\| behaviour \| test \|\n.*\n((?:\|.*\n)+)", PAGE, re.MULTILINE)
    assert tables
    assert [row for table in tables for row in table.splitlines() if not NAMED.search(row)] == []
