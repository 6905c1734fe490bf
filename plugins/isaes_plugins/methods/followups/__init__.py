"""Methods that no report runs by itself: an investigator uses them to try to break a finding."""

from typing import Any

from isaes.sdk.method import Method
from isaes_plugins.methods.followups import onset, shift, steps, subsets, window

METHODS: tuple[Method[Any], ...] = (onset.METHOD, shift.METHOD, steps.METHOD, subsets.METHOD, window.METHOD)
