"""Assembles a report, binds its numbers to evidence and renders it. Holds no state."""
