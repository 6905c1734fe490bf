"""A minimisation that the solver calls converged: did its energy really go down?"""

from pydantic import Field

from isaes.sdk.analysis import Finding, Outcome, Quantity
from isaes.sdk.method import Method, Subject
from isaes.sdk.record import Record
from isaes_plugins.methods.series import samples, with_unit


class Minimised(Record):
    column: str = Field(description="The energy.")
    criterion: str = Field(description="The solver's words on the tolerance that it met.")
    may_rise: bool = Field(False, description="What was minimised includes outside work, such as a pressure's.")


def run(subject: Subject, request: Minimised) -> Outcome:
    column, series = request.column, samples(subject.table, request.column)
    title = f"Minimisation of {column}"
    if not len(series.y):
        return Outcome(title=title, status="insufficient", error=f"{column} has no finite value.")
    change = float(series.y[-1] - series.y[0])
    rose = not request.may_rise and change > 1e-6 * abs(series.y[0])
    text = (
        f'The minimiser met its tolerance ("{request.criterion}"), {"but" if rose else "and"} {column} '
        f"{'rose' if change > 0 else 'fell'} by {with_unit(abs(change), series.unit)}."
    )
    advice = "Look for a force that has no counterpart in the energy." if rose else None
    return Outcome(
        title=title,
        values={"final": float(series.y[-1]), "change": change},
        quantities=dict.fromkeys(("final", "change"), Quantity(unit=series.unit)),
        used=(series.used(),),
        findings=(
            Finding(kind="minimised", status="warn" if rose else "pass", column=column, summary=text, advice=advice),
        ),
        procedure="The energy at which the minimiser met its tolerance was compared with the first.",
    )


MINIMISED = Method("minimised", "Checks that a converged minimisation lowered the energy.", Minimised, run)
