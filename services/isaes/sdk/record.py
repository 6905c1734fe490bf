"""The base of all evidence: immutable, strictly shaped, and identified by the hash of its bytes."""

import hashlib

from pydantic import BaseModel, ConfigDict, JsonValue

Json = dict[str, JsonValue]


class Record(BaseModel):
    """Numbers in a record are finite, because JSON has no NaN; what is undefined is None."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def canonical(self) -> bytes:
        """Compact UTF-8 JSON in field order. Reading it back and writing it again gives the same bytes."""
        return self.model_dump_json().encode()

    def digest(self) -> str:
        return sha256(self.canonical())


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
