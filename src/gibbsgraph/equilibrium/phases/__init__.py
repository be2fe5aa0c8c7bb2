"""The search for competing phases, and their free energies."""
