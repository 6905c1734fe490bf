"""Workflows and their retained runs."""
