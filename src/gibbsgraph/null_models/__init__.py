"""Null ensembles of a network, and tests against them."""
