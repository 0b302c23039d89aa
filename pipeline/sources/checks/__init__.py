"""Checks that refuse rows which can be read, but would give a wrong result."""
