"""Running commands. `functions` is what Python programs call; it and the command line both go through `runner`."""
