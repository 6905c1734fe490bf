"""ISAES checks and investigates finished simulation runs."""
