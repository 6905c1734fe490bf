"""The gates that a job brief can require."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from isaes.sdk.hooks import hookimpl

if TYPE_CHECKING:
    from isaes.sdk.validator import Validator


@hookimpl
def isaes_validators() -> Iterable["Validator"]:
    from isaes_plugins.validators import lean, upheld

    return [lean.VALIDATOR, upheld.VALIDATOR]
