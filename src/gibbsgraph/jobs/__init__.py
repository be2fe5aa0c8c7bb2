"""Resumable jobs: their tasks run on any executor, and finished work is stored on disk."""
