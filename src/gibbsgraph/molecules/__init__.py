"""Contact graphs from the coordinates of a molecular simulation."""
