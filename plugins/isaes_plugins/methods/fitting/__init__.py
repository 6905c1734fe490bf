"""Least-squares fits: `models` finds the parameters, `uncertainty` their errors, and `fit` reports both."""
