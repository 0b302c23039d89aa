"""Builds the summary that a command prints when it has finished."""
