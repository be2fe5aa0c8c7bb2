"""Estimation of coefficients from observed graphs."""
