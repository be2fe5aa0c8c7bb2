"""Exact kinetic Monte Carlo: one pair is toggled at a time, in continuous time.

A rate catalog stores the rates of *near* pairs and recomputes only those around an event. *Far* pairs are
proposed at an upper bound that depends on their degrees, and thinned to their true rate.
"""
