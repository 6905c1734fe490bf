"""Investigators that need no provider."""

from collections.abc import Iterable

from isaes.sdk.hooks import hookimpl
from isaes.sdk.investigator import Investigator, LocalInvestigator


@hookimpl
def isaes_investigators() -> Iterable[LocalInvestigator]:
    return [LocalInvestigator("rules", _rules), LocalInvestigator("rules-review", _reviewer)]


def _rules() -> Investigator:
    from isaes_plugins.investigators.replay import Scripted
    from isaes_plugins.investigators.rules.script import investigate

    return Scripted(investigate)


def _reviewer() -> Investigator:
    from isaes_plugins.investigators.replay import Scripted
    from isaes_plugins.investigators.rules.review import review

    return Scripted(review)
