"""Readers of file formats and solver output."""
