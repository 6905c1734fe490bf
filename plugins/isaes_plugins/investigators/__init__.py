"""Investigators that need no provider."""
