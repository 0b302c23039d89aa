"""What a cell means: as text, a key, a number or a date."""
