"""A source's rows, in the shape that a command works on."""
