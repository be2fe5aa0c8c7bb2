"""Markov chain Monte Carlo: chains, moves, warm-up and diagnostics."""
