"""One reader and writer for each graph file format."""
