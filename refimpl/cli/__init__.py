"""Argument parsing and printing; one file a command."""
