"""Charts, each defined once for the report and for notebooks. They take plain data, and run no query."""
