"""Scholarly services that find literature."""
