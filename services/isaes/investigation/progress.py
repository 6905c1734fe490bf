"""The journal as lines for someone who is watching."""

from typing import assert_never

from isaes.investigation.entries import (
    Asked,
    Called,
    Ended,
    Entry,
    Gated,
    Inherited,
    Opened,
    Questioned,
    Receipt,
    Remarked,
    Replied,
    Settled,
    Started,
    Taken,
    Unanswered,
)


def describe(entry: Entry) -> str | None:
    match entry:
        case Opened():
            return f"Briefed {entry.investigator}"
        case Asked():
            return "Waiting for the model"
        case Unanswered():
            return entry.message
        case Receipt():
            return entry.note
        case Ended(reason="client_turn"):
            return None
        case Ended():
            return entry.next_step or "Completed"
        case Gated():
            return f"Gate {entry.gate.name}: {entry.gate.status}"
        case Inherited() | Taken() | Started() | Settled() | Replied() | Called() | Remarked() | Questioned():
            return None
        case _:
            assert_never(entry)
