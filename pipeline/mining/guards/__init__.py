"""Refusing a search that would explode."""
