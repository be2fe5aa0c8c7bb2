"""Equilibrium of models that are sums over components, from the weights of connected clusters."""
