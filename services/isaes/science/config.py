"""`isaes.toml`: what the researcher declares about a run."""

import difflib
import fnmatch
import json
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, ValidationError, model_validator

from isaes.sdk.errors import BadInput, explain
from isaes.sdk.expectation import linked_steps
from isaes.sdk.record import Json, Record

CONFIG_NAME = "isaes.toml"
PARAMETERS_NAME = "parameters.json"


class _Section(Record):
    model_config = ConfigDict(strict=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}; {suggest(key, list(cls.model_fields))}")
        return given


class DeclaredParameter(_Section):
    """An input of the run, and the range within which a follow-up may vary it."""

    value: JsonValue
    min: float | None = None
    max: float | None = None
    unit: str | None = None

    @model_validator(mode="after")
    def _within_range(self) -> Self:
        if not isinstance(self.value, int | float | str):
            raise ValueError("value must be a number, text, true or false")
        if self.min is None and self.max is None:
            return self
        if isinstance(self.value, str | bool):
            raise ValueError("min and max need a value that is a number")
        if (self.min is not None and self.value < self.min) or (self.max is not None and self.value > self.max):
            raise ValueError(f"value {self.value} is not between min and max")
        return self

    @property
    def bounded(self) -> bool:
        return self.min is not None and self.max is not None


class DeclaredDataset(_Section):
    role: Literal["analysis", "holdout"] | None = None
    pointer: str | None = None
    """The part of the file that is meant."""
    meaning: str | None = None
    units: dict[str, str] = {}
    """By column."""
    frame: str | None = None
    sampling: JsonValue = None
    uncertainty: JsonValue = None


class Check(Record):
    """A declared expectation. Its other keys are the method's parameters, and the method validates them."""

    model_config = ConfigDict(extra="allow", strict=True)

    kind: str = Field(min_length=1)
    dataset: str | None = None
    name: str | None = Field(default=None, min_length=1)
    after: list[str] = []

    @property
    def parameters(self) -> Json:
        return dict(self.model_extra or {})


class Override(Record):
    """Changes the checks that it matches. Its other keys are parameters of their methods."""

    model_config = ConfigDict(extra="allow", strict=True)

    kind: str | None = None
    dataset: str = "*"
    column: str = "*"

    @property
    def parameters(self) -> Json:
        return dict(self.model_extra or {})


class Accepted(_Section):
    """Findings that the researcher knows of and can live with."""

    kind: str = Field(min_length=1)
    dataset: str = "*"
    column: str = "*"
    text: str = ""
    """Words that the finding must contain."""
    reason: str

    @model_validator(mode="after")
    def _reasoned(self) -> Self:
        if not self.reason.strip():
            raise ValueError("give the reason for accepting the finding")
        return self


class Config(_Section):
    question: str | None = None
    program: list[str] | None = Field(default=None, min_length=1)
    solver: str | None = None
    """The name of an image that the operator has configured."""
    time_limit_seconds: float | None = Field(default=None, gt=0)
    outputs: list[str] | None = None
    """Patterns for the files that the program writes, which are never given to it."""
    parameters: dict[str, DeclaredParameter] = {}
    datasets: dict[str, DeclaredDataset] = {}
    checks: list[Check] = []
    overrides: list[Override] = []
    accepted: list[Accepted] = []

    @model_validator(mode="after")
    def _prerequisites_come_first(self) -> Self:
        """Which also rules out a cycle."""
        names: list[str] = []
        for check in self.checks:
            for needed in (*check.after, *linked_steps(check.parameters)):
                if needed not in names:
                    hint = suggest(needed, names) if names else "give that check a name and put it first"
                    raise ValueError(f"a {check.kind} check needs {needed!r}, which names no check above it; {hint}")
            if check.name in names:
                raise ValueError(f"two checks have the name {check.name!r}")
            names += filter(None, [check.name])
        return self

    def is_output(self, file: str) -> bool:
        return any(
            fnmatch.fnmatchcase(file, pattern) or fnmatch.fnmatchcase(file, f"{pattern.rstrip('/')}/*")
            for pattern in self.outputs or ()
        )

    @property
    def has_holdouts(self) -> bool:
        return any(each.role == "holdout" for each in self.datasets.values())


def load_config(run: Path, config: Path | None) -> Config:
    return parse_config(config_text(run, config).encode(), CONFIG_NAME)


def config_text(run: Path, config: Path | None) -> str:
    """The checked text of the given file, else of the one in the run's folder, else no declarations."""
    if config is None:
        config = run / CONFIG_NAME
        # A broken link must not pass for no configuration: it may have declared holdouts.
        if not (config.exists() or config.is_symlink()):
            return ""
    try:
        if not config.is_file():
            raise BadInput(f"The configuration {config} {'is not a file' if config.exists() else 'does not exist'}.")
        content = config.read_bytes()
    except OSError as error:
        raise BadInput(f"The configuration {config} cannot be read: {error.strerror}.") from error
    parse_config(content, str(config))
    return content.decode("utf-8-sig")


def parse_config(content: bytes, name: str) -> Config:
    """Raises BadInput with one sentence that names the file and the line or key at fault."""
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{name} is not UTF-8 text; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{name} is not valid TOML: {error}.") from error
    try:
        json.dumps(document, allow_nan=False)
    except (TypeError, ValueError):
        raise BadInput(f"{name} holds a date, nan or inf; put a date in quotes and keep numbers finite.") from None
    try:
        return Config.model_validate(document)
    except ValidationError as error:
        raise BadInput(f"{name} is not valid: {explain(error)}.") from error


def suggest(name: str, known: list[str]) -> str:
    """A clause that offers the nearest right name, or else the choice."""
    if nearest := difflib.get_close_matches(name, known, n=1):
        return f"the nearest is {nearest[0]!r}"
    return f"choose from {', '.join(known[:12])}{' and others' if len(known) > 12 else ''}"
