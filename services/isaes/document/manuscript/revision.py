"""What a revised report says of itself: what changed, the commentary, and the saved view."""

import json
from collections.abc import Iterator

from isaes.document.manuscript.blocks import Block, Paragraph, Picture, Run, Section, more, say, shorten, text
from isaes.document.outline import some
from isaes.sdk.report import Report
from isaes.sdk.revision import Change, Commentary, Revised

_DONE = {
    "analysis": "The checks were computed again over the retained run; the simulation was not run again.",
    "regeneration": "The same checks were computed again with the present code and libraries.",
    "view": "Only the view differs; nothing was computed again.",
    "interpretation": "Only the commentary differs; nothing was computed again.",
}


def sections(report: Report) -> list[Section]:
    if not (revised := report.revision):
        return []
    title = revised.view.presentation.title if revised.view else ""
    pictures = [
        Picture(each, each.title, text(Run(f"{each.title.rstrip('.')}. ", "strong"), each.caption))
        for each in revised.plots
    ]
    found = [
        Section("Revision", list(_account(revised))),
        Section("Commentary, unassessed", [line for each in revised.commentary for line in _commentary(each)]),
        Section(f"Saved view: {title}" if title else "Saved view", pictures),
    ]
    return [each for each in found if each.blocks]


def _account(revised: Revised) -> Iterator[Block]:
    yield say(f"This revises {revised.parent_report} (SHA-256 {revised.parent_sha256[:12]}). {_DONE[revised.kind]}")
    if revised.reason:
        yield from _commentary(revised.reason, "Reason given: ")
    if revised.plan_changes:
        changes = some(revised.plan_changes, 30)
        yield say(Run("The plan was changed after the results were seen, so no check is prespecified.", "warn"))
        yield from map(_change, changes.shown)
        yield from more(changes.more, "changes")


def _commentary(item: Commentary, opening: str = "") -> Iterator[Paragraph]:
    yield say(Run(opening, "strong"), f"“{item.text}”")
    yield say(item.byline, role="note")


def _change(change: Change) -> Paragraph:
    entry = change.after if change.before is None else change.before
    return say(
        f"{'Added to' if change.before is None else 'Removed from'} {change.path.partition('.')[0]}: ",
        Run(shorten(json.dumps(entry, ensure_ascii=False), 400), "code"),
        role="item",
    )
