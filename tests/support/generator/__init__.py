"""Seeded analysis scripts over simulated data with a known effect, to be run and then audited.

A new piece is one decorated function in `preparation`, `estimators` or `slips`, or for a panel in `panels`.
docs/benchmarks.md has the method.
"""
