"""The one tool registry behind every investigator."""

from isaes.investigation.tools import followup, generate, investigate, reading, retrieve, science, search
from isaes.investigation.tools.tool import AnyTool

TOOLS: tuple[AnyTool, ...] = (
    *investigate.TOOLS,
    *science.TOOLS,
    *generate.TOOLS,
    *followup.TOOLS,
    *search.TOOLS,
    *retrieve.TOOLS,
    *reading.TOOLS,
)
