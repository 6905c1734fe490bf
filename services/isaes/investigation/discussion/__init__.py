"""Discussions of a report: the loop and journal of an investigation, with tools that only read and propose."""
