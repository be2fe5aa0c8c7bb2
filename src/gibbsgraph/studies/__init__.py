"""The studies of the papers, each of which writes its figures and tables into a directory."""
