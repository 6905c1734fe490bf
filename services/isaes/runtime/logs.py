"""A server's log: one JSON object a line, which says what the work was for and holds none of the settings' secrets."""

import json
import logging
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from urllib.parse import unquote

from pydantic import SecretStr

from isaes.runtime.settings import Settings
from isaes.runtime.tracing import traceparent

investigation_id: ContextVar[str] = ContextVar("investigation_id", default="")
"""The investigation that the task at hand works for. It travels with calls to other services."""


def log_as_json(service: str, settings: Settings, level: int) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(service, settings))
    # Libraries stay at warnings: below that, they log the addresses that they are asked for.
    logging.basicConfig(handlers=[handler])
    logging.getLogger("isaes").setLevel(level)
    logging.captureWarnings(True)


class JsonLines(logging.Formatter):
    def __init__(self, service: str, settings: Settings) -> None:
        super().__init__()
        self._service = service
        self._secrets = sorted(filter(None, set(_secrets(settings.model_dump()))), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": self._redacted(record.getMessage()),
            "investigation_id": investigation_id.get(),
            "trace_id": traceparent()[3:35],
            "exception": self._redacted(self.formatException(record.exc_info)) if record.exc_info else "",
        }
        return json.dumps({key: value for key, value in line.items() if value})

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text


def _secrets(value: object) -> Iterator[str]:
    """Each secret whole, and the parts that can turn up alone: a key of a list, the password or token of a URL."""
    if isinstance(value, dict):
        for each in value.values():
            yield from _secrets(each)
    elif isinstance(value, SecretStr):
        secret = value.get_secret_value()
        yield secret
        if "://" in secret:
            credential = secret.partition("://")[2].rpartition("@")[0].split(":", 1)[-1]
            yield from (credential, unquote(credential))
        else:
            yield from map(str.strip, secret.split(","))
