"""The contracts between services, with their generated code."""
