"""The code and libraries that a report was computed with. A revision must differ by its proposal alone."""

import hashlib
import json
import platform
from functools import cache
from importlib.metadata import entry_points, version
from importlib.util import find_spec
from pathlib import Path

LIBRARIES = ("numpy", "scipy", "polars", "pint")
CODE = {"isaes": ("science", "sdk", "document", "executor"), "isaes_plugins": ("readers", "methods")}


def outdated(report_id: str, recorded: str) -> str:
    """Why the report cannot be revised as it is, with the remedy; empty if it can."""
    then, now = json.loads(recorded), json.loads(environment())
    changed = [
        "the reporting code" if name == "code" else f"{name}, {then.get(name, 'absent')} to {now.get(name, 'absent')}"
        for name in then | now
        if then.get(name) != now.get(name)
    ]
    if not changed:
        return ""
    return (
        f"The software has changed since {report_id} was made ({'; '.join(changed)}). "
        f"Regenerate it with `isaes revision regenerate {report_id}`, run that revision, and propose on its report."
    )


@cache
def environment() -> str:
    code = hashlib.sha256()
    for package, folders in CODE.items():
        spec = find_spec(package)
        assert spec
        root = Path(spec.origin or "").parent
        for path in sorted(str(path) for folder in folders for path in (root / folder).rglob("*.py")):
            code.update(Path(path).read_bytes())
    plugins = {each.dist.name: each.dist.version for each in entry_points(group="isaes") if each.dist}
    python = ".".join(platform.python_version_tuple()[:2])
    found = {"code": code.hexdigest(), "Python": python} | {name: version(name) for name in LIBRARIES} | plugins
    return json.dumps(found, sort_keys=True)
