"""Checks of a term's change statistic and of its declared properties."""
