"""The interface to Numba. No other directory imports Numba, and only `numba_hooks` uses its private API."""
