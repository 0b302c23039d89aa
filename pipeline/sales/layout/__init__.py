"""Gathering lines into lists, one for each basket: by SQL on any engine, or by whole-array calls for large inputs."""
