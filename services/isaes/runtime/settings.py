"""Settings come from the environment, then from one file: PF_ISAES_SETTINGS, or `settings.env` in the home."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from isaes.sdk.errors import BadInput, explain
from isaes.sdk.provider import Effort, Price

SECRETS = (
    "PF_AI_API_KEY",
    "PF_ISAES_ACTOR_SECRET",
    "PF_ISAES_BUCKET",
    "PF_ISAES_DATABASE_URL",
    "PF_ISAES_ENCRYPTION_KEYS",
    "PF_ISAES_NATS_URL",
    "PF_ISAES_OPENALEX_KEY",
    "PF_ISAES_PROJECT_BUCKETS",
    "PF_ISAES_TOKEN",
)
"""Each may be given as NAME_FILE instead, which keeps it out of the environment."""


class Bucket(BaseModel):
    """An S3 bucket. Everything is explicit, so that nothing is looked for in the environment or on the network."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    endpoint: str = Field(pattern=r"^https?://[A-Za-z0-9.-]+(:[0-9]{1,5})?$")
    bucket: str = Field(pattern=r"^[a-z0-9][a-z0-9.-]+$")
    prefix: str = Field("", pattern=r"^([\w-]+(/[\w-]+)*)?$")
    region: str = Field("us-east-1", pattern=r"^[a-z0-9-]+$")
    access_key_id: str = Field(pattern=r"^[!-~]+$")
    secret_access_key: SecretStr = Field(min_length=1)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PF_ISAES_", env_ignore_empty=True, extra="ignore", frozen=True)

    home: Path = Path("~/.isaes")

    provider: str | None = Field(None, validation_alias="PF_AI_PROVIDER")
    model: str | None = Field(None, validation_alias="PF_AI_MODEL")
    api_key: SecretStr | None = Field(None, validation_alias="PF_AI_API_KEY")
    base_url: str | None = Field(None, validation_alias="PF_AI_BASE_URL")
    image_inputs: bool = Field(False, validation_alias="PF_AI_IMAGE_INPUTS")
    reasoning_effort: Effort | None = Field(None, validation_alias="PF_AI_REASONING_EFFORT")
    price: Price | None = Field(None, validation_alias="PF_AI_PRICE")
    ai_enabled: bool = False
    max_output_tokens: int = Field(8192, ge=1)
    provider_timeout_seconds: float = Field(600, gt=0)
    segment_rounds: int = Field(40, ge=2)
    segment_tool_calls: int = Field(200, ge=1)
    segment_bytes: int = Field(300_000, ge=1)

    sandbox: str = "auto"
    worker_image: str = Field("isaes-worker", validation_alias="PF_AI_DOCKER_IMAGE")
    solver_images: dict[str, str] = {}
    program_seconds: float = Field(3000, gt=0)
    reader_seconds: float = Field(120, gt=0)
    sandbox_jobs: int = Field(4, ge=1)
    sandbox_memory_mib: int = Field(2048, ge=128)
    sandbox_disk_mib: int = Field(1024, ge=1)
    sandbox_processes: int = Field(64, ge=4)

    contact_email: str | None = Field(None, pattern=r"^[!-~]+@[!-~]+$")
    openalex_key: SecretStr | None = None

    hosted: bool = False
    encryption_keys: SecretStr | None = None
    session_hours: float = Field(12, gt=0, le=8760)

    database_url: SecretStr | None = None
    bucket: Bucket | None = None
    project_buckets: dict[str, Bucket] = {}
    blob_cache_mib: int = Field(4096, ge=0)

    upload_mib: int = Field(8192, ge=1)
    requests_per_second: float = Field(500, gt=0)
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    rest_port: int = Field(8040, ge=0, le=65535)

    server: str | None = None
    token: SecretStr | None = None

    listen: str = "127.0.0.1:50051"
    peers: dict[str, str] = {}
    nats_url: SecretStr | None = None
    actor_secret: SecretStr | None = Field(None, min_length=32)
    peer_cert: Path | None = None
    peer_key: Path | None = None
    peer_ca: Path | None = None
    events_at_once: int = Field(16, ge=1)
    investigations_at_once: int = Field(500, ge=1)

    monitor_listen: str | None = Field(None, pattern=r"^\S+:[0-9]{1,5}$")
    trace_collector: str | None = Field(None, pattern=r"^https?://\S+$")

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: Any,
        env_settings: Any,
        dotenv_settings: Any,
        file_secret_settings: Any,
    ) -> tuple[Any, ...]:
        for source in (env_settings, dotenv_settings):
            source.env_vars = {**source.env_vars, **_from_files(source.env_vars)}
        return init_settings, env_settings, dotenv_settings

    @field_validator("openalex_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not all("!" <= letter <= "~" for letter in key.get_secret_value()):
            raise ValueError("a key has no spaces, line breaks or letters outside ASCII")
        return key

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()


def _from_files(given: Mapping[str, str | None]) -> dict[str, str]:
    found = {}
    for name in SECRETS:
        if not (file := given.get(f"{name}_FILE".lower())):
            continue
        if given.get(name.lower()):
            raise BadInput(f"Both {name} and {name}_FILE are set; keep one.")
        try:
            found[name.lower()] = Path(file).expanduser().read_text("utf-8-sig").strip()
        except (OSError, UnicodeError) as error:
            # Without the path, in case it is the secret itself, put in the wrong setting.
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise BadInput(f"The file that {name}_FILE names cannot be read: {cause}.") from None
        if not found[name.lower()]:
            raise BadInput(f"{name}_FILE names {file}, which is empty.")
    return found


def load_settings() -> Settings:
    """The working folder is never searched: a run from elsewhere must not be able to redirect a provider."""
    named = os.environ.get("PF_ISAES_SETTINGS")
    if named and not Path(named).is_file():
        raise BadInput(f"PF_ISAES_SETTINGS names {named}, which is not a file.")
    try:
        return Settings(_env_file=named or Settings().home / "settings.env", _env_file_encoding="utf-8-sig")
    except ValidationError as error:
        raise BadInput(f"A PF_ISAES_ or PF_AI_ setting is not valid: {explain(error)}.") from None
    except (ValueError, OSError) as error:
        raise BadInput(f"The settings cannot be read: {error}.") from None
