"""Equilibrium: sampling, sweeps, free energies and enumeration."""
