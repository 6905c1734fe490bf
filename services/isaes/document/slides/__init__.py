"""The report as a 16:9 deck that a researcher can present, and edit."""
