"""Files, frames and databases, each made into a checked table. Every command reads through `reader.read`."""
