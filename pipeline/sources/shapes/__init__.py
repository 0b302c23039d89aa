"""Turns a source's rows into the shape that a command works on: sales lines, features or distances."""
