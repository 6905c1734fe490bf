"""A ZIP of files with a manifest of their hashes."""

import io
import json
import stat
import zipfile
from collections.abc import Mapping

from isaes.sdk.record import sha256

MANIFEST = "manifest.json"
UNIX = 3


def archive(files: Mapping[str, bytes], kind: str) -> bytes:
    """The same files always give the same bytes: no time, owner, platform or order of arrival is recorded."""
    members = dict(sorted(files.items()))
    listed = [{"name": name, "sha256": sha256(content), "size": len(content)} for name, content in members.items()]
    manifest = json.dumps({"schema_version": 1, "kind": kind, "files": listed}, indent=2) + "\n"
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        for name, content in {MANIFEST: manifest.encode(), **members}.items():
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = UNIX, (stat.S_IFREG | 0o644) << 16
            bundle.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
