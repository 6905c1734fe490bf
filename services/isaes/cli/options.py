"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

RunPath = Annotated[Path, typer.Argument(metavar="PATH", help="The run's folder, or one file.", readable=False)]
Id = Annotated[str, typer.Argument(metavar="ID", help="An investigation's id, as `isaes list` shows it.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where to write; by default a new folder.", readable=False)
]
AlsoOut = Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write its reports.", readable=False)]
Formats = Annotated[str | None, typer.Option(metavar="LIST", help="Which reports to write, such as json,html.")]
Question = Annotated[str | None, typer.Option(metavar="TEXT", help="What you want to know about the run.")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="An isaes.toml; by default the one in PATH.", readable=False)
]
FailOn = Annotated[str | None, typer.Option(metavar="VERDICT", help="Exit with 1 on this verdict or a worse one.")]
Allow = Annotated[
    str, typer.Option(metavar="LIST", help="What else the investigator may use: literature, code, followups.")
]
Share = Annotated[
    bool, typer.Option("--share", help="Send evidence to the configured model. Without it, rules investigate.")
]
Budget = Annotated[list[str] | None, typer.Option(metavar="NAME=N", help="Change a budget, such as max_tool_calls=50.")]
Material = Annotated[
    list[str] | None, typer.Option(metavar="[ROLE=]FILE", help="Attach a paper or note, to be retained with the run.")
]
Archived = Annotated[bool, typer.Option("--archived", help="Also list what is archived.")]
Server = Annotated[
    str | None, typer.Option(metavar="URL", help="Work on this server; by default PF_ISAES_SERVER, or else here.")
]
Workflow = Annotated[
    str | None, typer.Option(metavar="NAME", help="A workflow that gathers many folders under one policy.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a summary.")]
