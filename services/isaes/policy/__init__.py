"""Accounts, standing policies and hosted controls: who may do what, and what they have delegated."""
