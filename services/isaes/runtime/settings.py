"""Settings come from the environment, then from one file: PF_ISAES_SETTINGS, or `settings.env` in the home."""

import os
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from isaes.sdk.errors import BadInput, explain
from isaes.sdk.provider import Effort, Price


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
