"""How options are declared and checked, and those that commands share. A command's own are in `commands/`."""
