import json

import pytest

from isaes.runtime.settings import load_settings
from isaes.sdk.errors import BadInput

BUCKET = {"endpoint": "http://storage", "bucket": "evidence", "access_key_id": "isaes", "secret_access_key": "hush"}


def test_secrets_come_from_files_as_editors_save_them(tmp_path, monkeypatch):
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbfsk-123\r\n")
    (tmp_path / "bucket").write_text(json.dumps(BUCKET, indent=2))
    (tmp_path / "settings.env").write_text(f"PF_AI_API_KEY=outranked\nPF_ISAES_OPENALEX_KEY_FILE={tmp_path}/key\n")
    monkeypatch.delenv("PF_ISAES_BUCKET", raising=False)
    monkeypatch.setenv("PF_ISAES_SETTINGS", str(tmp_path / "settings.env"))
    monkeypatch.setenv("PF_AI_API_KEY_FILE", str(tmp_path / "key"))
    monkeypatch.setenv("PF_ISAES_BUCKET_FILE", str(tmp_path / "bucket"))

    settings = load_settings()

    assert settings.api_key.get_secret_value() == settings.openalex_key.get_secret_value() == "sk-123"
    assert settings.bucket.secret_access_key.get_secret_value() == "hush"


@pytest.mark.parametrize(
    ("content", "also", "cause"),
    [(None, "", "No such file"), (b"\n", "", "is empty"), (b"\xff\xfe", "", "not UTF-8"), (b"a", "b", "keep one")],
)
def test_a_secret_file_that_cannot_be_used_is_named(content, also, cause, tmp_path, monkeypatch):
    if content:
        (tmp_path / "key").write_bytes(content)
    monkeypatch.setenv("PF_AI_API_KEY_FILE", str(tmp_path / "key"))
    monkeypatch.setenv("PF_AI_API_KEY", also)
    with pytest.raises(BadInput, match=f"PF_AI_API_KEY_FILE.*{cause}"):
        load_settings()
