"""Adapters for model providers."""
