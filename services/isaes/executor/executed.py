"""What a run that ISAES executed adds to its files: how the program ended, and the values that it was given."""

from isaes.science.config import CONFIG_NAME, Config
from isaes.sdk.reading import Progress, Reading
from isaes.sdk.record import Json
from isaes.sdk.run import ProgramReceipt

QUOTED_CHARACTERS = 300


def ending_of(receipt: ProgramReceipt | None, reading: Reading, *, withheld: bool) -> list[Progress]:
    """How the program ended, if ISAES ran it. A solver's own account says more than a clean exit does."""
    if receipt and receipt.failure:
        return [_failure(receipt, withheld=withheld)]
    if receipt and not reading.progress:
        return [Progress(file=CONFIG_NAME, solver="The program", ending="finished")]
    return []


def _failure(receipt: ProgramReceipt, *, withheld: bool) -> Progress:
    """A program can print a holdout or exit with one, so a withheld view is told neither."""
    last_line = " ".join((receipt.stderr.strip() or receipt.stdout.strip()).splitlines()[-1:])[:QUOTED_CHARACTERS]
    detail = f"{receipt.failure} It last printed: {last_line}" if last_line else receipt.failure
    return Progress(
        file=CONFIG_NAME,
        solver="The program",
        ending="cut_short" if receipt.ending == "time" else "crashed",
        detail="it did not complete, and its messages are withheld" if withheld else detail,
    )


def as_run(config: Config, values: Json) -> Config:
    """The declarations, with the values that this run used."""
    used = {
        name: each.model_copy(update={"value": values.get(name, each.value)})
        for name, each in config.parameters.items()
    }
    return config.model_copy(update={"parameters": used})


def variables(config: Config, *, withheld: bool) -> Json:
    """What an investigator may know of the program's parameters. A value or a bound may come from a holdout."""
    declared = config.parameters if config.program else {}
    if withheld:
        return {name: {} for name, each in declared.items() if each.bounded}
    return {name: each.model_dump(exclude_none=True) for name, each in declared.items()}
