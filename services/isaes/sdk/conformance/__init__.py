"""Checks for a plugin's own tests. Each raises Nonconforming with the promise that was broken."""

from isaes.sdk.conformance.methods import check_method, check_required_metadata
from isaes.sdk.conformance.promises import Nonconforming
from isaes.sdk.conformance.providers import check_provider
from isaes.sdk.conformance.readers import check_reader, check_reading

__all__ = [
    "Nonconforming",
    "check_method",
    "check_provider",
    "check_reader",
    "check_reading",
    "check_required_metadata",
]
