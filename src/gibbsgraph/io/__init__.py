"""Graph files, model files and stored results."""
