"""Runs a job on given inputs and returns its outputs with a receipt. Keeps no records of its own."""
