"""The ZIP that carries a report with its evidence, and the checks that anyone can make of it."""
