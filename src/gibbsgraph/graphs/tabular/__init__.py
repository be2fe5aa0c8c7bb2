"""Graphs from tables, whether these come from a text file, a workbook or a DataFrame."""
