"""The base class of observables, and their evaluation on graphs."""
